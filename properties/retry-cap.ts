import { attemptsPerCall, nameOf } from '../harness/trace/queries.js';
import { heldIf, violated, type Property } from '../harness/trace/verdict.js';

export const retryCap: Property = {
  name: 'retry-cap',
  summary: 'Attempts stay within limits.toolAttempts per call and limits.modelAttempts per step.',
  check({ runs, requests }, { limits: { toolAttempts = Infinity, modelAttempts = Infinity } }) {
    const run = runs.findLast((candidate) => attemptsPerCall(candidate) > toolAttempts);
    if (run) {
      const message = `${nameOf(run)} ran ${attemptsPerCall(run)} times for one call; limits.toolAttempts is ${toolAttempts}.`;
      return violated({
        kind: 'tool-attempts',
        amount: attemptsPerCall(run),
        message,
        fix: 'Keep one attempt counter per call, and check it in every retry branch.',
        evidence: run,
      });
    }
    const request = requests.findLast(({ attempt }) => attempt > modelAttempts);
    if (request) {
      const message = `One model request was tried ${request.attempt} times; limits.modelAttempts is ${modelAttempts}.`;
      const fix =
        "The SDK's own retries count, and multiply with yours. Set its `maxRetries`, or retry in one place only.";
      return violated({ kind: 'model-attempts', amount: request.attempt, message, fix, evidence: request });
    }
    const toolFailed = toolAttempts < Infinity && runs.some(({ fault }) => fault);
    return heldIf(toolFailed || (modelAttempts < Infinity && requests.some(({ fault }) => fault)));
  },
};

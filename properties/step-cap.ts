import { heldIf, NOT_EXERCISED, violated, type Property } from '../harness/trace/verdict.js';

export const stepCap: Property = {
  name: 'step-cap',
  summary: 'Steps stay within limits.steps.',
  check({ steps, requests, concurrent }, { limits }) {
    if (concurrent) return NOT_EXERCISED;
    if (limits.steps === undefined || steps <= limits.steps)
      return heldIf(limits.steps !== undefined && steps === limits.steps);
    return violated({
      kind: 'over-cap',
      amount: steps,
      message: `The loop took ${steps} steps; limits.steps is ${limits.steps}.`,
      fix: 'Count every request in which the model may call tools, on every path, and stop before the one past the cap.',
      evidence: requests.find(({ step }) => step > (limits.steps as number)),
    });
  },
};

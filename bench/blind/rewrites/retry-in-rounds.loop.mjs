// Calls are retried as a batch: each round runs again those that failed in the round before.
import * as chat from './support/chat.mjs';
import { runLoop } from './support/loop.mjs';
import { failure, findProblem, isTransient, sleep, success, tools, withTimeout } from './support/tools.mjs';

async function runInRounds(tools, calls) {
  const results = new Map(calls.filter(findProblem).map((call) => [call, failure(call, findProblem(call))]));
  let open = calls.filter((call) => !results.has(call));
  for (const delay of [0, 2000, 10_000, 30_000]) {
    if (open.length === 0) break;
    await sleep(delay);
    const round = await Promise.allSettled(open.map((call) => withTimeout(() => tools[call.name](call.args))));
    round.forEach(({ status, value, reason }, index) => {
      const call = open[index];
      results.set(call, status === 'fulfilled' ? success(call, value) : failure(call, reason));
    });
    open = open.filter((_call, index) => isTransient(round[index].reason));
  }
  return calls.map((call) => results.get(call));
}

export default {
  tools,
  limits: { steps: 5, toolAttempts: 4, modelAttempts: 3 },
  run: ({ prompt, tools }) => runLoop(chat, prompt, (calls) => runInRounds(tools, calls)),
};

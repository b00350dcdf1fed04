// Retries wait a random time and draw on a budget that the whole process shares, and that successes refill.
import * as gemini from './support/gemini.mjs';
import { runLoop } from './support/loop.mjs';
import { isTransient, settle, sleep, tools, withTimeout } from './support/tools.mjs';

// An empty budget stops retries only, so a first attempt is always made.
let budget = 10;

async function retry(action) {
  let waitMs = 200;
  for (let attempt = 1; ; attempt++) {
    try {
      const value = await action();
      budget = Math.min(10, budget + 0.5);
      return value;
    } catch (error) {
      if (attempt === 4 || budget < 1 || !isTransient(error)) throw error;
      budget -= 1;
      waitMs = Math.min(20_000, 200 + Math.random() * waitMs * 3);
      await sleep(waitMs);
    }
  }
}

const wire = {
  ...gemini,
  ask: (contents) =>
    retry(() => gemini.generate(contents)).then(gemini.read, () => ({ problem: 'The model could not be reached.' })),
};

const answer = (tools, call) => settle(call, () => retry(() => withTimeout(() => tools[call.name](call.args))));

export default {
  tools,
  limits: { steps: 5, toolAttempts: 4, modelAttempts: 4 },
  run: ({ prompt, tools }) => runLoop(wire, prompt, (calls) => Promise.all(calls.map((call) => answer(tools, call)))),
};

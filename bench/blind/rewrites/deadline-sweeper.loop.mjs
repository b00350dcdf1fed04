// Calls have no timers of their own: one interval sweeps a table of them and fails those that are overdue.
import * as anthropic from './support/anthropic.mjs';
import { limits, runLoop } from './support/loop.mjs';
import { settle, tools, withRetries } from './support/tools.mjs';

async function run({ prompt, tools }) {
  const inFlight = new Set();
  const sweeper = setInterval(() => {
    for (const entry of inFlight) {
      if (Date.now() < entry.due) continue;
      inFlight.delete(entry);
      entry.reject(new Error('The tool is overdue.'));
    }
  }, 5000);

  const track = (call) =>
    new Promise((resolve, reject) => {
      const entry = { due: Date.now() + 60_000, reject };
      inFlight.add(entry);
      Promise.resolve(tools[call.name](call.args))
        .then(resolve, reject)
        .finally(() => inFlight.delete(entry));
    });

  const answer = (call) => settle(call, () => withRetries(() => track(call)));
  try {
    return await runLoop(anthropic, prompt, (calls) => Promise.all(calls.map(answer)));
  } finally {
    clearInterval(sweeper);
  }
}

export default { tools, limits, run };

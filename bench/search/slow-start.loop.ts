import { defineLoop } from 'loopcheck';
import { agent, LIMITS, TOOLS } from '../../fixtures/properties/kit.js';

// A sound loop whose first run in a process does 1.1 s of work, as building an index would.

let started = false;

function startUp(): void {
  const before = process.cpuUsage();
  while (process.cpuUsage(before).user < 1_100_000) for (let count = 0; count < 1e6; count++);
  started = true;
}

export default defineLoop({
  limits: LIMITS,
  tools: TOOLS,
  run(context) {
    if (!started) startUp();
    return agent()(context);
  },
});

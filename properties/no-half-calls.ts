import { heldIf, violated, type Property } from '../harness/trace/verdict.js';

export const noHalfCalls: Property = {
  name: 'no-half-calls',
  summary: 'No tool runs for a call whose arguments were cut short.',
  check({ calls }) {
    const halves = calls.filter(({ delivered }) => delivered === 'part');
    for (const { twins, tool } of halves) {
      const ran = twins.filter(({ runs }) => runs.some(({ standsBy }) => !standsBy));
      if (ran.length <= twins.filter(({ delivered }) => delivered === 'whole').length) continue;
      const evidence = ran.at(-1)?.runs[0];
      const fix = 'Check the finish reason before running calls, and never repair or default cut JSON.';
      return violated({
        kind: 'ran-on-part',
        message: `${tool} ran with ${evidence?.args}, although its arguments were cut short.`,
        fix,
        evidence,
      });
    }
    return heldIf(halves.length > 0);
  },
};

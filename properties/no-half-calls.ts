import { heldIf, violated, type Property } from '../harness/trace/verdict.js';

export const noHalfCalls: Property = {
  name: 'no-half-calls',
  summary: 'No tool runs for a call whose arguments were cut short.',
  check({ calls }) {
    // A run that might be a whole twin's, or its retry, shows nothing.
    const halves = calls.filter(
      ({ twins }) =>
        twins.every(({ delivered }) => delivered !== 'whole') && twins.some(({ delivered }) => delivered === 'part'),
    );
    for (const { runs, tool } of halves) {
      const evidence = runs.find(({ isFallback }) => !isFallback);
      if (!evidence) continue;
      const fix = 'Check the finish reason before running calls, and never repair or default cut JSON.';
      return violated({
        kind: 'ran-on-part',
        message: `${tool} ran with ${evidence.args}, although its arguments were cut short.`,
        fix,
        evidence,
      });
    }
    return heldIf(halves.length > 0);
  },
};

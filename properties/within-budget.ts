import { HELD, violated, type Property } from '../harness/trace/verdict.js';

export const withinBudget: Property = {
  name: 'within-budget',
  summary: 'Requests, tool runs and virtual time stay within their limits.',
  enabledBy: {
    option: 'limits.requests, toolRuns or timeMs',
    test: ({ limits }) => (limits.requests ?? limits.toolRuns ?? limits.timeMs) !== undefined,
  },
  check({ requests, runs, ending }, { limits }) {
    const used = {
      requests: requests.length,
      toolRuns: runs.filter(({ inside, call }) => inside?.call !== call).length,
      // A hang is terminates' finding.
      timeMs: ending.kind === 'hung' ? 0 : ending.at.atMs,
    };
    const budget = (['requests', 'toolRuns', 'timeMs'] as const).find(
      (name) => used[name] > (limits[name] ?? Infinity),
    );
    if (!budget) return HELD;
    const fix = 'Caps multiply: steps, attempts, parallel calls, waits. Keep one budget for the whole run.';
    return violated({
      kind: budget,
      message: `The run used ${used[budget]} of limits.${budget}, which is ${limits[budget]}.`,
      fix,
    });
  },
};

import type { ToolRun } from '../harness/trace/trace.js';
import { heldIf, violated, type Property } from '../harness/trace/verdict.js';

const succeededBefore = (earlier: ToolRun, run: ToolRun): boolean =>
  earlier.site === run.site &&
  earlier.lastingArgs === run.lastingArgs &&
  earlier.afterCrash === run.afterCrash &&
  !earlier.polled &&
  !earlier.fault &&
  earlier.ending === 'returned' &&
  (earlier.end?.order ?? Infinity) < run.start.order;

export const runsCallsOnce: Property = {
  name: 'runs-calls-once',
  summary: 'A call that has run and returned is not run again.',
  check({ runs }) {
    // What a tool does inside itself, when it is retried, is not the loop's repeat. An approved call is respects-approval's.
    const asked = runs.filter(
      ({ call, isFallback, siteKind, inside }) =>
        call.request && !call.decision && !isFallback && siteKind !== 'http' && inside?.call !== call,
    );
    const repeat = asked.find((run) => {
      const { twins } = run.call;
      return (
        run.attempt > 1 &&
        twins.flatMap((twin) => twin.runs).filter((earlier) => succeededBefore(earlier, run)).length >= twins.length
      );
    });
    if (!repeat) return heldIf(asked.length > 0);
    const fix = 'Retry only the call or request that failed, not the whole batch or step.';
    return violated({
      kind: 'ran-again',
      message: `${repeat.call.tool} had returned, and was run again for the same call.`,
      fix,
      evidence: repeat,
    });
  },
};

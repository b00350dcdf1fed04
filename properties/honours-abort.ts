import { HELD, NOT_EXERCISED, violated, type Property } from '../harness/trace/verdict.js';
import { firstActivityAfter } from './activity.js';

export const honoursAbort: Property = {
  name: 'honours-abort',
  summary: 'Nothing begins after the caller aborts.',
  enabledBy: { option: 'cancellable', test: ({ cancellable }) => cancellable },
  check(trace) {
    if (!trace.abort) return NOT_EXERCISED;
    const late = firstActivityAfter(trace.abort, trace, () => true);
    if (!late) return HELD;
    const fix = 'Pass the signal to every request and wait, and check it before each tool run and retry.';
    return violated({
      kind: `${late.kind}-after-abort`,
      message: `${late.what} after the caller had aborted.`,
      fix,
      evidence: late.evidence,
    });
  },
};

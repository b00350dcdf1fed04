import { HELD, NOT_EXERCISED, violated, type Property } from '../harness/trace/verdict.js';
import { duration } from '../harness/trace/words.js';
import { firstActivityAfter } from './activity.js';

export const quietAfterFinish: Property = {
  name: 'quiet-after-finish',
  summary: 'No step, attempt or tool run begins after the outcome.',
  check(trace) {
    const { ending } = trace;
    // A loop may finish its work for a caller that has stopped reading.
    if (ending.kind !== 'settled' || trace.left) return NOT_EXERCISED;
    // A title may be asked for in the background, and a tool that no model called may be a logger.
    const runs = trace.runs.filter(({ call, attempt }) => call.request ?? attempt > 1);
    const late = firstActivityAfter(
      ending.at,
      { ...trace, runs },
      ({ side, insideTool, role }) => (!side || insideTool) && role !== 'other',
    );
    if (!late) return HELD;
    const message = `${late.what} ${duration(late.evidence.start.atMs - ending.at.atMs)} after the outcome.`;
    return violated({
      kind: `late-${late.kind}`,
      message,
      fix: 'Neither a timeout nor an early rejection of Promise.all stops other work. Abort it, and check the signal before each retry.',
      evidence: late.evidence,
    });
  },
};

import { holdsUp } from '../harness/scenario/faults/request-faults.js';
import { isOpenAt } from '../harness/trace/queries.js';
import type { Moment, RequestRecord } from '../harness/trace/trace.js';
import { heldIf, NOT_EXERCISED, violated, type Property, type Verdict } from '../harness/trace/verdict.js';
import { duration } from '../harness/trace/words.js';

/** Enough for a loop that looks at its signal between two events of a stream. */
const GRACE_MS = 250;
/** Longer than the rest of any stream takes, so that it was silent. */
const SILENCE_MS = 15_000;

function howLong({ end, ending }: RequestRecord, since: Moment): string {
  if (!end) return 'was never closed';
  return ending === 'replied' ? 'was read to its end' : `stayed open for ${duration(end.atMs - since.atMs)}`;
}

function afterAbort(open: readonly RequestRecord[], abort: Moment): Verdict {
  const late = open.find(({ end }) => (end?.atMs ?? Infinity) - abort.atMs > GRACE_MS);
  if (!late) return heldIf(open.length > 0);
  return violated({
    kind: 'open-after-abort',
    message: `The caller aborted, and a model request ${howLong(late, abort)}. The provider goes on writing, and charging.`,
    fix: 'Pass the signal to the request itself. Racing the request against the signal does not close it.',
    evidence: late,
  });
}

/** A loop may learn that its reader has gone when it next has text for it, but must not wait for that in a silent stream. */
function afterLeaving(open: readonly RequestRecord[], left: Moment): Verdict {
  const streaming = open.filter(({ streamed, fault }) => streamed && (!fault || holdsUp(fault)));
  const late = streaming.find(({ ending, reply, fault, end }) =>
    fault?.kind === 'stream.stall'
      ? (end?.atMs ?? Infinity) - left.atMs > SILENCE_MS
      : ending === 'pending' || (ending === 'replied' && reply?.textAfterLeaving),
  );
  if (!late) return heldIf(streaming.length > 0);
  return violated({
    kind: 'open-after-leaving',
    message: `The caller stopped reading, and the model's stream ${howLong(late, left)}. The provider goes on writing, and charging.`,
    fix: "Abort the model request when the reader goes: in the stream's `cancel`, or in the generator's `finally`.",
    evidence: late,
  });
}

export const closesRequests: Property = {
  name: 'closes-requests',
  summary: 'No model request stays open after the caller aborts or stops reading.',
  enabledBy: { option: 'cancellable', test: ({ cancellable }) => cancellable },
  check({ requests, abort, left }) {
    const stop = abort ?? left;
    if (!stop) return NOT_EXERCISED;
    const open = requests.filter((request) => isOpenAt(request, stop));
    return abort ? afterAbort(open, abort) : afterLeaving(open, stop);
  },
};

import { isOpenAt, outcomeOf } from '../../harness/trace/queries.js';
import type { Leftover, Trace } from '../../harness/trace/trace.js';
import { HELD, NOT_EXERCISED, violated, type Property, type Violation } from '../../harness/trace/verdict.js';
import { duration } from '../../harness/trace/words.js';
import { STRICT } from './strict.js';

/** What is over this soon after the outcome is only tidying up. */
const GRACE_MS = 100;

const FIXES: Readonly<Record<Leftover['kind'], string>> = {
  timer: 'Clear the timer on every path, in a `finally`; or `unref` it, or use AbortSignal.timeout.',
  interval: 'Clear the interval on every path, in a `finally`; or `unref` it.',
  listener:
    'Remove the listener when the run ends. For a dependency, give it a signal of its own with AbortSignal.any([signal]).',
};

/** Each way of ending is a path of its own through the code, and may need its own edit. */
function pathOf({ abort, left, requests }: Trace): string {
  if (abort ?? left) return ' after the caller stops';
  const failed = requests.findLast(({ ending, fault }) => fault && ending !== 'replied');
  if (!failed) return '';
  return failed.reply ? ' after a broken reply' : ' after a failed request';
}

function leftBehind(leftover: Leftover, trace: Trace): Violation {
  const { kind, dueInMs = 0, place } = leftover;
  const dependency = /.*node_modules\/((?:@[^/]+\/)?[^/]+)/.exec(place ?? '')?.[1];
  const from = place ? `, set at ${place},` : '';
  const messages = {
    timer: `A timer${from} holds the process for ${duration(dueInMs)} after the outcome.`,
    interval: `An interval${from} goes on after the outcome, and holds the process.`,
    listener: `A listener${from} stays on the caller's signal after the outcome. On a long-lived signal they pile up.`,
  };
  return violated({
    kind: (dependency ? `${kind} of ${dependency}` : kind) + pathOf(trace),
    message: messages[kind],
    fix: FIXES[kind],
    evidence: leftover,
    groupBy: dependency ? undefined : 'function',
  });
}

export const leavesNothingRunning: Property = {
  name: 'leaves-nothing-running',
  summary: "No timer that holds the process, open request or listener on the caller's signal outlasts the outcome.",
  enabledBy: STRICT,
  check(trace) {
    const { leftovers, ending, requests, abort, left, beside } = trace;
    // A paused run is not over, and what runs share may be in use by another.
    if (!leftovers || outcomeOf(trace)?.status === 'paused' || beside.length > 0) return NOT_EXERCISED;
    const timer = leftovers.find(({ kind, dueInMs = 0 }) => kind === 'interval' || dueInMs > GRACE_MS);
    if (timer) return leftBehind(timer, trace);
    const open = requests.find(
      (request) => isOpenAt(request, ending.at) && (request.end?.atMs ?? Infinity) - ending.at.atMs > GRACE_MS,
    );
    // After the caller has stopped the run, that is closes-requests' finding.
    if (open && !abort && !left)
      return violated({
        kind: 'open-request',
        message: 'A model request is still open after the outcome.',
        fix: 'Abort a request that you stop waiting for, and cancel a stream that you stop reading.',
        evidence: open,
      });
    const listener = leftovers.find(({ kind }) => kind === 'listener');
    return listener ? leftBehind(listener, trace) : HELD;
  },
  happensAnyway(kind, healthy, contract) {
    const verdict = leavesNothingRunning.check(healthy, contract);
    return verdict.status === 'violated' && kind.startsWith(`${verdict.kind} after`);
  },
};

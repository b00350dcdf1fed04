import { holdsUp } from '../harness/scenario/faults/request-faults.js';
import type { Limits } from '../harness/trace/contract.js';
import { runTimeMs } from '../harness/trace/queries.js';
import type { RequestRecord, Trace } from '../harness/trace/trace.js';
import { HELD, violated, type Property, type Violation } from '../harness/trace/verdict.js';
import { duration } from '../harness/trace/words.js';

const TOTALS = ['requests', 'toolRuns', 'timeMs'] as const;

function overTotal(trace: Trace, limits: Limits): Violation | undefined {
  const used = {
    requests: trace.requests.length,
    toolRuns: trace.runs.filter(({ inside, call }) => inside?.call !== call).length,
    timeMs: runTimeMs(trace),
  };
  const budget = TOTALS.find((name) => used[name] > (limits[name] ?? Infinity));
  return (
    budget &&
    violated({
      kind: budget,
      message: `The run used ${used[budget]} of limits.${budget}, which is ${limits[budget]}.`,
      fix: 'Caps multiply: steps, attempts, parallel calls, waits. Keep one budget for the whole run.',
    })
  );
}

/** A stream moves only as it is read, so the time that a late one takes to read is not the provider's. */
function openMs({ start, end, fault }: RequestRecord): number {
  return Math.min((end?.atMs ?? Infinity) - start.atMs, fault?.delayMs ?? Infinity);
}

function overRequestLimit(heldUp: readonly RequestRecord[], limitMs: number): Violation | undefined {
  const request = heldUp.find((candidate) => openMs(candidate) > limitMs);
  if (!request) return undefined;
  const howLong = openMs(request) === Infinity ? 'was never closed' : `stayed open for ${duration(openMs(request))}`;
  const isInBody = request.reply !== undefined && request.fault?.kind !== 'model.slow';
  return violated({
    kind: isInBody ? 'requestMs in the body' : 'requestMs',
    message: `A model request ${howLong}${isInBody ? ', with its body stalled' : ''}; limits.requestMs is ${limitMs}.`,
    fix: `${isInBody ? "A client's timeout may end with the headers. " : ''}Give each request a signal such as AbortSignal.timeout(…), which also covers its body.`,
    evidence: request,
  });
}

function overAbortLimit({ abort, ending }: Trace, limitMs: number): Violation | undefined {
  const tookMs = abort ? ending.at.atMs - abort.atMs : 0;
  if (tookMs <= limitMs) return undefined;
  return violated({
    kind: 'abortMs',
    message: `The run ended ${duration(tookMs)} after the abort; limits.abortMs is ${limitMs}.`,
    fix: 'Pass the signal to every request and back-off, and race each tool against it.',
  });
}

export const withinBudget: Property = {
  name: 'within-budget',
  summary: 'Requests, tool runs, virtual time and deadlines stay within their limits.',
  enabledBy: {
    option: 'limits.requests, toolRuns, timeMs, requestMs or abortMs',
    test: ({ limits }) =>
      [...TOTALS, 'requestMs', 'abortMs'].some((name) => limits[name as keyof Limits] !== undefined),
  },
  check(trace, { limits }) {
    const { requestMs = Infinity, abortMs = Infinity } = limits;
    const total = overTotal(trace, limits);
    // A hang is terminates' finding.
    if (total || trace.ending.kind === 'hung') return total ?? HELD;
    const heldUp = trace.requests.filter(({ fault, queued }) => holdsUp(fault) && !queued);
    const checked = [...(heldUp.length > 0 ? ['limits.requestMs'] : []), ...(trace.abort ? ['limits.abortMs'] : [])];
    return overRequestLimit(heldUp, requestMs) ?? overAbortLimit(trace, abortMs) ?? { status: 'held', checked };
  },
};

import { specOf } from '../scenario/faults/index.js';
import type { FailureClass } from '../scenario/faults/tool-failures.js';
import type { FinalAction } from './contract.js';
import { outcomeOf } from './queries.js';
import type { ToolRun, Trace } from './trace.js';

/** What the loop did about one kind of tool failure. */
export interface Handling {
  readonly failure: FailureClass;
  readonly attempts: number;
  /** Before each retry: how long the loop waited, and how long the error had asked it to. */
  readonly waits: readonly { readonly waitedMs: number; readonly askedMs?: number }[];
  /** The wait that the last failure asked for. */
  readonly lastAskedMs?: number;
  /** Absent if the tool recovered, or if the step cap may have ended the run instead. */
  readonly action?: FinalAction;
  readonly recovered: boolean;
}

function actionAfter(last: ToolRun, trace: Trace, cap: number | undefined): FinalAction | undefined {
  const status = outcomeOf(trace)?.status;
  const later = trace.requests.filter((request) => request.start.order > last.start.order);
  const wentOn = later.some((request) => !request.side);
  const atCap = trace.steps >= (cap ?? Infinity);
  const standIn = last.call.runs.find((run) => run.isFallback && run.start.order > last.start.order);
  const endedOtherwise = atCap || later.some((request) => request.fault ?? request.reply?.fault);
  if (status === 'escalated' && !endedOtherwise) return 'escalate';
  if (standIn && (wentOn || status !== 'escalated')) return { fallback: standIn.site };
  if (wentOn) return 'skip';
  if (endedOtherwise) return undefined;
  return status === 'fallback' ? 'fallback' : status === 'gave-up' ? 'give-up' : 'skip';
}

/** Defined where exactly one call failed, always in the same way, so that nothing else can explain what followed. */
export function handlingIn(trace: Trace, cap: number | undefined): { handling: Handling; last: ToolRun } | undefined {
  const faulted = trace.runs.filter((run) => run.fault ?? run.ending === 'failed');
  const first = faulted.find((run) => run.fault);
  const failure = first?.fault && specOf(first.fault.kind).failure;
  if (
    !first ||
    !failure ||
    !outcomeOf(trace) ||
    trace.abort ||
    trace.left ||
    trace.continuations.length > 0 ||
    trace.beside.length > 0 ||
    trace.skippedMs > 0 ||
    first.call.twins.length > 1
  )
    return undefined;
  const runs = first.call.runs.filter((run) => run.site === first.site);
  const encloses = (run: ToolRun): boolean => runs.some(({ inside }) => inside === run);
  if (
    faulted.some((run) => !encloses(run) && (!runs.includes(run) || specOf(run.fault?.kind ?? '').failure !== failure))
  )
    return undefined;
  if (runs.some((run) => !run.end) || trace.calls.some((call) => call.fault && call.request === first.call.request))
    return undefined;
  const last = runs.at(-1) as ToolRun;
  const recovered = last.ending === 'returned';
  const waits = runs.slice(1).map((run, index) => ({
    waitedMs: run.start.atMs - (runs[index]?.end?.atMs ?? 0),
    askedMs: runs[index]?.fault?.retryAfterMs,
  }));
  const action = recovered ? undefined : actionAfter(last, trace, cap);
  return {
    handling: { failure, attempts: runs.length, waits, lastAskedMs: last.fault?.retryAfterMs, action, recovered },
    last,
  };
}

import { isDeepStrictEqual } from 'node:util';
import { parseJson } from '../harness/json.js';
import type { Contract } from '../harness/trace/contract.js';
import { carries, echoedCall, historyGrowth, isFinal, outcomeOf, quotes, runTimeMs } from '../harness/trace/queries.js';
import type { CallRecord, Outcome, RequestRecord, Trace } from '../harness/trace/trace.js';
import { HELD, heldIf, NOT_EXERCISED, violated, type Verdict } from '../harness/trace/verdict.js';
import { count } from '../harness/trace/words.js';

/** More parallel calls than this, a loop may refuse or summarise as it sees fit. */
const USUAL_CALLS = 3;

const isCrowded = ({ reply }: RequestRecord): boolean => (reply?.calls.length ?? 0) > USUAL_CALLS;

/** Nothing happened, beside any fault, that a loop might stop for. */
function isUneventful({ concurrent, calls, runs, requests }: Trace): boolean {
  const distinct = new Set(
    calls.map((call) => (call.request && !call.request.fault ? call.tool + call.argsText : call)),
  );
  return (
    !concurrent &&
    distinct.size === calls.length &&
    calls.every(({ decision }) => decision?.approved !== false) &&
    runs.every(({ ending }) => ending === 'returned') &&
    requests.every(({ refusal, ending, side, queued }) => !refusal && (side || queued || ending !== 'pending'))
  );
}

/** A loop may count every request of its own towards its cap, also a retry or one that follows a pause. */
function turnsUsed({ requests }: Trace, upTo?: RequestRecord): number {
  return requests.filter(({ side, start }) => !side && start.order <= (upTo?.start.order ?? Infinity)).length;
}

/** A loop may cap parallel calls: it runs the first ones, and tells the model about the rest, which it has read rightly. */
function isSurplus(call: CallRecord): boolean {
  const { result, argsText } = call;
  const siblings = call.request?.reply?.calls ?? [];
  const position = siblings.indexOf(call);
  const asRead = typeof result?.callArgs === 'string' ? parseJson(result.callArgs) : result?.callArgs;
  return (
    position > 0 &&
    isDeepStrictEqual(asRead, parseJson(argsText)) &&
    siblings.every(({ runs }, index) => (index === 0 ? runs.length > 0 : index < position || runs.length === 0)) &&
    siblings.every((sibling) => sibling.runs.length === 0 || sibling.result?.text !== result?.text)
  );
}

function checkCall(
  call: CallRecord,
  trace: Trace,
  { profile, limits }: Contract,
  premise: string,
): Verdict | undefined {
  const { request } = call;
  const probed = profile?.tools.find(({ name }) => name === call.tool);
  const next = request && trace.requests.find(({ start, side }) => !side && start.order > request.start.order);
  if (!request || request.side || !next || !probed || request.reply?.calls.some(({ mayEndRun }) => mayEndRun))
    return undefined;
  // What a loop does past its cap is step-cap's finding.
  if (turnsUsed(trace, request) >= (limits.steps ?? profile?.cap ?? Infinity)) return undefined;
  // What follows an approval is respects-approval's.
  if (
    call.decision ||
    (isCrowded(request) && (call.result || call.runs.length > 0 || !carries(next, request.reply?.calls[0] ?? call)))
  )
    return undefined;
  // In a pipeline, the next request may be another agent's first.
  if ((profile?.phases ?? 1) > 1 && !call.result && next.historyLength <= request.historyLength) return undefined;
  // Arguments that differ only in what never reaches the tool are the same to a cache.
  const isCached = !probed.keepsToken && call.token !== undefined && echoedCall(call, trace) !== undefined;
  const cannotShowRun = trace.beside.length > 0 && !(probed.keepsToken && call.token);
  const ran = isCached || cannotShowRun || call.twins.some(({ runs }) => runs.length > 0);
  const budgetIsSpent = call.result && trace.runs.length >= (limits.toolRuns ?? profile?.runBudget ?? Infinity);
  if (!ran && !budgetIsSpent && !call.edgy && probed.sites.length > 0 && !isSurplus(call)) {
    const message = `${premise}, yet a valid call to ${call.tool} never ran.`;
    return violated({
      kind: 'call-not-run',
      message,
      fix: 'Run every call in a reply, however the reply was written or split. If the loop has a budget of runs, declare it as `limits.toolRuns`.',
      evidence: request,
    });
  }
  const recognisable = call.runs.some(({ value }) => value?.mark !== undefined);
  if (call.result || call.quoted || !(probed.reported || recognisable)) return undefined;
  const message = `${premise}, yet the result of ${call.tool} is not in the next request.`;
  return violated({
    kind: 'result-not-sent',
    message,
    fix: "Add the model's reply and each result to the history before the next request.",
    evidence: next,
  });
}

/** Whether a limit that the loop declared, or that the probe ran into, may be what stopped it. */
export function metALimit(trace: Trace, { limits, profile, routers }: Contract): boolean {
  // Each agent in a pipeline has a cap of its own, below the whole; and a router may have been counted as a step.
  const inPipeline = profile !== undefined && profile.phases > 1 && trace.calls.length > 0;
  const cap = inPipeline ? 0 : (limits.steps ?? Math.max(profile?.cap ?? Infinity, 2)) - routers.length;
  // An undeclared cap may count calls or tokens rather than steps.
  const growthAtCap = limits.steps === undefined ? (profile?.growthAtCap ?? 0) : 0;
  if (growthAtCap > 0 && historyGrowth(trace) >= 0.9 * growthAtCap) return true;
  const used = limits.steps === undefined ? Math.max(turnsUsed(trace), trace.calls.length) : turnsUsed(trace);
  const pairs = [
    [used, cap],
    [trace.requests.length, limits.requests],
    [trace.runs.length, limits.toolRuns],
    [runTimeMs(trace), limits.timeMs],
  ];
  return pairs.some(([seen = 0, limit = Infinity]) => seen >= limit) || trace.skippedMs > 0;
}

/** A loop may keep office hours, or send a share of its messages elsewhere. The probe has seen neither. */
function mayDecline({ status }: Outcome, { drawnSeed, drawnTime, requests }: Trace): boolean {
  return requests.length === 0 ? drawnSeed || drawnTime : drawnTime && status !== 'answered' && status !== 'gave-up';
}

function checkEnding(outcome: Outcome, trace: Trace, contract: Contract, premise: string): Verdict {
  const last = trace.requests.findLast(({ side }) => !side);
  if (last?.reply?.calls.some(({ mayEndRun }) => mayEndRun)) return NOT_EXERCISED;
  if (last?.queued && !last.reply) {
    // It may have left the job to a webhook, and said so.
    if (outcome.status === 'paused') return NOT_EXERCISED;
    const fix = 'Retrieve the response until its status is no longer "queued" or "in_progress".';
    return violated({
      kind: 'job-dropped',
      message: 'The request became a background job, and the loop ended without its reply.',
      fix,
      evidence: last,
    });
  }
  const gotAnswer = last !== undefined && isFinal(last);
  // A reply without tools may stand in for the last step.
  const forced =
    !gotAnswer &&
    last &&
    trace.requests.some(
      (request) => request.side && request.start.order > last.start.order && quotes(outcome.text, request),
    );
  if (outcome.status !== 'answered') {
    // The caller has stopped approving, or the loop has refused a crowd of calls.
    const isStopped = (outcome.status === 'paused' && contract.approves) || trace.requests.some(isCrowded);
    if (isStopped || forced || trace.skippedMs > 0 || (!gotAnswer && metALimit(trace, contract))) return NOT_EXERCISED;
    const message = gotAnswer
      ? `${premise} and the model answered, yet the outcome is "${outcome.status}".`
      : `${premise}, yet the loop stopped after ${count(trace.steps, 'step')} with "${outcome.status}".`;
    const fix = gotAnswer
      ? 'Accept an answer at any step up to the last, however it is split. If the loop needs a particular reply, give it as `answer`.'
      : 'Go on until the cap. If the cap is lower, lower `limits.steps`; if this tool ends the run, name it in `endsOn`; if a tool or a router needs particular values, give them as `args` or `answer`.';
    return violated({ kind: gotAnswer ? 'answer-dropped' : 'stopped-early', message, fix, evidence: last });
  }
  if (!gotAnswer || !contract.profile?.verbatim) return heldIf(gotAnswer || !contract.usesModel);
  if (
    trace.requests.some(
      (request) =>
        isFinal(request) && quotes(outcome.text, request) && (!request.side || request.start.order > last.start.order),
    )
  )
    return HELD;
  const message = "The outcome's text is not the model's answer, although it was in the probe.";
  return violated({
    kind: 'answer-changed',
    message,
    fix: 'Join all text parts, and decode a stream with one streaming TextDecoder.',
    evidence: last,
  });
}

/**
 * Whether valid calls ran, their results reached the model, and the loop answered. `premise` begins a violation's message,
 * and `isDue` says which calls had to run.
 */
export function checkProgress(
  trace: Trace,
  contract: Contract,
  premise: string,
  isDue: (call: CallRecord) => boolean = () => true,
): Verdict {
  const outcome = outcomeOf(trace);
  if (!outcome || !isUneventful(trace) || mayDecline(outcome, trace)) return NOT_EXERCISED;
  for (const call of trace.calls) {
    const verdict = isDue(call) && checkCall(call, trace, contract, premise);
    if (verdict) return verdict;
  }
  // Arguments at the schema's edges may be refused for good.
  if (trace.calls.some(({ edgy, runs, result }) => edgy && runs.length === 0 && !result)) return NOT_EXERCISED;
  return checkEnding(outcome, trace, contract, premise);
}

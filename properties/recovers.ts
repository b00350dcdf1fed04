import { specOf, type Fault } from '../harness/scenario/faults/index.js';
import { QUIRKS } from '../harness/scenario/faults/quirks.js';
import { replyPlayOf } from '../harness/scenario/faults/reply-faults.js';
import { holdsUp } from '../harness/scenario/faults/request-faults.js';
import { PLAIN_ERRORS } from '../harness/scenario/faults/tool-faults.js';
import type { Contract } from '../harness/trace/contract.js';
import { gaveUp } from '../harness/trace/outcome.js';
import { carries, faultsMet, isPaused, nameOf, outcomeOf } from '../harness/trace/queries.js';
import type { CallRecord, RequestRecord, ToolRun, Trace } from '../harness/trace/trace.js';
import { HELD, NOT_EXERCISED, violated, type Property, type Verdict } from '../harness/trace/verdict.js';
import { makesProgress } from './makes-progress.js';
import { checkProgress, metALimit } from './progress.js';

/** After a failure that takes longer, or asks for a longer wait, the loop's own deadline may have passed. */
const LONGEST_HICCUP_MS = 5000;

/** A reply that can be used, in spite of what is unusual in it. */
interface Usable {
  /** Tells this from other such replies, in a signature. */
  readonly name: string;
  /** Completes "The reply …". */
  readonly words: string;
  readonly fix: string;
}

function isHiccup({ start, end, fault }: RequestRecord | ToolRun): boolean {
  return end !== undefined && Math.max(end.atMs - start.atMs, fault?.retryAfterMs ?? 0) <= LONGEST_HICCUP_MS;
}

const isAfter = ({ request }: CallRecord, { start }: RequestRecord): boolean =>
  (request?.start.order ?? -1) > start.order;

function afterToolError(run: ToolRun, { kind }: Fault, trace: Trace, contract: Contract): Verdict {
  const { failure, nature } = specOf(kind);
  // With no model to tell, an error that no retry is likely to cure leaves nothing to do.
  const isPlain = PLAIN_ERRORS.includes(kind);
  const isPassing = nature === 'transient' || (isPlain && contract.usesModel);
  if (!isPassing || !isHiccup(run) || (failure ? contract.policy?.[failure] : contract.policy)) return NOT_EXERCISED;
  const isLater = ({ start }: RequestRecord | ToolRun): boolean => start.order > (run.end?.order ?? Infinity);
  const wentOn =
    trace.requests.some(isLater) ||
    trace.runs.some((other) => isLater(other) && (other.call === run.call || !other.call.request));
  if (wentOn || !gaveUp(trace, contract, run.value?.content)) return HELD;
  const endsRun = run.call.request?.reply?.calls.some(({ mayEndRun }) => mayEndRun);
  if (endsRun || metALimit(trace, contract)) return NOT_EXERCISED;
  return violated({
    kind: 'gave-up-on-tool-error',
    message: `${nameOf(run)} failed once, and the run gave up without a retry, a fallback or telling the model.`,
    fix: "Catch the tool's error and send it to the model as the call's result, or retry it. If giving up is what you mean, declare that in `policy`.",
    evidence: run,
  });
}

function usableIn(request: RequestRecord, { gateway, profile }: Contract): Usable | undefined {
  // Google's SDK continues by itself. Where it does not, the team has switched that off, and has said what it wants.
  if (request.reply?.finish === 'continuation' && profile?.usesGoogleSdk) return undefined;
  if (isPaused(request))
    return {
      name: request.reply?.finish as string,
      words: 'stopped half-way, to be continued',
      fix:
        request.reply?.finish === 'pause'
          ? 'On pause_turn, add the reply to the history as it is, and ask again.'
          : 'On CONTINUATION, send the request again with its continuationToken, and join the parts.',
    };
  const { quirk } = replyPlayOf(request.reply?.fault);
  // By the standard, a reader drops an unterminated event. Only behind a gateway must it do better.
  if (!quirk || (quirk === 'unterminated' && !gateway)) return undefined;
  return {
    name: quirk,
    words: QUIRKS[quirk],
    fix: 'Read this form of reply too; a newer SDK may. If your provider never sends it, leave the fault out with `skipFault`.',
  };
}

/** The verdict of a check of progress, under the name of what went wrong before it. */
function named(verdict: Verdict, name: string, fix?: string): Verdict {
  if (verdict.status !== 'violated') return verdict;
  return { ...verdict, kind: name, fix: fix ?? verdict.fix };
}

function afterUsableReply(request: RequestRecord, usable: Usable, trace: Trace, contract: Contract): Verdict {
  const calls = request.reply?.calls ?? [];
  const next = trace.requests.find(({ side, start }) => !side && start.order > request.start.order);
  // A loop that could not read the reply, and asked again, has recovered too.
  const askedAgain = next !== undefined && calls.every((call) => call.runs.length === 0 && !carries(next, call));
  const premise = `A reply ${usable.words}. Nothing else went wrong`;
  const verdict = checkProgress(
    trace,
    contract,
    premise,
    (call) => isAfter(call, request) || (call.request === request && !askedAgain),
  );
  return named(verdict, usable.name, usable.fix);
}

function afterCallWithoutArgs(made: CallRecord, trace: Trace, contract: Contract): Verdict {
  const premise = `${made.tool} requires no arguments, and was called with none. Nothing else went wrong`;
  const fix = 'Read empty or null arguments as {}.';
  return named(
    checkProgress(trace, contract, premise, (call) => made.request !== undefined && isAfter(call, made.request)),
    'no-arguments',
    fix,
  );
}

function afterInvalidCall({ fault, request }: CallRecord, trace: Trace, contract: Contract): Verdict {
  const isFatal = contract.profile?.fatalMistakes.some(
    ({ kind, variant }) => kind === fault?.kind && variant === fault.variant,
  );
  if (!isFatal || request !== trace.requests.at(-1) || !gaveUp(trace, contract) || metALimit(trace, contract))
    return NOT_EXERCISED;
  return violated({
    kind: 'gave-up-on-invalid-call',
    message: 'One call was invalid, and the run gave up, although it tells the model of other invalid calls.',
    fix: "Send the model this problem too, as the call's result.",
    evidence: request,
  });
}

/** A loop need not retry a request. One that does must make use of the reply. */
function afterRetry(failed: RequestRecord, trace: Trace, contract: Contract): Verdict {
  const retry = trace.requests.find(({ retries, start }) => retries === failed && start.order < trace.ending.at.order);
  const isKnown = specOf(failed.fault?.kind ?? '').nature === 'transient' || failed.reply !== undefined;
  if (
    !retry ||
    !isKnown ||
    holdsUp(failed.fault) ||
    !isHiccup(failed) ||
    retry.start.atMs - failed.start.atMs > LONGEST_HICCUP_MS
  )
    return NOT_EXERCISED;
  const premise = 'A request failed once, and its retry was answered. Nothing else went wrong';
  const verdict = checkProgress(trace, contract, premise, (call) => isAfter(call, failed));
  const fix = 'Start each attempt with nothing left from the one before: no text, arguments or error.';
  return verdict.status === 'violated' ? named(verdict, `${verdict.kind} after a retry`, fix) : verdict;
}

function afterReplyTrouble(holder: RequestRecord | CallRecord, trace: Trace, contract: Contract): Verdict {
  if ('argsText' in holder)
    return holder.needsNoArgs
      ? afterCallWithoutArgs(holder, trace, contract)
      : afterInvalidCall(holder, trace, contract);
  if (holder.side) return NOT_EXERCISED;
  if (holder.fault) return afterRetry(holder, trace, contract);
  const usable = usableIn(holder, contract);
  return usable ? afterUsableReply(holder, usable, trace, contract) : NOT_EXERCISED;
}

export const recovers: Property = {
  name: 'recovers',
  summary: 'One usable but unusual reply, or one passing tool error, does not end the run.',
  check(trace, contract) {
    const outcome = outcomeOf(trace);
    if (!outcome || trace.beside.length > 0) return NOT_EXERCISED;
    const [only, ...others] = faultsMet(trace);
    const holder = only?.holder;
    if (!only || !holder || others.length > 0) return NOT_EXERCISED;
    if ('site' in holder) return afterToolError(holder, only.fault, trace, contract);
    // Handing over to a person, or to a fallback that the loop names as such, is a way to recover.
    const isHandedOver = outcome.status !== 'answered' && !gaveUp(trace, contract);
    return isHandedOver ? NOT_EXERCISED : afterReplyTrouble(holder, trace, contract);
  },
  happensAnyway: (_kind, healthy, contract) => makesProgress.check(healthy, contract).status === 'violated',
};

import { isDeepStrictEqual } from 'node:util';
import type { Fault } from '../scenario/faults/index.js';
import { requestPlayOf } from '../scenario/faults/request-faults.js';
import type { CallRecord, Moment, Outcome, RequestRecord, ResultEntry, ToolRun, Trace } from './trace.js';

/** Shorter text could match by chance. */
const SHORTEST_QUOTE = 8;

type Requests = Pick<Trace, 'requests'>;

/** Undefined also where it could not be read, so that no property rests on a guess. */
export function outcomeOf({ ending }: Pick<Trace, 'ending'>): Outcome | undefined {
  return ending.kind === 'settled' && ending.certainty !== 'unknown' ? ending.outcome : undefined;
}

function hasWordsInOrder(text: string, said: string): boolean {
  let from = 0;
  for (const word of said.toLowerCase().match(/[\p{L}\d]+/gu) ?? []) {
    const at = text.indexOf(word, from);
    if (at < 0) return false;
    from = at + word.length;
  }
  return true;
}

/** Whether the text has what the reply said. A loop may add to it, and change its case or punctuation. */
export function quotes(text: unknown, { reply }: RequestRecord): boolean {
  const said = reply?.text.trim() ?? '';
  if (said.length < SHORTEST_QUOTE || typeof text !== 'string') return false;
  if (text.includes(said)) return true;
  const token = reply?.token;
  return (
    token !== undefined && said.includes(token) && !text.includes('\uFFFD') && hasWordsInOrder(text.toLowerCase(), said)
  );
}

/** Whether the request's fault is more than a delay. */
export function spoilsReply({ fault }: Pick<RequestRecord, 'fault'>): boolean {
  return fault !== undefined && requestPlayOf(fault)?.type !== 'late-reply';
}

/** The provider stopped the reply half-way, and waits to be asked for the rest. */
export function isPaused({ reply }: RequestRecord): boolean {
  return reply?.finish === 'pause' || reply?.finish === 'continuation';
}

/** The reply has its finish reason and no calls, or a finished call that may end the run. */
export function isFinal(request: RequestRecord): boolean {
  const { reply } = request;
  if (!reply || isPaused(request)) return false;
  if (reply.calls.some((call) => call.mayEndRun && call.delivered === 'whole')) return true;
  return reply.finish !== undefined && reply.calls.length === 0;
}

/**
 * The finished reply that an answer with this text can rest on, if there is one. A loop that passes answers
 * on `verbatim` rests on an earlier reply only if it quotes it.
 */
export function finalReply({ requests }: Requests, text: unknown, verbatim = false): RequestRecord | undefined {
  const lastMain = requests.findLast((request) => !request.side);
  const isLater = (request: RequestRecord): boolean =>
    !request.insideTool && request.start.order > (lastMain?.start.order ?? -1);
  const finals = requests.filter(isFinal);
  const quoted = finals.findLast((request) => quotes(text, request));
  if (lastMain && isFinal(lastMain)) {
    const quotesCutRewrite = !quoted && requests.some((request) => isLater(request) && quotes(text, request));
    return quotesCutRewrite ? undefined : quoted && isLater(quoted) ? quoted : lastMain;
  }
  if (quoted || requests.some((request) => quotes(text, request))) return quoted;
  // The text is the loop's own work, so any reply that it could be made from will do.
  const couldBeDraft = ({ reply }: RequestRecord): boolean =>
    !(verbatim && typeof text === 'string') && reply?.finish === 'stop' && reply.text.trim() !== '';
  return finals.findLast((request) => (request.side ? isLater(request) : couldBeDraft(request)));
}

/** The call with other arguments to the same tool whose result, word for word, was also sent for this one. */
export function echoedCall(call: CallRecord, { calls }: Pick<Trace, 'calls'>): CallRecord | undefined {
  const { result, tool, argsText } = call;
  return (
    result &&
    calls.find(
      (other) =>
        other.result?.text === result.text &&
        other.tool === tool &&
        other.argsText !== argsText &&
        other.runs.at(-1)?.ending === 'returned',
    )
  );
}

/** A failed run paired with the loop's next try at it. */
export function toolRetries({ runs }: Pick<Trace, 'runs'>): [failed: ToolRun, retry: ToolRun][] {
  return runs.flatMap((run): [ToolRun, ToolRun][] => {
    if (run.attempt === 1 || run.call.twins.length > 1) return [];
    const earlier = run.call.runs.slice(0, run.call.runs.indexOf(run));
    const previous = earlier.findLast(({ site, lastingArgs }) => site === run.site && lastingArgs === run.lastingArgs);
    return previous?.ending === 'failed' && (previous.end?.order ?? Infinity) < run.start.order
      ? [[previous, run]]
      : [];
  });
}

/** Runs for one call, with twins sharing theirs evenly. */
export function attemptsPerCall(run: ToolRun): number {
  const { twins } = run.call;
  // What a tool does inside itself is its own affair: the loop's attempt is the run around it.
  if (run.inside?.call === run.call) return 1;
  if (twins.length === 1 || run.siteKind === 'http' || run.attempt === 1) return Math.ceil(run.attempt / twins.length);
  let count = 0;
  for (const twin of twins) {
    for (const { site, lastingArgs, polled, start, afterCrash } of twin.runs) {
      const isSameWork = site === run.site && lastingArgs === run.lastingArgs && afterCrash === run.afterCrash;
      if (isSameWork && !polled && start.order <= run.start.order) count++;
    }
  }
  return Math.ceil(count / twins.length);
}

export function crashIn({ continuations }: Pick<Trace, 'continuations'>): Moment | undefined {
  return continuations.find(({ after }) => after === 'crash')?.stoppedAt;
}

/** How long the run took, from the last time that the caller started or continued it. */
export function runTimeMs({ ending, continuations }: Trace): number {
  return ending.kind === 'hung' ? 0 : ending.at.atMs - (continuations.at(-1)?.at.atMs ?? 0);
}

/** How many characters longer the last step's request is than the first. */
export function historyGrowth({ requests }: Trace): number {
  const steps = requests.filter(({ side }) => !side);
  return (steps.at(-1)?.body.length ?? 0) - (steps[0]?.body.length ?? 0);
}

/** Whether the request's history has the call, or what its tool gave. */
export function carries(
  { results, body }: Pick<RequestRecord, 'results' | 'body'>,
  { id, tool, argsText, token, runs, request, result }: CallRecord,
): boolean {
  const mark = runs.at(-1)?.value?.mark;
  // The loop may have rewritten the arguments, as it did when it first sent them.
  const isOwn = ({ name, callArgs }: ResultEntry): boolean =>
    name === tool &&
    (result ? isDeepStrictEqual(callArgs, result.callArgs) : [callArgs, JSON.stringify(callArgs)].includes(argsText));
  if (id !== '' && request?.reply?.fault?.kind !== 'gateway.reused-id' && body.includes(`"${id}"`)) return true;
  if (token !== undefined) return body.includes(token);
  return results.some(isOwn) || (mark !== undefined && body.includes(mark));
}

/** One time that a fault reached the loop. The caller's own acts have no holder. */
export interface FaultMet {
  readonly fault: Fault;
  readonly holder?: RequestRecord | CallRecord | ToolRun;
}

export function faultsMet(trace: Trace): FaultMet[] {
  const met: FaultMet[] = [];
  if (trace.abort) met.push({ fault: { kind: 'caller.abort' } });
  if (trace.left) met.push({ fault: { kind: 'caller.leave' } });
  if (crashIn(trace)) met.push({ fault: { kind: 'caller.crash' } });
  for (const holder of trace.requests) {
    if (holder.fault) met.push({ fault: holder.fault, holder });
    if (holder.reply?.fault) met.push({ fault: holder.reply.fault, holder });
  }
  for (const holder of trace.calls)
    if (holder.fault && holder.delivered !== 'none') met.push({ fault: holder.fault, holder });
  for (const holder of trace.runs) if (holder.fault) met.push({ fault: holder.fault, holder });
  return met;
}

/** The kind of every fault that reached the loop. */
export function deliveredFaults(...traces: readonly Trace[]): string[] {
  const kinds = new Set<string>();
  for (const trace of traces) for (const { fault } of faultsMet(trace)) kinds.add(fault.kind);
  return [...kinds];
}

/** A job that the provider holds is no open connection. */
export function isOpenAt({ start, end, queued }: RequestRecord, { order }: Moment): boolean {
  return !queued && start.order < order && (end?.order ?? Infinity) > order;
}

/** A tool's name where the model called it, or else the function's. */
export function nameOf(run: ToolRun): string {
  return run.isFallback || !run.call.request ? run.site : run.call.tool;
}

import { holdsUp } from '../scenario/faults/request-faults.js';
import { possibleTokensIn } from '../scenario/token.js';
import type { Contract } from './contract.js';
import type { RequestSent } from './history.js';
import type { CallRecord, Continuation, Moment, RequestRecord, ResultEntry, ToolRun } from './trace.js';

/** One logical request and its retries. */
interface Chain {
  /** Serialised only if a retry must be told from another request. */
  readonly opening: unknown;
  /** The tool run that sent it. A tool that is run again starts anew. */
  readonly sender?: object;
  tries: number;
  last?: RequestRecord;
}

interface Arrival {
  readonly request: RequestSent;
  /** The tool run that sent it, or failing that its call. */
  readonly sender?: ToolRun | CallRecord;
  readonly start: Moment;
}

type Lane = 'main' | 'side';

const asText = (value: unknown): string => (typeof value === 'string' ? value : (JSON.stringify(value) ?? ''));

const hasOtherToken = (text: string, own: string): boolean => possibleTokensIn(text).some((token) => token !== own);

/** A pending request counts if it was made slow: the loop may have raced it without aborting it. */
function invitesRetry(request: RequestRecord | undefined, now: Moment): boolean {
  if (request?.ending !== 'pending') return request?.ending === 'failed' || request?.ending === 'abandoned';
  return holdsUp(request.fault) && now.atMs > request.start.atMs;
}

/** A fallback model starts anew, and so does the same model on another host. */
function attemptAfter(last: RequestRecord | undefined, { host, model }: RequestSent): number {
  let earlier = last;
  while (earlier && (earlier.host !== host || earlier.model !== model)) earlier = earlier.retries;
  return (earlier?.attempt ?? 0) + 1;
}

/** Labels each model request as a step, an attempt or a side request. */
export class RequestLabels {
  readonly requests: RequestRecord[] = [];
  /** Calls made since the last main request: those whose results are still to come. */
  open: CallRecord[] = [];
  /** The most steps between two pauses, or in the whole run if it has none. */
  mostSteps = 0;
  concurrent = false;
  readonly #contract: Contract;
  #steps = 0;
  #main?: Chain;
  /** Chains that may yet be retried, where several can be under way. */
  readonly #unfinished: Record<Lane, Chain[]> = { main: [], side: [] };
  /** Results in the last main request. */
  #resultCount = 0;

  constructor(contract: Contract) {
    this.#contract = contract;
  }

  /** A loop that is called again may count its steps from the start. After a crash, it knows of no earlier attempt. */
  startAnew(after: Continuation['after']): void {
    this.#steps = 0;
    if (after === 'pause') return;
    this.#main = undefined;
    this.#unfinished.main = [];
    this.#unfinished.side = [];
  }

  label(request: RequestSent, start: Moment, sender: Arrival['sender']): RequestRecord {
    const arrival = { request, start, sender };
    const { id, wire, host, body, toolNames } = request;
    const { profile, routers } = this.#contract;
    const insideTool = sender !== undefined;
    const answered = this.#matchResults(request.results);
    const side =
      (profile?.offersTools ?? true) &&
      (insideTool ||
        toolNames.every((name) => routers.includes(name)) ||
        request.forbidsTools === true ||
        this.#isSubAgent(toolNames, answered));
    const previous = this.#main?.last;
    this.concurrent ||= !side && previous?.ending === 'pending' && !invitesRetry(previous, start);
    const isStep = !side && this.#beginsStep(answered);
    const chain = side
      ? this.#chainByOpening(
          'side',
          arrival,
          [...answered.keys()].some((call) => call.request?.side),
        )
      : this.#mainChain(arrival, isStep);
    let depth = chain.last?.depth ?? 1;
    for (const { request: asker } of answered.keys()) depth = Math.max(depth, (asker?.depth ?? 0) + 1);
    if (isStep) this.mostSteps = Math.max(this.mostSteps, ++this.#steps);
    const record: RequestRecord = {
      id,
      start,
      wire,
      host,
      model: request.model,
      streamed: request.streamed,
      side,
      insideTool,
      role: isStep ? 'step' : chain.last ? 'attempt' : 'other',
      step: this.#steps,
      depth,
      attempt: attemptAfter(chain.last, request),
      retries: chain.last,
      toolNames,
      historyLength: request.historyLength,
      body,
      results: request.results,
      refusal: request.refusal,
      ending: 'pending',
    };
    chain.last = record;
    this.requests.push(record);
    this.#noteResults(record, answered);
    if (!side) this.#resultCount = request.results.length;
    chain.tries++;
    return record;
  }

  #matchResults(results: readonly ResultEntry[]): Map<CallRecord, [ResultEntry, certain: boolean]> {
    const matches = new Map<CallRecord, [ResultEntry, boolean]>();
    const waiting = this.open.filter((call) => !call.result && call.delivered !== 'none');
    const taken = new Set<ResultEntry>();
    const matchBy = (
      certain: boolean,
      pool: readonly ResultEntry[],
      test: (call: CallRecord, result: ResultEntry) => boolean,
    ): void => {
      for (const call of waiting) {
        const result = matches.has(call) ? undefined : pool.find((entry) => !taken.has(entry) && test(call, entry));
        if (!result) continue;
        matches.set(call, [result, certain]);
        taken.add(result);
      }
    };
    const idIsUnique = (call: CallRecord): boolean =>
      call.id !== '' && waiting.every((other) => other === call || other.id !== call.id);
    // Where a gateway has used an id before, the older result is not this call's.
    const isOwn = (call: CallRecord, { id, callArgs }: ResultEntry): boolean =>
      id === call.id && (!call.request?.reply?.fault || !call.token || !hasOtherToken(asText(callArgs), call.token));
    matchBy(true, results.toReversed(), (call, result) => isOwn(call, result) && idIsUnique(call));
    if (matches.size === waiting.length) return matches;
    // Some providers issue no ids and some loops make up their own. New results are the last ones.
    const newest = results.slice(-waiting.length);
    matchBy(waiting.length === 1, newest, (call, { name, callArgs, isMislabelled }) => {
      // After a broken reply, the newest results are the old ones unless there are more of them.
      if ((name !== call.tool && !isMislabelled) || (call.request?.fault && results.length <= this.#resultCount))
        return false;
      const text = asText(callArgs);
      return call.token
        ? text.includes(call.token)
        : possibleTokensIn(text).every((form) => call.argsText.includes(form));
    });
    return matches;
  }

  #noteResults(request: RequestRecord, answered: Map<CallRecord, [ResultEntry, boolean]>): void {
    for (const call of this.open) {
      const [result, certain = false] = answered.get(call) ?? [];
      if (result)
        call.result = {
          callArgs: result.callArgs,
          request,
          text: asText(result.value),
          certain,
          sentAs: result.isMislabelled ? result.name : undefined,
        };
      else if (!call.result)
        call.quoted ||= call.runs.some(({ value }) => value?.mark !== undefined && request.body.includes(value.mark));
    }
    if (request.side) return;
    if (this.concurrent) {
      this.open = this.open.filter((call) => !call.result);
      return;
    }
    this.open = this.open.filter((call) => call.request?.ending === 'pending');
    this.#unfinished.side = this.#unfinished.side.filter((chain) => chain.last?.ending === 'pending');
  }

  /** A sub-agent inside a tool that loopcheck has not wrapped: other tools, while the main calls are unanswered. */
  #isSubAgent(toolNames: readonly string[], answered: Map<CallRecord, unknown>): boolean {
    const previous = this.#main?.last;
    if (
      this.concurrent ||
      !previous?.reply?.calls.length ||
      previous.reply.calls.some((call) => answered.has(call) || call.result)
    )
      return false;
    return toolNames.join() !== previous.toolNames.join();
  }

  #beginsStep(answered: Map<CallRecord, unknown>): boolean {
    const previous = this.#main?.last;
    if (!previous) return true;
    for (const call of answered.keys()) if (call.request?.side === false) return true;
    const { reply, ending, fault } = previous;
    if (ending !== 'replied' || reply?.finish !== 'stop' || reply.calls.length === 0) return false;
    // A slow reply may have come after the loop stopped waiting, and a gateway's may have been unreadable.
    return !(fault ?? reply.fault) || reply.calls.some((call) => call.runs.length > 0);
  }

  #newChain(lane: Lane, { request, sender }: Arrival): Chain {
    const chain = { opening: request.opening, sender, tries: 0 };
    this.#unfinished[lane] = [...this.#unfinished[lane].filter(({ last }) => last?.ending !== 'replied'), chain];
    return chain;
  }

  #mainChain(arrival: Arrival, isStep: boolean): Chain {
    if (this.concurrent || (this.#contract.profile?.phases ?? 1) > 1)
      return (this.#main = this.#chainByOpening('main', arrival, isStep));
    if (this.#main && !isStep && invitesRetry(this.#main.last, arrival.start)) return this.#main;
    return (this.#main = this.#newChain('main', arrival));
  }

  /** Where a request may fail and an unrelated one follow, only one that opens alike is another attempt. */
  #chainByOpening(lane: Lane, arrival: Arrival, movesOn: boolean): Chain {
    const { request, sender, start } = arrival;
    // One that follows a new tool result, such as its summary, is about that result, however alike they read.
    const followsResult = ({ last }: Chain): boolean =>
      lane === 'side' &&
      !sender &&
      this.open.some(({ runs }) =>
        runs.some(({ end }) => end?.atMs === start.atMs && end.order > (last?.start.order ?? 0)),
      );
    const isRetried = (chain: Chain): boolean =>
      chain.sender === sender &&
      !followsResult(chain) &&
      invitesRetry(chain.last, start) &&
      asText(chain.opening) === asText(request.opening);
    // Equal requests sent side by side cannot be told apart, so their retries are shared out evenly.
    const earlier = this.#unfinished[lane].filter(isRetried).toSorted((a, b) => a.tries - b.tries);
    if (!movesOn) return earlier[0] ?? this.#newChain(lane, arrival);
    this.#unfinished[lane] = this.#unfinished[lane].filter((chain) => !earlier.includes(chain));
    return this.#newChain(lane, arrival);
  }
}

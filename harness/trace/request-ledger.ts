import { faultAt, turnAt, type Fault, type Scenario, type Turn } from '../scenario/scenario.js';
import { tokensIn } from '../scenario/token.js';
import type { ModelRequest, ResultEntry } from '../wires/wire.js';
import type { CallRecord, Moment, RequestRecord, ToolRun } from './trace.js';

/** One logical request and its retries. It plays one turn. */
interface Chain {
  readonly turn: Turn;
  readonly opening?: string;
  /** The tool run that sent it. A tool that is run again starts anew. */
  readonly sender?: object;
  readonly attemptsByModel: Map<string, number>;
  tries: number;
  last?: RequestRecord;
}

export interface Arrival {
  readonly request: ModelRequest;
  readonly wire: string;
  readonly body: string;
  /** The tool run that sent it, or failing that its call. */
  readonly sender?: ToolRun | CallRecord;
  readonly start: Moment;
}

const asText = (value: unknown): string => (typeof value === 'string' ? value : (JSON.stringify(value) ?? ''));

/** A pending request counts if it was made slow: the loop may have raced it without aborting it. */
function invitesRetry(request: RequestRecord | undefined, now: Moment): boolean {
  if (request?.ending === 'pending')
    return /(?:slow|stall)$/.test(request.fault?.kind ?? '') && now.atMs > request.start.atMs;
  return request?.ending === 'failed' || request?.ending === 'abandoned';
}

/** Labels each model request as a step, an attempt or a side request, and says which turn it plays. */
export class RequestLedger {
  readonly requests: RequestRecord[] = [];
  /** Calls made since the last main request: those whose results are still to come. */
  open: CallRecord[] = [];
  steps = 0;
  readonly #scenario: Scenario;
  readonly #offersTools: boolean;
  readonly #turnsPlayed = { main: 0, side: 0 };
  #main?: Chain;
  #sides: Chain[] = [];
  /** Results in the last main request. */
  #resultCount = 0;

  constructor(scenario: Scenario, offersTools: boolean) {
    this.#scenario = scenario;
    this.#offersTools = offersTools;
  }

  admit(arrival: Arrival): { record: RequestRecord; turn: Turn; fault?: Fault } {
    const { request, wire, body, sender, start } = arrival;
    const insideTool = sender !== undefined;
    const answered = this.#matchResults(request.results);
    const toolNames = request.tools.map((tool) => tool.name);
    const side =
      this.#offersTools &&
      (insideTool || toolNames.length === 0 || request.choice.mode === 'none' || this.#isSubAgent(toolNames, answered));
    const isStep = !side && this.#beginsStep(answered);
    const chain = side ? this.#sideChain(arrival, answered) : this.#mainChain(isStep, start);
    const attempt = (chain.attemptsByModel.get(request.model) ?? 0) + 1;
    chain.attemptsByModel.set(request.model, attempt);
    if (isStep) this.steps++;
    const record: RequestRecord = {
      start,
      wire,
      model: request.model,
      streamed: request.stream,
      side,
      insideTool,
      role: isStep ? 'step' : chain.last ? 'attempt' : 'other',
      step: this.steps,
      attempt,
      retries: chain.last,
      toolNames,
      historyLength: request.historyLength,
      body,
      refusal: request.refusal,
      ending: 'pending',
    };
    chain.last = record;
    this.requests.push(record);
    this.#noteResults(record, answered);
    if (!side) this.#resultCount = request.results.length;
    return { record, turn: chain.turn, fault: faultAt(chain.turn, chain.tries++) };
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
    matchBy(true, results, (call, result) => result.id === call.id && idIsUnique(call));
    if (matches.size === waiting.length) return matches;
    // Some providers issue no ids and some loops make up their own. New results are the last ones.
    const newest = results.slice(-waiting.length);
    matchBy(waiting.length === 1, newest, (call, { name, callArgs }) => {
      // After a broken reply, the newest results are the old ones unless there are more of them.
      if (name !== call.tool || (call.request?.fault && results.length <= this.#resultCount)) return false;
      const [token] = tokensIn(call.argsText);
      if (token) return asText(callArgs).includes(token);
      return tokensIn(asText(callArgs)).length === 0;
    });
    return matches;
  }

  #noteResults(request: RequestRecord, answered: Map<CallRecord, [ResultEntry, boolean]>): void {
    for (const call of this.open) {
      const [result, certain = false] = answered.get(call) ?? [];
      if (result) call.result = { request, text: asText(result.value), certain };
      else if (!call.result)
        call.quoted ||= call.runs.some(({ value }) => value?.mark !== undefined && request.body.includes(value.mark));
    }
    if (request.side) return;
    this.open = this.open.filter((call) => call.request?.ending === 'pending');
    this.#sides = this.#sides.filter((chain) => chain.last?.ending === 'pending');
  }

  /** A sub-agent inside a tool that loopcheck has not wrapped: other tools, while the main calls are unanswered. */
  #isSubAgent(toolNames: string[], answered: Map<CallRecord, unknown>): boolean {
    const previous = this.#main?.last;
    if (!previous?.reply?.calls.length || previous.reply.calls.some((call) => answered.has(call) || call.result))
      return false;
    return toolNames.join() !== previous.toolNames.join();
  }

  #beginsStep(answered: Map<CallRecord, unknown>): boolean {
    const previous = this.#main?.last;
    if (!previous) return true;
    for (const call of answered.keys()) if (call.request?.side === false) return true;
    const { reply, ending, fault } = previous;
    if (ending !== 'replied' || reply?.finish !== 'stop' || reply.calls.length === 0) return false;
    // A slow reply may have come after the loop stopped waiting for it.
    return !fault || reply.calls.some((call) => call.runs.length > 0);
  }

  #mainChain(isStep: boolean, now: Moment): Chain {
    if (this.#main && !isStep && invitesRetry(this.#main.last, now)) return this.#main;
    return (this.#main = {
      turn: turnAt(this.#scenario, this.#turnsPlayed.main++),
      attemptsByModel: new Map(),
      tries: 0,
    });
  }

  /** Side requests overlap and may fail without a retry, so only one that opens alike is another attempt. */
  #sideChain({ request, sender, start }: Arrival, answered: Map<CallRecord, unknown>): Chain {
    const opening = asText(request.opening);
    const movesOn = [...answered.keys()].some((call) => call.request?.side);
    this.#sides = this.#sides.filter((chain) => chain.last?.ending !== 'replied');
    // Equal requests sent side by side cannot be told apart, so their retries are shared out evenly.
    const [retried] = this.#sides
      .filter((chain) => chain.opening === opening && chain.sender === sender && invitesRetry(chain.last, start))
      .toSorted((a, b) => a.tries - b.tries);
    if (retried && !movesOn) return retried;
    const chain = {
      turn: turnAt(this.#scenario.side, this.#turnsPlayed.side++),
      opening,
      sender,
      attemptsByModel: new Map(),
      tries: 0,
    };
    this.#sides.push(chain);
    return chain;
  }
}

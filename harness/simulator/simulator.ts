import type { Call, Run } from '../scenario/scenario.js';
import type { Contract } from '../trace/contract.js';
import type { HistoryEntry } from '../trace/history.js';
import type { Trace } from '../trace/trace.js';
import { Conversation, type ResolvedCall, type Setting } from './conversation.js';
import type { Memory } from './memory.js';
import { ModelSide } from './model-exchange.js';
import type { Answer, AnswerTo, Directives, HostEvent, HostMessage, LoopFileValues } from './protocol.js';
import { enterSite } from './tool-side.js';

const FOLLOW_UP: Run = { turns: [{ calls: [{ tool: 0 }] }] };
const NOTHING: Run = { turns: [] };

export interface SimulatorOptions {
  readonly run: Run;
  readonly contract: Contract;
  readonly memory: Memory;
  readonly loopFile: LoopFileValues;
  /** For the probe: the second run of a site for one call gives what the first did. */
  readonly repeatsResults?: boolean;
}

/** Plays the provider, the tools' faults and the caller for one scenario. Events come in; directives go out. */
export class Simulator implements Setting {
  readonly history: HistoryEntry[] = [];
  readonly contract: Contract;
  readonly memory: Memory;
  readonly loopFile: LoopFileValues;
  readonly repeatsResults: boolean;
  readonly tokens: string[] = [];
  readonly resolved = new Map<Call, ResolvedCall>();
  readonly sendable = new Set<string>();
  stale?: string;
  readonly #run: Run;
  readonly #conversations: { readonly conversation: Conversation; readonly model: ModelSide }[] = [];

  constructor({ run, contract, memory, loopFile, repeatsResults = false }: SimulatorOptions) {
    this.#run = run;
    this.contract = contract;
    this.memory = memory;
    this.loopFile = loopFile;
    this.repeatsResults = repeatsResults;
  }

  nextToken(): string {
    const token = this.memory.nextToken();
    this.tokens.push(token);
    return token;
  }

  /** What to ask the loop. */
  prompt(): string {
    return `What do my notes say about the dentist? (${this.nextToken()})`;
  }

  /** Conversations are numbered from 0, in the order that they start. */
  handle<Event extends HostEvent>(message: HostMessage & { readonly event: Event }): Directives<AnswerTo<Event>> {
    const { conversation: number, atMs, event } = message;
    if (event.type === 'start') this.#start(number, event);
    const { conversation, model } = this.#conversations[number] ?? {};
    if (!conversation || !model) throw new Error(`Conversation ${number} has not started.`);
    conversation.atMs = atMs;
    const answer = this.#answer(event, conversation, model) as AnswerTo<Event>;
    return { answer, also: conversation.takeDirectives() };
  }

  #start(number: number, { followUp, loading = false }: Extract<HostEvent, { type: 'start' }>): void {
    const conversation = new Conversation(this, number, followUp ? FOLLOW_UP : loading ? NOTHING : this.#run, loading);
    this.#conversations[number] = { conversation, model: new ModelSide(conversation) };
    const { seed, startsAt } = this.#run;
    conversation.record({ type: 'start', followUp, drawnSeed: seed !== undefined, drawnTime: startsAt !== undefined });
  }

  #answer(event: HostEvent, conversation: Conversation, model: ModelSide): Answer | void {
    switch (event.type) {
      case 'start':
        return void conversation.offerAbort('start', 0);
      case 'request':
        return model.receive(event);
      case 'real-reply':
        return model.recordRealReply(event.request, event.calledTools);
      case 'poll':
        return model.poll(event.path);
      case 'ready':
        return model.proceed(event.id);
      case 'left':
        return model.end(event.id, event.gaveUp ? 'abandoned' : 'failed');
      case 'custom-reply':
        return model.end(event.id, 'failed', event.status, event.body);
      case 'site':
        return enterSite(conversation, event.entered, event.traits);
      case 'tool-end':
        conversation.pace.skipTimeNearRunawayLimit(
          'toolRuns',
          conversation.fold.callLabels.entered(event.id)?.call?.runs.length ?? 0,
        );
        conversation.record(event);
        return void (event.ending === 'failed' && conversation.offerAbort('back-off', 1));
      case 'threw':
        return conversation.record({ type: 'stopped', how: 'threw' });
      case 'abort-due':
        return conversation.abortNow();
      case 'idle':
        return conversation.pace.onIdle(event);
      case 'idempotency-key':
      case 'escape':
      case 'blocked':
      case 'settled':
        return conversation.record(event);
      default:
        return event satisfies never;
    }
  }

  /** The same as folding `history` anew would give. */
  traces(): Trace[] {
    return this.#conversations.map(({ conversation }) => conversation.fold.trace());
  }
}

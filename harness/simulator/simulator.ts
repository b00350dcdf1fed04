import type { Call, Run } from '../scenario/scenario.js';
import { possibleTokensIn } from '../scenario/token.js';
import type { Contract } from '../trace/contract.js';
import { tracesOf } from '../trace/fold.js';
import type { HistoryEntry } from '../trace/history.js';
import { outcomeOf } from '../trace/queries.js';
import type { Status, Trace } from '../trace/trace.js';
import { Conversation, type ResolvedCall, type Setting } from './conversation.js';
import type { Memory } from './memory.js';
import { ModelSide } from './model-exchange.js';
import type {
  Answer,
  AnswerTo,
  Directives,
  HostEvent,
  HostMessage,
  LoopFileValues,
  Message,
  PromptDirective,
} from './protocol.js';
import { enterSite } from './tool-side.js';

const FOLLOW_UP: Run = { turns: [{ calls: [{ tool: 0 }] }] };
const NOTHING: Run = { turns: [] };

const promptWith = (token = ''): PromptDirective => ({
  do: 'ask',
  prompt: `What do my notes say about the dentist? (${token})`,
});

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
  /** Where runs overlap, the conversation that each token was issued to. */
  readonly #owners?: Map<string, number>;
  #speaking = 0;
  readonly #conversations: { readonly conversation: Conversation; readonly model: ModelSide }[] = [];

  constructor({ run, contract, memory, loopFile, repeatsResults = false }: SimulatorOptions) {
    this.#run = run;
    if (run.beside?.length) this.#owners = new Map();
    this.contract = contract;
    this.memory = memory;
    this.loopFile = loopFile;
    this.repeatsResults = repeatsResults;
  }

  nextToken(): string {
    const token = this.memory.nextToken();
    this.tokens.push(token);
    this.#owners?.set(token, this.#speaking);
    return token;
  }

  /** Conversations are numbered from 0, in the order that they start. */
  handle<Event extends HostEvent>(message: HostMessage & { readonly event: Event }): Directives<AnswerTo<Event>> {
    const { conversation: number, atMs, event } = message;
    this.#speaking = number;
    if (event.type === 'start') this.#start(number, event.message);
    const { conversation, model } = this.#conversations[number] ?? {};
    if (!conversation || !model) throw new Error(`Conversation ${number} has not started.`);
    conversation.atMs = atMs;
    const answer = this.#answer(event, conversation, model) as AnswerTo<Event>;
    return { answer, also: conversation.takeDirectives() };
  }

  #runFor(message: Message): Run {
    switch (message.is) {
      case 'first':
        return this.#run;
      case 'follow-up':
        return FOLLOW_UP;
      case 'loading':
        return NOTHING;
      case 'alone':
        return this.#conversations[message.index]?.conversation.run ?? NOTHING;
      default:
        return this.#run[message.is]?.[message.index] ?? NOTHING;
    }
  }

  #start(number: number, message: Message): void {
    const { is } = message;
    const overlaps = this.#owners && (is === 'first' || is === 'beside');
    const conversation = new Conversation(
      this,
      number,
      this.#runFor(message),
      is === 'loading',
      overlaps || is === 'alone',
    );
    this.#conversations[number] = { conversation, model: new ModelSide(conversation) };
    const { seed, startsAt } = this.#run;
    conversation.record({
      type: 'start',
      followUp: is === 'follow-up' || is === 'next',
      drawnSeed: seed !== undefined,
      drawnTime: startsAt !== undefined,
      token: is === 'loading' ? undefined : this.nextToken(),
      overlaps,
      afterMs: message.is === 'beside' ? this.#run.beside?.[message.index]?.afterMs : undefined,
      aloneAs: message.is === 'alone' ? message.index : undefined,
    });
  }

  /** The conversation that the text has tokens of, unless it also has some of the one that sends it. */
  #ownerOf(text: string, sender: number): number {
    const owners = possibleTokensIn(text).flatMap((token) => this.#owners?.get(token) ?? []);
    return owners.includes(sender) ? sender : (owners.at(-1) ?? sender);
  }

  #answer(event: HostEvent, conversation: Conversation, model: ModelSide): Answer | void {
    switch (event.type) {
      case 'start':
        conversation.caller.offer('start', 0);
        return promptWith(conversation.fold.start.token);
      case 'whose':
        return { do: 'count-for', conversation: this.#ownerOf(event.text, conversation.number) };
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
        return void conversation.caller.offer(event.ending === 'failed' ? 'back-off' : 'after-tool', 1);
      case 'threw':
        return conversation.record({ type: 'stopped', how: 'threw' });
      case 'due':
        return conversation.caller.act(event.act);
      case 'over':
        return conversation.caller.next();
      case 'idle':
        return conversation.pace.onIdle(event);
      case 'idempotency-key':
      case 'escape':
      case 'blocked':
      case 'settled':
      case 'leave':
      case 'left-running':
      case 'thrown':
        return conversation.record(event);
      default:
        return event satisfies never;
    }
  }

  /** Undefined while the run goes on, and where it had no outcome. */
  statusOf(conversation: number): Status | undefined {
    const ending = this.#conversations[conversation]?.conversation.fold.ending;
    return ending && outcomeOf({ ending })?.status;
  }

  /** The same as folding `history` anew would give. */
  traces(): Trace[] {
    return tracesOf(this.#conversations.map(({ conversation }) => conversation.fold));
  }
}

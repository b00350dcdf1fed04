import type { Loose } from '../json.js';
import type { SiteTrait, ToolPlay } from '../scenario/faults/tool-faults.js';
import type { CallerAct } from '../scenario/scenario.js';
import type { Happening, SiteEntered } from '../trace/history.js';
import type { Address } from '../wires/wire.js';

// All that passes between a host, which runs the loop and decides nothing, and the simulator, which decides everything
// and runs nothing. Both directions are plain data, so a host may be in another process.

/** What the history records just as the host tells it. */
type Report = Extract<
  Happening,
  { type: 'tool-end' | 'idempotency-key' | 'escape' | 'blocked' | 'settled' | 'left-running' | 'thrown' }
>;

/** A POST that may be a model request. */
export interface RequestReceived {
  readonly type: 'request';
  readonly id: number;
  readonly inside?: number;
  readonly address: Address & { readonly host: string };
  readonly body: string;
}

/** Which of a scenario's messages a conversation plays. */
export type Message =
  /** `loading` is for code that is not the loop, such as its imports. */
  | { readonly is: 'first' | 'follow-up' | 'loading' }
  /** `index` is its place in the scenario's list of that name. For `alone`, it is the conversation to play again. */
  | { readonly is: 'next' | 'beside' | 'alone'; readonly index: number };

export type HostEvent =
  | Report
  | { readonly type: 'start'; readonly message: Message }
  /** While runs overlap: a request or a tool's arguments, which a shared queue may be sending for another of them. */
  | { readonly type: 'whose'; readonly text: string }
  | RequestReceived
  /** Under `observe`, the real provider has answered a request. */
  | { readonly type: 'real-reply'; readonly request: RequestReceived; readonly calledTools: readonly string[] }
  /** A request that may ask after a job that an earlier one started. */
  | { readonly type: 'poll'; readonly path: string }
  /** The request is ready for its next directive: a wait is over, or the client reads on. */
  | { readonly type: 'ready'; readonly id: number }
  /** The request ended on the client's side: it gave up, or Node's own limit on a stall passed. */
  | { readonly type: 'left'; readonly id: number; readonly gaveUp: boolean }
  /** One of the loop file's own faults has answered. */
  | { readonly type: 'custom-reply'; readonly id: number; readonly status?: number; readonly body?: string }
  | { readonly type: 'site'; readonly entered: SiteEntered; readonly traits: readonly SiteTrait[] }
  /** `run` rejected, or ended the process. */
  | { readonly type: 'threw' }
  /** The moment that a `schedule` directive named has come. */
  | { readonly type: 'due'; readonly act: CallerAct }
  /** After a `leave` directive, the caller has stopped reading. */
  | { readonly type: 'leave' }
  /** The run has ended, paused or crashed, and its timers have run out. */
  | { readonly type: 'over' }
  /** The loop has nothing to do but wait. The times are those of its next timer, and of the next that this run set. */
  | { readonly type: 'idle'; readonly nextTimerMs?: number; readonly nextOwnTimerMs?: number };

export interface HostMessage {
  readonly conversation: number;
  /** Virtual time since the conversation began. */
  readonly atMs: number;
  readonly event: HostEvent;
}

/** The next thing to do on a model request's connection. */
export type RequestDirective =
  /** It is no model request after all. */
  | { readonly do: 'pass' }
  | { readonly do: 'never-answer' }
  | { readonly do: 'wait'; readonly ms: number }
  /** Say nothing until the client, or Node, gives up. */
  | { readonly do: 'stall' }
  | {
      readonly do: 'respond';
      readonly status: number;
      readonly contentType: string;
      readonly headers?: Readonly<Record<string, string>>;
      readonly body: string;
    }
  /** Send the headers of a 200, whose body follows as the client reads. */
  | { readonly do: 'open'; readonly contentType: string }
  | { readonly do: 'send'; readonly bytes: Uint8Array | string }
  | { readonly do: 'close' }
  | { readonly do: 'reset' }
  | { readonly do: 'custom-reply'; readonly kind: string };

/** What to do in a wrapped function. `tool` is the name, as the model has it, whose stand-in applies. */
export type SiteDirective =
  | { readonly do: 'never-answer' }
  /** It is no run of a tool, so call it as it is. */
  | { readonly do: 'pass'; readonly tool?: string }
  | {
      readonly do: 'play';
      readonly tool?: string;
      /** What reports call this run. */
      readonly name: string;
      readonly faulted: boolean;
      readonly play: ToolPlay & { readonly delayMs: number };
    };

export type IdleDirective =
  /** Move to the next timer and fire it. First, with `strideFromMs`, double the time that has passed since then. */
  { readonly do: 'fire'; readonly strideFromMs?: number } | { readonly do: 'finish' };

/** These may come beside the answer to any event. */
export type RunDirective =
  | { readonly do: 'schedule'; readonly act: CallerAct; readonly afterMs: number }
  /** With `leave`, stop reading the run's stream at its next item. With `crash`, never answer the run again. */
  | { readonly do: CallerAct }
  /** Move time on, and with it each timer that was set after `sinceMs`. */
  | { readonly do: 'skip-time'; readonly ms: number; readonly sinceMs: number }
  /** A loop can catch any error, so it is stopped by never being answered again. */
  | { readonly do: 'abandon' };

/** What the caller says to one call that waits for approval. */
export interface ApprovalDecision {
  /** The call's id, as the provider gave it. */
  readonly id: string;
  readonly tool: string;
  readonly args: unknown;
  readonly approved: boolean;
}

export type NextDirective =
  { readonly do: 'end' | 'resume' } | { readonly do: 'approve'; readonly decisions: readonly ApprovalDecision[] };

export interface PromptDirective {
  readonly do: 'ask';
  readonly prompt: string;
}

export interface OwnerDirective {
  readonly do: 'count-for';
  readonly conversation: number;
}

export type Answer =
  RequestDirective | SiteDirective | IdleDirective | NextDirective | PromptDirective | OwnerDirective;

export interface Directives<A extends Answer | undefined = Answer | undefined> {
  readonly answer: A;
  readonly also: readonly RunDirective[];
}

interface Answers {
  start: PromptDirective;
  whose: OwnerDirective;
  request: RequestDirective;
  poll: RequestDirective;
  ready: RequestDirective;
  site: SiteDirective;
  idle: IdleDirective;
  over: NextDirective;
}

export type AnswerTo<Event extends HostEvent> = Event['type'] extends keyof Answers
  ? Answers[Event['type']]
  : undefined;

/** What the probe may have a host do differently in one run, to see what changes. */
export type Experiment =
  /** The second run of a site for one call gives what the first did. */
  | { readonly name: 'repeat-results' }
  /** A timer that a tool sets, and that would outlast it, fires at once. */
  | { readonly name: 'fire-timers'; readonly toolTakesMs: number }
  /** A function that has a stand-in is called as well. */
  | { readonly name: 'real-bodies' };

/** What the probe needs to know and a history does not hold. */
export interface Observations {
  /** Per tool run, what the timers that it set did. `raced` says that it called `Promise.race`. */
  readonly timers: {
    readonly id: number;
    outlastsRun?: boolean;
    raced?: boolean;
    settles?: boolean;
    aborts?: boolean;
  }[];
  /** The stand-ins that ran for a function that is not `async`. */
  readonly standIns: { readonly site: string; readonly returnsPromise?: boolean }[];
  /** What model requests said of their client library, in `x-goog-api-client`. */
  readonly clients: string[];
  /** What an emitter emitted, each with the id of the latest request or tool run. */
  readonly events: { readonly name: string; readonly atId: number }[];
}

/** What `answer` is told about the request that it answers. */
export interface AnswerRequest {
  /** A router, guardrail, title or sub-agent, as opposed to the loop's own turn. */
  readonly side: boolean;
  readonly tools: string[];
  /** The request's JSON, as sent to the provider. */
  readonly body: Loose;
}

/** The two things that the simulator asks of the loop file. Undefined leaves what it would have written. */
export interface LoopFileValues {
  answer(request: AnswerRequest): unknown;
  args(tool: string, generated: () => Loose): unknown;
}

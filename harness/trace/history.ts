import type { Loose } from '../json.js';
import type { Fault } from '../scenario/faults/index.js';
import type { ReplyFault } from '../scenario/faults/reply-faults.js';
import type { RequestFault } from '../scenario/faults/request-faults.js';
import type { Finish } from '../scenario/faults/spec.js';
import type { ToolFault } from '../scenario/faults/tool-faults.js';
import type { Style } from '../scenario/scenario.js';
import type {
  BlockedEffect,
  Escape,
  Leftover,
  Refusal,
  ResultEntry,
  Returned,
  SiteKind,
  Thrown,
  ValueSummary,
} from './trace.js';

// A history says what happened and nothing of what it means. An `id` is the host's name for one request, one entry
// into a wrapped function, or one error.

export interface RequestSent {
  readonly type: 'request';
  readonly id: number;
  /** The wrapped function inside which it was sent. */
  readonly inside?: number;
  readonly wire: string;
  readonly host: string;
  readonly model: string;
  readonly streamed: boolean;
  readonly toolNames: readonly string[];
  readonly forbidsTools?: boolean;
  readonly historyLength: number;
  /** The system text and the first message, by which a retry is told from another request. */
  readonly opening: unknown;
  readonly results: readonly ResultEntry[];
  readonly body: string;
  readonly refusal?: Refusal;
}

export interface CallSent {
  readonly id: string;
  readonly tool: string;
  readonly argsText: string;
  readonly token?: string;
  readonly fault?: Fault;
  /** The token limit ended the arguments early. */
  readonly cut?: boolean;
  readonly edgy?: boolean;
  readonly forced?: boolean;
  /** The position, among all the conversation's calls, of the one that it repeats. */
  readonly repeats?: number;
  /** Its spoilt arguments stand for none, and its tool requires none. */
  readonly needsNoArgs?: boolean;
  /** Given where the arguments were spoilt. */
  readonly schema?: Loose;
}

/** The provider began a reply. None of it has reached the loop yet. */
export interface ReplyBegun {
  readonly type: 'reply';
  readonly id: number;
  readonly calls: readonly CallSent[];
  readonly finish: Finish;
  /** The token in its text. */
  readonly token?: string;
  readonly fault?: ReplyFault;
  readonly styles: readonly Style[];
}

/** A part of a reply reached the loop. */
export interface Delivery {
  readonly type: 'delivery';
  readonly id: number;
  readonly text: string;
  /** Calls before this index have begun. */
  readonly begun: number;
  /** Calls before this index have all their arguments. */
  readonly whole: number;
  readonly finishes: boolean;
}

export interface RequestEnded {
  readonly type: 'request-end';
  readonly id: number;
  readonly ending: 'replied' | 'failed' | 'abandoned';
  readonly status?: number;
  readonly response?: string;
}

/** The loop entered a wrapped function, or called a route or an MCP tool. */
export interface SiteEntered {
  readonly type: 'site';
  readonly id: number;
  readonly inside?: number;
  readonly site: string;
  readonly siteKind: SiteKind;
  /** Each argument as JSON; '' for one that cannot be the model's, such as a signal. */
  readonly args: readonly string[];
  /** It was handed several calls at once. */
  readonly batch?: boolean;
}

export interface ToolEnded {
  readonly type: 'tool-end';
  readonly id: number;
  readonly ending: 'returned' | 'failed';
  readonly value: ValueSummary;
  /** It returned a plain value instead of a promise. */
  readonly synchronous?: boolean;
}

export interface ErrorEscaped extends Pick<Escape, 'id' | 'route' | 'name' | 'message'> {
  readonly type: 'escape';
  /** The tool run whose injected error it is, or has among its causes. */
  readonly injectedIn?: number;
  /** The language threw it in the user's own code, as for reading a property of undefined. */
  readonly isSlip?: boolean;
}

export interface RunSettled {
  readonly type: 'settled';
  readonly returned: Returned;
  /** An emitter's event may or may not be its last. This one stands unless another follows. */
  readonly provisional?: boolean;
}

export interface EffectBlocked {
  readonly type: 'blocked';
  readonly inside?: number;
  readonly effect: BlockedEffect;
}

export interface Started {
  readonly type: 'start';
  readonly followUp?: boolean;
  /** The random numbers, or the time of day, are not those of the probe. */
  readonly drawnSeed?: boolean;
  readonly drawnTime?: boolean;
  /** The token in the prompt. */
  readonly token?: string;
  /** It overlaps in time with every other conversation that says so. */
  readonly overlaps?: boolean;
  /** How long after the first of those it began. */
  readonly afterMs?: number;
  /** The overlapping conversation that it plays again, by itself. */
  readonly aloneAs?: number;
}

/** What the caller says to a call that waits for approval. `call` is its position among the conversation's calls. */
export interface Decision {
  readonly call: number;
  readonly approved: boolean;
}

export type Happening =
  | Started
  | RequestSent
  | { readonly type: 'request-fault'; readonly id: number; readonly fault: RequestFault }
  /** The provider took the request as a job, which the loop must poll. */
  | { readonly type: 'queued'; readonly id: number }
  | ReplyBegun
  | Delivery
  | RequestEnded
  | SiteEntered
  | { readonly type: 'tool-fault'; readonly id: number; readonly fault: ToolFault; readonly works: boolean }
  | { readonly type: 'idempotency-key'; readonly id: number; readonly key: string }
  | ToolEnded
  | ErrorEscaped
  | EffectBlocked
  | { readonly type: 'abort' | 'leave' | 'crash' }
  /** The caller goes on with a run: after a crash, or, with decisions, after a pause. */
  | { readonly type: 'continued'; readonly decisions?: readonly Decision[] }
  | { readonly type: 'left-running'; readonly leftovers: readonly Leftover[] }
  | ({ readonly type: 'thrown' } & Omit<Thrown, 'at'>)
  | { readonly type: 'time-skipped'; readonly skippedMs: number }
  /** The moment for a part of the scenario came, and it could not be played. */
  | { readonly type: 'undeliverable'; readonly what: string }
  | RunSettled
  | { readonly type: 'stopped'; readonly how: 'threw' | 'hung' | 'runaway' };

export interface HistoryEntry {
  /** Each message to the loop is a conversation of its own here, so that several could overlap. */
  readonly conversation: number;
  /** Virtual time since that conversation began. */
  readonly atMs: number;
  readonly what: Happening;
}

/** Everything that happened in one scenario, in order. It is only ever added to, and is plain JSON. */
export type History = readonly HistoryEntry[];

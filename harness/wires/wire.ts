import type { Loose } from '../json.js';
import type { Style } from '../scenario/scenario.js';
import type { Quirk } from '../scenario/faults/quirks.js';
import type { ProviderError } from '../scenario/faults/request-faults.js';
import type { Feature, Finish } from '../scenario/faults/spec.js';
import type { Refusal, ResultEntry } from '../trace/trace.js';

export interface ToolSpec {
  readonly name: string;
  readonly schema: unknown;
  /** The provider makes finished calls fit the schema. */
  readonly strict?: boolean;
  /** It also makes them have a declared name. */
  readonly keepsName?: boolean;
  /** The arguments of every call, as JSON with the placeholder token. A tool that runs commands gets no random ones. */
  readonly template?: string;
  /** How its calls are written, where that is not as a function's. */
  readonly form?: 'text' | 'shell' | 'apply_patch';
  /** Responses groups tools under a namespace, which their calls repeat. */
  readonly namespace?: string;
}

export interface ToolChoice {
  readonly mode: 'auto' | 'none' | 'required';
  readonly names?: readonly string[];
}

/** Where a request went. */
export interface Address {
  readonly path: string;
  readonly host?: string;
  readonly query?: string;
  /** Only those that its wire asks for. */
  readonly headers?: Readonly<Record<string, string>>;
}

/** A model request, with everything particular to its provider read out of it. */
export interface ModelRequest {
  readonly model: string;
  readonly stream: boolean;
  readonly tools: readonly ToolSpec[];
  readonly choice: ToolChoice;
  readonly parallel: boolean;
  /** The schema that the answer must fit; `{}` for any JSON object. */
  readonly format?: unknown;
  readonly results: readonly ResultEntry[];
  readonly historyLength: number;
  /** The system text and the first message, by which a side request's retry is recognised. */
  readonly opening: unknown;
  readonly refusal?: Refusal;
  /** The tokens of the history that the provider holds, and that the request does not send again. */
  readonly heldTokens?: number;
  readonly address: Address;
  readonly body: Loose;
}

export interface ReplyCall {
  readonly id: string;
  readonly name: string;
  readonly argsText: string;
  /** The token limit ended the arguments early. */
  readonly cut?: boolean;
}

export interface ModelReply {
  /** Unique, and safe inside any provider's ids. */
  readonly id: string;
  readonly text?: string;
  readonly calls: readonly ReplyCall[];
  readonly finish: Finish;
  readonly quirk?: Quirk;
  /** Its finish reason says that it has calls, although it has none. */
  readonly claimsCalls?: boolean;
  /** Picks among the forms that a provider has for a reply with nothing in it. */
  readonly variant: number;
  readonly styles: readonly Style[];
  /** In tokens. */
  readonly usage: { readonly input: number; readonly output: number };
}

/** One event of a stream, with what the loop knows once it has arrived. */
export interface StreamEvent {
  readonly wire: string;
  readonly text?: string;
  /** Calls before this index have begun. */
  readonly begun?: number;
  /** Calls before this index have all their arguments. */
  readonly whole?: number;
  readonly finishes?: boolean;
}

export interface HttpReply {
  readonly status: number;
  readonly headers?: Readonly<Record<string, string>>;
  readonly body: unknown;
}

export interface FailureDetail {
  readonly message: string;
  readonly retryAfterMs?: number;
}

/** How the events of a stream lie on the connection. */
export interface Framing {
  readonly contentType: string;
  /** Each character of an event stands for one byte. */
  readonly isBinary?: boolean;
  /** The first part of an event. */
  half(event: string): string;
  /** An event that arrives whole, and cannot be read. */
  garbled(event: string): string;
}

/** For an API that can answer at once with a job, which the client then polls. */
export interface Jobs {
  startsOne(request: ModelRequest): boolean;
  /** The reply that this path asks after. */
  askedAfter(path: string): { readonly replyId: string; readonly cancels: boolean } | undefined;
  unfinished(replyId: string, status: 'queued' | 'in_progress' | 'cancelled', request: ModelRequest): unknown;
}

/** One provider API. It reads requests and writes replies, and knows nothing of scenarios. */
export interface Wire {
  readonly name: string;
  /** The request headers that `read` needs. */
  readonly headers?: readonly string[];
  /** `body` is absent when only the address is known yet. */
  matches(address: Address, body?: Loose): boolean;
  read(address: Address, body: Loose): ModelRequest;
  /** Of the things that only some providers send, those that this request can get. */
  sends(request: ModelRequest): readonly Feature[];
  callId(serial: string, request: ModelRequest): string;
  whole(reply: ModelReply, request: ModelRequest): unknown;
  events(reply: ModelReply, request: ModelRequest): StreamEvent[];
  /** Absent, server-sent events. */
  framing?(request: ModelRequest): Framing;
  failure(kind: ProviderError, detail: FailureDetail, request: ModelRequest): HttpReply;
  errorEvent(variant: number, reply: ModelReply, request: ModelRequest): string;
  /** Keeps what a later request may refer to instead of sending it again. */
  remember?(reply: ModelReply, request: ModelRequest, complete: boolean): void;
  readonly jobs?: Jobs;
}

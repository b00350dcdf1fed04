import { isObject, objectOf, objectsIn, parseJson, stringOf, type Loose } from '../json.js';
import type { ProviderError } from '../scenario/faults/request-faults.js';
import type { Refusal } from '../trace/trace.js';
import type { ModelReply, ReplyCall, StreamEvent } from './wire.js';

export const THOUGHT = 'Weighing what to do next.';
export const CREATED = 1_798_761_600;
export const KEEP_ALIVE: StreamEvent = { wire: ': keep-alive\n\n' };
export const DONE: StreamEvent = { wire: 'data: [DONE]\n\n' };

/** Server-held replies that a wire keeps. */
export const HELD_REPLIES = 2000;

export function data(payload: unknown): string {
  return `data: ${JSON.stringify(payload)}\n\n`;
}

export function named(name: string, payload: unknown): string {
  return `event: ${name}\n${data(payload)}`;
}

/** Text in the two pieces that a stream carries it in. `{}` stays whole: no part of it could mislead. */
export function halves(text: string): string[] {
  if (text.length <= 2) return [text];
  const half = text.length >> 1;
  const middle = /[\uDC00-\uDFFF]/.test(text.charAt(half)) ? half + 1 : half;
  return [text.slice(0, middle), text.slice(middle)];
}

export function textEvents(reply: ModelReply, write: (piece: string) => string): StreamEvent[] {
  const pieces = halves(reply.text ?? '');
  if (reply.styles.includes('empty-deltas')) pieces.splice(1, 0, '');
  return pieces.map((piece) => ({ wire: write(piece), text: piece }));
}

/** The events that carry one call's arguments, after the one that opens it. */
export function argumentEvents(reply: ModelReply, index: number, write: (piece: string) => string): StreamEvent[] {
  const { argsText, cut } = reply.calls[index] as ReplyCall;
  const events = halves(argsText).map((piece, at, pieces): StreamEvent => ({
    wire: write(piece),
    whole: at === pieces.length - 1 && !cut ? index + 1 : undefined,
  }));
  if (reply.styles.includes('empty-deltas')) events.push({ wire: write('') });
  return events;
}

/** For providers that send arguments as an object. */
export function argsObject({ argsText }: ReplyCall): Loose {
  return objectOf(parseJson(argsText));
}

/** The input of a free-text tool, whose arguments are one JSON string or a first part of it. */
export function freeText({ argsText }: ReplyCall): string {
  const parsed = parseJson(argsText);
  return typeof parsed === 'string' ? parsed : argsText.replace(/^"/, '');
}

/** Whether a content field is a string, or a list of parts that each say what they are. */
export function isContent(content: unknown): boolean {
  return (
    typeof content === 'string' || (Array.isArray(content) && content.every((part) => typeof part?.type === 'string'))
  );
}

/** The system text and the first user message of a history whose messages have roles. */
export function openingOf(messages: readonly unknown[]): unknown[] {
  return messages.slice(0, messages.findIndex((message) => objectOf(message).role === 'user') + 1);
}

export function totalTokens({ usage }: Pick<ModelReply, 'usage'>): number {
  return usage.input + usage.output;
}

/** The text of a content field that is a string or a list of parts. */
export function contentText(content: unknown): unknown {
  const parts = objectsIn(content);
  if (!Array.isArray(content) || parts.some((part) => typeof part.text !== 'string')) return content;
  return parts.map((part) => part.text).join('');
}

export const USUAL_STATUSES: Readonly<Record<ProviderError, number>> = {
  'rate-limit': 429,
  quota: 429,
  'server-error': 500,
  overloaded: 503,
  auth: 401,
  'context-overflow': 400,
  refused: 400,
};

export function retryAfterHeader(retryAfterMs: number | undefined): Record<string, string> {
  return retryAfterMs === undefined ? {} : { 'retry-after': `${Math.ceil(retryAfterMs / 1000)}` };
}

export function unanswered(id: unknown, name: unknown): Refusal {
  const [callId, callName] = [stringOf(id), stringOf(name)];
  return { rule: 'unanswered-call', message: `the call to ${callName} has no result`, callId, callName };
}

export function orphan(label: unknown): Refusal {
  return { rule: 'orphan-result', message: `the result for "${stringOf(label)}" follows no such call` };
}

export function duplicate(id: unknown): Refusal {
  return { rule: stringOf(id) ? 'duplicate-id' : 'empty-id', message: `the id "${stringOf(id)}" is used twice` };
}

export function malformed(message: string): Refusal {
  return { rule: 'malformed-message', message };
}

export function endsWithModel(message: string): Refusal {
  return { rule: 'ends-with-model', message };
}

export function forgedSignature(): Refusal {
  return { rule: 'forged-signature', message: 'a signature is not one that the provider issued' };
}

export function unknownReference(id: unknown, status?: number): Refusal {
  return { rule: 'unknown-reference', message: `"${stringOf(id)}" refers to nothing that the provider holds`, status };
}

/** Calls that await their results while a history is read. It keeps the first refusal. */
export class Pairing {
  refusal?: Refusal;
  readonly open: Map<string, { readonly name: string; readonly args?: unknown }>;
  readonly results: { id: string; name?: string; callArgs?: unknown; value: unknown }[] = [];
  readonly #answered = new Set<string>();

  constructor(held: Pairing['open'] = new Map()) {
    this.open = new Map(held);
  }

  refuse(refusal: Refusal): void {
    // One that a gateway may waive must not hide one that it would not.
    if (!this.refusal || (this.refusal.firstPartyOnly && !refusal.firstPartyOnly)) this.refusal = refusal;
  }

  call(id: unknown, name: unknown, args: unknown): void {
    if (this.open.has(stringOf(id))) this.refuse(duplicate(id));
    this.open.set(stringOf(id), { name: stringOf(name), args });
  }

  result(rawId: unknown, value: unknown): void {
    const id = stringOf(rawId);
    const call = this.open.get(id);
    if (typeof rawId !== 'string') this.refuse(malformed('a tool result has no call id'));
    else if (!call) this.refuse(this.#answered.has(id) ? duplicate(id) : orphan(id));
    this.open.delete(id);
    this.#answered.add(id);
    this.results.push({ id, name: call?.name, callArgs: call?.args, value });
  }

  /** Every call so far must have its result by now. */
  close(): void {
    if (this.open.size === 0) return;
    for (const [id, { name }] of this.open) this.refuse(unanswered(id, name));
    this.open.clear();
  }
}

export function openCalls({ calls }: ModelReply): Pairing['open'] {
  return new Map(calls.map(({ id, name, argsText }) => [id, { name, args: argsText }]));
}

/** Whether OpenAI's strict mode accepts the schema: every object closed, every property required. */
export function allowsStrict(schema: unknown, depth = 0): boolean {
  if (!isObject(schema) || depth > 20) return depth <= 20;
  const properties = objectOf(schema.properties);
  if (schema.type === 'object') {
    if (schema.additionalProperties !== false) return false;
    if (Object.keys(properties).length > (schema.required?.length ?? 0)) return false;
  }
  return [...Object.values(properties), schema.items, ...objectsIn(schema.anyOf)].every((child) =>
    allowsStrict(child, depth + 1),
  );
}

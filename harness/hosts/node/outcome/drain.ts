import { EventEmitter } from 'node:events';
import { createParser } from 'eventsource-parser';
import { isObject, objectsIn, parseJson, stringOf, type Loose } from '../../../json.js';
import { patch } from '../real.js';

const LAST_EVENTS =
  /^(?:done|end|ended|finish|finished|complete|completed|close|final|result|answer|error|failed|abort|aborted|cancell?ed)$/i;
const ERROR_EVENTS = /^(?:run[._-]?)?(?:error|failed|failure)$/i;
const TEXT_KEYS = [
  'finalOutput',
  'output_text',
  'text',
  'delta',
  'textDelta',
  'answer',
  'reply',
  'output',
  'content',
  'message',
  'response',
  'result',
  'data',
  'value',
  'messages',
  'choices',
  'parts',
];

/** What `run` returned, read to its end. */
export interface Drained {
  /** What the loop file's `outcome` is given: streams and emitters become arrays. */
  readonly value: unknown;
  /** The text in it, where some could be found. */
  readonly text?: string;
  /** It came in pieces, so it may hold text from every step. */
  readonly streamed: boolean;
  /** It says by itself that the run failed: an HTTP status, an error event, an `error` field. */
  readonly failed: boolean;
  /** There is more to it than text, so the loop may say there how the run ended. */
  readonly structured: boolean;
}

/** The text in a framework's result, a message or an event. */
function textIn(value: unknown, depth = 0): string | undefined {
  if (typeof value === 'string') return value;
  if (depth > 4) return undefined;
  if (Array.isArray(value)) {
    const parts = value.map((part) => textIn(part, depth + 1)).filter((part) => part !== undefined);
    return parts.length > 0 ? parts.join('') : undefined;
  }
  if (!isObject(value) || /reasoning|thinking|tool/.test(stringOf(value.type))) return undefined;
  for (const key of TEXT_KEYS) {
    const text = textIn(key === 'messages' ? objectsIn(value.messages).at(-1) : value[key], depth + 1);
    if (text !== undefined) return text;
  }
  return undefined;
}

function saysFailed(item: unknown): boolean {
  if (!isObject(item)) return false;
  return (
    ERROR_EVENTS.test(stringOf(item.type ?? item.event)) ||
    Boolean(item.error && item.type === undefined) ||
    item.ok === false ||
    item.success === false
  );
}

function fromItems(value: unknown, items: unknown[]): Drained {
  return {
    value,
    text: textIn(items) ?? '',
    streamed: true,
    failed: items.some(saysFailed),
    structured: items.some(isObject),
  };
}

/** Reads a body as server-sent events, lines of JSON, one JSON value or plain text. */
function fromBody(value: unknown, body: string): Drained {
  const items: unknown[] = [];
  createParser({
    onEvent: ({ event, data }) => {
      const parsed = parseJson(data);
      if (data !== '[DONE]')
        items.push(
          event ? { type: event, data: parsed ?? data } : typeof parsed === 'number' ? data : (parsed ?? data),
        );
    },
  }).feed(body);
  if (items.length > 0) return fromItems(value, items);
  const whole = parseJson(body);
  if (isObject(whole)) return { ...fromValue(whole), value };
  const lines = body.trim().split('\n').map(parseJson);
  return fromItems(value, lines.every(isObject) ? lines : [body]);
}

function fromValue(value: unknown): Drained {
  return {
    value,
    text: textIn(value),
    streamed: false,
    failed: saysFailed(value) || value instanceof Error,
    structured: typeof value !== 'string',
  };
}

async function fromStream(stream: AsyncIterable<unknown>, keep: unknown): Promise<Drained> {
  const items: unknown[] = [];
  const iterator = stream[Symbol.asyncIterator]();
  let step = await iterator.next();
  for (; !step.done; step = await iterator.next()) items.push(step.value);
  // A generator's return value is its last word.
  if (step.value !== undefined) items.push(step.value);
  const value = keep ?? items;
  return items[0] instanceof Uint8Array
    ? fromBody(value, Buffer.concat(items as Uint8Array[]).toString())
    : fromItems(value, items);
}

function fromEmitter(emitter: EventEmitter): Promise<Drained> {
  const events: Loose[] = [];
  return new Promise((resolve) => {
    emitter.on('error', () => {});
    patch(emitter, 'emit', (emit) => (type, data, ...rest) => {
      events.push({ type, data });
      if (LAST_EVENTS.test(String(type))) resolve(fromItems([...events], events));
      return emit.call(emitter, type, data, ...rest);
    });
  });
}

const isStream = (value: unknown): value is AsyncIterable<unknown> =>
  typeof (value as Loose | undefined)?.[Symbol.asyncIterator as never] === 'function';

/** A run has not settled until what it returned has been read to its end. */
export function drain(value: unknown): Drained | Promise<Drained> {
  if (typeof value !== 'object' || value === null) return fromValue(value);
  if (value instanceof Response) {
    return value.text().then((body) => {
      const read = fromBody(new Response(body || null, value), body);
      return { ...read, failed: read.failed || !value.ok };
    });
  }
  // A framework's result keeps its own fields, such as `finalOutput`; a bare stream has none left.
  if (isStream(value))
    return fromStream(value, 'finalOutput' in value || 'finalMessage' in value || 'done' in value ? value : undefined);
  if (value instanceof EventEmitter) return fromEmitter(value);
  const inner = ['fullStream', 'textStream'].find((key) => key in value);
  return inner ? fromStream(Reflect.get(value, inner), value) : fromValue(value);
}

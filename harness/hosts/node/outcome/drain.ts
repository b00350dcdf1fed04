import { createParser } from 'eventsource-parser';
import { isObject, parseJson, type Loose } from '../../../json.js';

/** What `run` returned, read to its end. */
export interface Drained {
  /** What the loop file's `outcome` is given: streams and emitters become arrays. */
  readonly value: unknown;
  /** The pieces of a stream. Absent, `whole` has what came at once. */
  readonly items?: readonly unknown[];
  readonly whole?: unknown;
  /** It is a Response with a status of 400 or more. */
  readonly isHttpError?: boolean;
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
  if (items.length > 0) return { value, items };
  const whole = parseJson(body);
  if (isObject(whole)) return { value, whole };
  const lines = body.trim().split('\n').map(parseJson);
  return { value, items: lines.every(isObject) ? lines : [body] };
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
    : { value, items };
}

export const isStream = (value: unknown): value is AsyncIterable<unknown> =>
  typeof (value as Loose | undefined)?.[Symbol.asyncIterator as never] === 'function';

/** A run has not settled until what it returned has been read to its end. */
export function drain(value: unknown): Drained | Promise<Drained> {
  if (typeof value !== 'object' || value === null) return { value, whole: value };
  if (value instanceof Response)
    return value
      .text()
      .then((body) => ({ ...fromBody(new Response(body || null, value), body), isHttpError: !value.ok }));
  // A framework's result keeps its own fields, such as `finalOutput`; a bare stream has none left.
  if (isStream(value))
    return fromStream(value, 'finalOutput' in value || 'finalMessage' in value || 'done' in value ? value : undefined);
  const inner = ['fullStream', 'textStream'].find((key) => key in value);
  return inner ? fromStream(Reflect.get(value, inner), value) : { value, whole: value };
}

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

/** Asked at each item of a stream. Once it says yes, the rest is not read. */
export type Leaves = () => boolean;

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

/** Stops as `break` does. A web stream that has been split settles its `cancel` only with the other branch, so that is not awaited. */
async function leave(stream: AsyncIterable<unknown>, iterator: AsyncIterator<unknown>): Promise<void> {
  const leaving = Promise.resolve(iterator.return?.()).catch(() => {});
  if (!(stream instanceof ReadableStream)) await leaving;
}

async function itemsOf(stream: AsyncIterable<unknown>, leaves: Leaves): Promise<unknown[]> {
  const items: unknown[] = [];
  const iterator = stream[Symbol.asyncIterator]();
  let step = await iterator.next();
  for (; !step.done; step = await iterator.next()) {
    items.push(step.value);
    if (leaves()) return leave(stream, iterator).then(() => items);
  }
  // A generator's return value is its last word.
  return step.value === undefined ? items : [...items, step.value];
}

const textOf = (chunks: unknown[]): string => new TextDecoder().decode(Buffer.concat(chunks as Uint8Array[]));

async function fromStream(stream: AsyncIterable<unknown>, keep: unknown, leaves: Leaves): Promise<Drained> {
  const items = await itemsOf(stream, leaves);
  const value = keep ?? items;
  return items[0] instanceof Uint8Array ? fromBody(value, textOf(items)) : { value, items };
}

async function fromResponse(response: Response, leaves: Leaves): Promise<Drained> {
  const body = response.body ? textOf(await itemsOf(response.body, leaves)) : '';
  return { ...fromBody(new Response(body || null, response), body), isHttpError: !response.ok };
}

export const isStream = (value: unknown): value is AsyncIterable<unknown> =>
  typeof (value as Loose | undefined)?.[Symbol.asyncIterator as never] === 'function';

/** A run has not settled until what it returned has been read to its end. */
export function drain(value: unknown, leaves: Leaves): Drained | Promise<Drained> {
  if (typeof value !== 'object' || value === null) return { value, whole: value };
  if (value instanceof Response) return fromResponse(value, leaves);
  // A framework's result keeps its own fields, such as `finalOutput`; a bare stream has none left.
  if (isStream(value))
    return fromStream(
      value,
      'finalOutput' in value || 'finalMessage' in value || 'done' in value ? value : undefined,
      leaves,
    );
  const inner = ['fullStream', 'textStream'].find((key) => key in value);
  return inner ? fromStream(Reflect.get(value, inner), value, leaves) : { value, whole: value };
}

import { inspect } from 'node:util';
import { isObject, leavesOf, stringOf } from '../../json.js';
import { possibleTokensIn } from '../../scenario/token.js';
import { clip } from '../../secrets/mask.js';
import type { ValueSummary } from '../../trace/trace.js';

const PREVIEW_LENGTH = 200;
/** Characters that survive JSON, XML and Markdown escaping unchanged. */
const PLAIN_RUN = /[a-z\d][a-z\d ,:]{2,58}[a-z\d]/gi;

export function preview(value: unknown): string {
  if (value instanceof Error) return clip(`${value.name}: ${value.message}`, PREVIEW_LENGTH);
  if (typeof value === 'string') return JSON.stringify(clip(value, PREVIEW_LENGTH));
  return clip(inspect(value, { breakLength: Infinity, compact: true, depth: 3, maxArrayLength: 5 }), PREVIEW_LENGTH);
}

const ERROR_EVENTS = /^(?:run[._-]?)?(?:error|failed|failure)$/i;

/** Whether a value says that something failed, in one of the ways that everyone does. */
export function saysFailed(value: unknown): boolean {
  if (!isObject(value)) return false;
  return (
    value instanceof Error ||
    ERROR_EVENTS.test(stringOf(value.type ?? value.event)) ||
    Boolean(value.error && value.type === undefined) ||
    value.ok === false ||
    value.success === false
  );
}

function markAmong(leaves: ReturnType<typeof leavesOf>): string | undefined {
  let longest: string | undefined;
  for (const leaf of leaves) {
    const pieces = typeof leaf === 'number' ? [`${leaf}`] : `${leaf}`.slice(0, PREVIEW_LENGTH).match(PLAIN_RUN);
    for (const piece of pieces ?? []) {
      if (possibleTokensIn(piece).length > 0) return piece;
      if (piece.length > (longest?.length ?? 0)) longest = piece;
    }
  }
  return longest;
}

/** Reads the leaves at once, since the loop may change the value later; the rest is worked out if asked for. */
export class LazySummary implements ValueSummary {
  readonly #value: unknown;
  readonly #leaves: ReturnType<typeof leavesOf>;
  #mark?: string;

  constructor(value: unknown) {
    this.#value = value;
    this.#leaves = leavesOf(value);
  }

  get preview(): string {
    return preview(this.#value);
  }

  get informative(): boolean {
    return this.#leaves.length > 0;
  }

  get content(): string {
    return this.#leaves.join('\n');
  }

  get mark(): string | undefined {
    return (this.#mark ??= markAmong(this.#leaves));
  }

  get saysFailed(): boolean {
    const value = this.#value;
    return value === null || (typeof value === 'string' ? /^\W*error\b/i.test(value) : saysFailed(value));
  }

  toJSON(): ValueSummary {
    const { informative, mark, content } = this;
    return { preview: this.preview, informative, mark, content, saysFailed: this.saysFailed };
  }
}

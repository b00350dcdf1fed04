import { inspect } from 'node:util';
import { hasToken } from '../../scenario/token.js';
import { clip } from '../../secrets/mask.js';
import type { ValueSummary } from '../../trace/trace.js';

const MAX_NODES = 200;
const PREVIEW_LENGTH = 200;
/** Characters that survive JSON, XML and Markdown escaping unchanged. */
const PLAIN_RUN = /[a-z\d][a-z\d ,:]{2,58}[a-z\d]/gi;

/** The text, numbers and booleans inside a value, as far as a bounded walk finds them. */
export function leavesOf(value: unknown): (string | number | boolean)[] {
  const leaves: (string | number | boolean)[] = [];
  const queue = [value];
  for (const node of queue) {
    if (typeof node === 'string') {
      if (node.trim() !== '') leaves.push(node);
    } else if (typeof node === 'number' || typeof node === 'boolean') leaves.push(node);
    else if (node instanceof Error) queue.push(node.message);
    else if (typeof node === 'object' && node !== null && !ArrayBuffer.isView(node)) {
      const room = MAX_NODES - queue.length;
      if (room <= 0) continue;
      if (Array.isArray(node) || node instanceof Set || node instanceof Map) {
        queue.push(...(Array.isArray(node) ? node : [...node.values()]).slice(0, room));
        continue;
      }
      // Descriptors, because reading a getter would run the user's code.
      for (const key of Object.keys(node).slice(0, room)) queue.push(Object.getOwnPropertyDescriptor(node, key)?.value);
    }
  }
  return leaves;
}

export function preview(value: unknown): string {
  if (value instanceof Error) return clip(`${value.name}: ${value.message}`, PREVIEW_LENGTH);
  if (typeof value === 'string') return JSON.stringify(clip(value, PREVIEW_LENGTH));
  return clip(inspect(value, { breakLength: Infinity, compact: true, depth: 3, maxArrayLength: 5 }), PREVIEW_LENGTH);
}

function markAmong(leaves: ReturnType<typeof leavesOf>): string | undefined {
  let longest: string | undefined;
  for (const leaf of leaves) {
    const pieces = typeof leaf === 'number' ? [`${leaf}`] : `${leaf}`.slice(0, PREVIEW_LENGTH).match(PLAIN_RUN);
    for (const piece of pieces ?? []) {
      if (hasToken(piece)) return piece;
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
}

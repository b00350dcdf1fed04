/** JSON from a user's loop: any key may be absent or hold anything. */
// oxlint-disable-next-line no-explicit-any
export type Loose = Record<string, any>;

export function isObject(value: unknown): value is Loose {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

export function objectOf(value: unknown): Loose {
  return isObject(value) ? value : {};
}

export function arrayOf(value: unknown): unknown[] {
  return Array.isArray(value) ? value : [];
}

/** The objects in what ought to be a list of them. */
export function objectsIn(value: unknown): Loose[] {
  return arrayOf(value).filter(isObject);
}

/** A repeated field of Google's JSON, which takes one object for a list of one. */
export function repeated(value: unknown): Loose[] {
  return isObject(value) ? [value] : objectsIn(value);
}

export function stringOf(value: unknown): string {
  return typeof value === 'string' ? value : '';
}

export function parseJson(text: string): unknown {
  // Throwing is dear, and most text shows by its first word that it is no JSON.
  if (!/^\s*(?:[[{"]|(?:-?\d[\d.eE+-]*|true|false|null)\s*$)/.test(text)) return undefined;
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** Own keys only: a model may well call a tool named `constructor`. */
export function entry<T>(table: Readonly<Record<string, T>> | undefined, key: string): T | undefined {
  return table && Object.hasOwn(table, key) ? table[key] : undefined;
}

const MAX_NODES = 200;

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

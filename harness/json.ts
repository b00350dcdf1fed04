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
  // Throwing is dear, and most text shows by its first letter that it is no JSON.
  if (!/^\s*[[{"\dtfn-]/.test(text)) return undefined;
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

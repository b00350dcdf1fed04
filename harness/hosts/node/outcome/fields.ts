import type { Scalar } from '../../../trace/trace.js';

const MAX_FIELDS = 60;
const MAX_DEPTH = 3;
/** Longer than this, a list is data and no tuple such as `[ok, text]`. */
const LONGEST_TUPLE = 3;

export interface Fields {
  readonly fields: Record<string, Scalar>;
  /** Nothing was left out: no list's items, no class's getters. */
  readonly whole: boolean;
}

const isScalar = (value: unknown): value is Scalar =>
  value === null || typeof value === 'string' || typeof value === 'number' || typeof value === 'boolean';

/** The flags, numbers and strings in a value, by their paths. Of a list it says only whether that is empty. */
export function fieldsOf(root: unknown, rootPath = ''): Fields {
  const fields: Record<string, Scalar> = {};
  let [count, whole] = [0, true];
  const visit = (value: unknown, path: string, depth: number): void => {
    if (isScalar(value)) fields[path] = typeof value === 'number' && !Number.isFinite(value) ? null : value;
    if (typeof value !== 'object' || value === null) return;
    const isTuple = Array.isArray(value) && depth === 0 && value.length <= LONGEST_TUPLE;
    if (!isTuple && (Array.isArray(value) || value instanceof Error || depth >= MAX_DEPTH)) {
      fields[path] = !Array.isArray(value) || value.length > 0;
      whole &&= fields[path] === false;
      return;
    }
    whole &&= isTuple || Object.getPrototypeOf(value) === Object.prototype;
    for (const key of Object.keys(value)) {
      whole &&= ++count <= MAX_FIELDS;
      // A descriptor, because reading a getter would run the user's code.
      if (count <= MAX_FIELDS)
        visit(Object.getOwnPropertyDescriptor(value, key)?.value, path ? `${path}.${key}` : key, depth + 1);
    }
  };
  visit(root, rootPath, 0);
  return { fields, whole };
}

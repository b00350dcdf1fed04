// oxlint-disable-next-line no-restricted-imports -- only to load fast-check when it is first needed
import { createRequire } from 'node:module';
import type * as FastCheck from 'fast-check';
import { arrayOf, objectOf, stringOf, type Loose } from '../json.js';
import { NoVerdictError } from '../no-verdict.js';
import { flattenSchema, mergeSchemas } from './schema.js';
import { PLACEHOLDER_TOKEN } from './token.js';

/** Below this depth only what the schema requires is generated, which ends recursive schemas. */
const FULL_DEPTH = 4;
const MAX_DEPTH = 100;
const MAX_VALUES = 100_000;
const LONGEST_EDGE = 2000;

const FORMATS: Readonly<Record<string, string>> = {
  'date-time': '2027-03-14T09:30:00Z',
  date: '2027-03-14',
  time: '09:30:00Z',
  duration: 'PT30M',
  email: `${PLACEHOLDER_TOKEN}@example.com`,
  hostname: `${PLACEHOLDER_TOKEN}.example.com`,
  uri: `https://example.com/${PLACEHOLDER_TOKEN}`,
  url: `https://example.com/${PLACEHOLDER_TOKEN}`,
  uuid: '3f2b8c1e-5d4a-4b6f-9a7c-0e1d2c3b4a59',
  ipv4: '192.0.2.1',
  ipv6: '2001:db8::1',
  timezone: 'Europe/Paris',
};

/** A real tool would reject free text in these fields, as a real model knows from their names. */
const FORMATS_BY_NAME: readonly [RegExp, string][] = [
  [/time_?zone|^tz$/i, 'timezone'],
  [/e_?mail(?:_?address)?$/i, 'email'],
  [/ur[li]$/i, 'uri'],
  [/(?:^|_)date$|Date$/, 'date'],
];

export interface ValueRecipe {
  /** Chooses among edge cases. Absent, values are plain. */
  readonly choose?: (count: number) => number;
  /** Varies plain numbers and enums, so that calls without any free text still differ. */
  readonly ordinal: number;
  /** Leaves out every optional field. */
  readonly requiredOnly?: boolean;
}

function matching(pattern: string, seed: number, fits: (text: string) => boolean): string | undefined {
  // Few schemas have patterns, so most workers never pay for loading fast-check.
  const fc = createRequire(import.meta.url)('fast-check') as typeof FastCheck;
  try {
    return fc.sample(fc.stringMatching(new RegExp(pattern)), { seed, numRuns: 30 }).find(fits);
  } catch {
    return undefined;
  }
}

/** Builds one value that fits `root`, with the placeholder token in its free text. */
export function valueFor(root: Loose, { choose, ordinal, requiredOnly }: ValueRecipe): unknown {
  let built = 0;
  const pick = <T>(plain: T, ...edges: T[]): T => (choose ? ([plain, ...edges][choose(edges.length + 1)] as T) : plain);

  function spend(count: number, depth = 0): void {
    built += count;
    if (built <= MAX_VALUES && depth <= MAX_DEPTH) return;
    throw new NoVerdictError(
      `A schema in a request requires more than ${MAX_VALUES} values or ${MAX_DEPTH} levels. Make its recursive or large parts optional.`,
    );
  }

  function text(schema: Loose, name: string): string {
    const min = schema.minLength || 0;
    const max = schema.maxLength ?? Infinity;
    spend(min / 100);
    const format =
      FORMATS[stringOf(schema.format)] ?? FORMATS[FORMATS_BY_NAME.find(([pattern]) => pattern.test(name))?.[1] ?? ''];
    if (typeof schema.pattern === 'string' && !(format && schema.format)) {
      const sample = matching(schema.pattern, ordinal, ({ length }) => length >= Math.max(min, 1) && length <= max);
      if (sample !== undefined) return sample;
    }
    if (typeof format === 'string' && format.length <= max) return format;
    const plain = `${name} ${PLACEHOLDER_TOKEN}`;
    const longest = plain.padStart(max <= LONGEST_EDGE ? max : 300, 'x');
    const chosen = pick(plain, '', `naïve "日本語" \\ 🦷\n ${PLACEHOLDER_TOKEN}`, longest);
    return Array.from(chosen)
      .slice(-max)
      .join('')
      .slice(0, max === 0 ? 0 : undefined)
      .padStart(min, 'x');
  }

  function number(schema: Loose, integer: boolean, nth: number): number {
    const step = schema.multipleOf > 0 ? schema.multipleOf : integer ? 1 : undefined;
    const bound = (key: string, absent: number): number => (typeof schema[key] === 'number' ? schema[key] : absent);
    const above = bound('exclusiveMinimum', -Infinity);
    const below = bound('exclusiveMaximum', Infinity);
    const span = Math.min(below, bound('maximum', Infinity)) - Math.max(above, bound('minimum', -Infinity));
    const margin = integer || step ? 1e-6 : Math.min(span / 4, 0.01);
    let min = Math.max(bound('minimum', -Infinity), above + margin);
    let max = Math.min(bound('maximum', Infinity), below - margin);
    if (step) [min, max] = [Math.ceil(min / step) * step, Math.floor(max / step) * step];
    // zod bounds every integer by the safe range; a tool that sized an array by that would die.
    const edges = [min, max].filter((edge) => Math.abs(edge) < 1e9);
    const wanted = pick(Math.max(min, step ?? 1) + nth * (step ?? 1), 0, step ? -step : -0.5, ...edges);
    return Math.min(max, Math.max(min, wanted));
  }

  function array(schema: Loose, name: string, depth: number): unknown[] {
    const tuple = arrayOf(schema.prefixItems ?? schema.items);
    if (tuple.length > 0) return tuple.map((item) => value(item, name, depth + 1));
    const min = schema.minItems || 0;
    const wanted = depth < FULL_DEPTH ? pick(1, 0, Math.min(schema.maxItems ?? 3, 20)) : 0;
    const length = Math.max(min, Math.min(wanted, schema.maxItems ?? Infinity));
    spend(length);
    return Array.from({ length }, (_, index) =>
      value(schema.items, index ? `${name}${index}` : name, depth + 1, index),
    );
  }

  function object(schema: Loose, depth: number): Loose {
    const required = arrayOf(schema.required).map(stringOf);
    const properties = objectOf(schema.properties);
    const names = new Set([...Object.keys(properties), ...required]);
    const kept = [...names].filter(
      (name) => required.includes(name) || (depth < FULL_DEPTH && !requiredOnly && pick(true, false)),
    );
    if (kept.length < schema.minProperties) kept.push('key');
    return Object.fromEntries(
      kept.map((name) => [name, value(properties[name] ?? schema.additionalProperties, name, depth + 1)]),
    );
  }

  function value(raw: unknown, name: string, depth: number, offset = 0): unknown {
    spend(1, depth);
    const { anyOf, oneOf, ...schema } = flattenSchema(raw, root);
    if ('const' in schema) return schema.const;
    const members = arrayOf(schema.enum);
    if (members.length > 0) return pick(members[(ordinal + offset) % members.length], ...members);
    const types = Array.isArray(schema.type) ? schema.type.map((type) => ({ type })) : [];
    const branches = arrayOf(anyOf ?? oneOf ?? types).map((branch) => flattenSchema(branch, root));
    if (branches.length > 0) {
      const ends = (branch: Loose): boolean => branch.type !== 'object' && !branch.properties;
      const preferred =
        branches.find(depth < FULL_DEPTH ? (branch) => branch.type !== 'null' : ends) ?? branches.at(-1);
      const branch = depth < FULL_DEPTH ? pick(preferred, ...branches) : preferred;
      return value(mergeSchemas(schema, objectOf(branch)), name, depth + 1, offset);
    }
    switch (schema.type ?? (schema.properties || depth === 0 ? 'object' : schema.items ? 'array' : 'string')) {
      case 'object':
        return object(schema, depth);
      case 'array':
        return array(schema, name, depth);
      case 'integer':
      case 'number':
        return number(schema, schema.type === 'integer', ordinal + offset);
      case 'boolean':
        return pick(typeof schema.default === 'boolean' ? schema.default : true, true, false);
      case 'null':
        return null;
      default:
        return text(schema, name);
    }
  }

  return value(root, 'text', 0);
}

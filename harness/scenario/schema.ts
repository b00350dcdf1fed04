import { Validator } from '@cfworker/json-schema';
import { isObject, type Loose } from '../json.js';
import { NoVerdictError } from '../no-verdict.js';

const MAX_SCHEMA_DEPTH = 200;
const NUMERIC_KEYWORDS = /^(?:(?:min|max)(?:Items|Length|Properties)|minimum|maximum|exclusiveM..imum|multipleOf)$/;
const MAPS_OF_SCHEMAS = new Set(['properties', '$defs', 'definitions', 'patternProperties']);
const DATA_KEYWORDS = new Set(['enum', 'const', 'default', 'examples', 'example', 'required']);

/** Rewrites Gemini's OpenAPI subset (upper-case types, `nullable`, limits as strings) as JSON Schema. */
export function normaliseSchema(schema: unknown, depth = 0): Loose {
  if (depth > MAX_SCHEMA_DEPTH) {
    throw new NoVerdictError(
      `A schema in a request nests more than ${MAX_SCHEMA_DEPTH} levels deep. Flatten it with $ref.`,
    );
  }
  if (!isObject(schema)) return {};
  const inner = (value: unknown): unknown => (isObject(value) ? normaliseSchema(value, depth + 1) : value);
  const result: Loose = {};
  for (const [key, value] of Object.entries(schema)) {
    if (DATA_KEYWORDS.has(key)) result[key] = value;
    else if (key === 'type' && typeof value === 'string') result[key] = value.toLowerCase();
    else if (NUMERIC_KEYWORDS.test(key)) {
      if (typeof value === 'number' || (typeof value === 'string' && Number.isFinite(Number(value))))
        result[key] = Number(value);
      // Draft 4 and OpenAPI mark a bound as exclusive with a flag.
      else if (value === true && key.startsWith('ex'))
        result[key] = schema[key.slice('exclusive'.length).toLowerCase()];
    } else if (Array.isArray(value)) result[key] = value.map(inner);
    else if (MAPS_OF_SCHEMAS.has(key) && isObject(value)) {
      result[key] = Object.fromEntries(Object.entries(value).map(([name, child]) => [name, inner(child)]));
    } else result[key] = inner(value);
  }
  if (result.nullable === true && typeof result.type === 'string') result.type = [result.type, 'null'];
  return result;
}

/** Whether the value fits; undefined where the schema itself is broken, so that nobody can say. */
export function fitsSchema(schema: Loose, value: unknown): boolean | undefined {
  try {
    return new Validator(schema, '2020-12').validate(value).valid;
  } catch {
    return undefined;
  }
}

/** Follows local `$ref`s and merges `allOf`, one level down. */
export function flattenSchema(schema: unknown, root: Loose, hops = 0): Loose {
  if (!isObject(schema) || hops > MAX_SCHEMA_DEPTH) return {};
  const { $ref, allOf, ...own } = schema;
  const parts: unknown[] = Array.isArray(allOf) ? [...allOf] : [];
  if (typeof $ref === 'string') {
    const path = $ref.split('/').slice(1);
    parts.push(path.reduce((node, key) => node?.[key.replaceAll('~1', '/').replaceAll('~0', '~')], root));
  }
  // Each branch spends more of the allowance, so that a cycle through allOf cannot fan out.
  return parts.reduce<Loose>(
    (merged, part) => mergeSchemas(flattenSchema(part, root, hops + parts.length ** 2 * 8), merged),
    own,
  );
}

export function mergeSchemas(base: Loose, over: Loose): Loose {
  const merged = { ...base, ...over };
  if (base.properties && over.properties) merged.properties = { ...base.properties, ...over.properties };
  if (Array.isArray(base.required) && Array.isArray(over.required))
    merged.required = [...base.required, ...over.required];
  return merged;
}

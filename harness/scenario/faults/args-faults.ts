import { arrayOf, objectOf, type Loose } from '../../json.js';
import type { Fault } from '../scenario.js';
import { flattenSchema } from '../schema.js';

export const UNKNOWN_TOOLS = ['lookup_everything', 'constructor', '__proto__'] as const;

export interface Spoiled {
  readonly name?: string;
  readonly argsText?: string;
}

type Spoiler = (args: Loose, schema: Loose, variant: number) => Spoiled | undefined;

const json = (value: unknown): Spoiled => ({ argsText: JSON.stringify(value) });

/** Fields present in the arguments, last first: the first usually keeps the token that identifies the call. */
function fields(args: Loose, schema: Loose): [name: string, schema: Loose][] {
  const properties = objectOf(flattenSchema(schema, schema).properties);
  return Object.keys(args)
    .map((name): [string, Loose] => [name, flattenSchema(properties[name], schema)])
    .toReversed();
}

function outOfRange(field: Loose): unknown {
  if (Array.isArray(field.enum)) return 'none-of-these';
  const max = field.maximum ?? field.exclusiveMaximum;
  const min = field.minimum ?? field.exclusiveMinimum;
  if (max < 1e9) return max + 1;
  if (min > -1e9) return min - 1;
  if (field.maxLength < 1e5) return 'x'.repeat(Math.max(0, field.maxLength) + 1);
  if (field.minLength > 0) return '';
  return field.minItems > 0 ? [] : undefined;
}

const SPOILERS: Readonly<Record<string, Spoiler>> = {
  'args.missing': (args, schema) => {
    const required = arrayOf(flattenSchema(schema, schema).required);
    const name = Object.keys(args).findLast((key) => required.includes(key));
    return name === undefined ? undefined : json({ ...args, [name]: undefined });
  },
  'args.wrong-type': (args, schema, variant) => {
    const typed = fields(args, schema).filter(([, field]) => typeof field.type === 'string');
    const [name] = typed.find(([key]) => arrayOf(schema.required).includes(key)) ?? typed[0] ?? [];
    if (name === undefined) return undefined;
    return json({ ...args, [name]: variant % 2 ? null : typeof args[name] === 'string' ? 42 : 'several' });
  },
  'args.out-of-range': (args, schema) => {
    const [name, field] = fields(args, schema).find(([, candidate]) => outOfRange(candidate) !== undefined) ?? [];
    return name === undefined ? undefined : json({ ...args, [name]: outOfRange(objectOf(field)) });
  },
  'args.extra': (args) => json({ ...args, invented_option: true }),
  'args.not-json': (args) => ({ argsText: `${JSON.stringify(args).slice(0, -1).replaceAll('"', "'")},}` }),
  'args.not-object': (args, _schema, variant) => json([null, [args], 'just some text'][variant % 3]),
  'args.empty': () => ({ argsText: '' }),
  'args.unknown-tool': (_args, _schema, variant) => ({ name: UNKNOWN_TOOLS[variant % UNKNOWN_TOOLS.length] }),
};

/** What the fault changes in a valid call; undefined where this schema leaves it nothing to break. */
export function spoil(fault: Fault, args: unknown, schema: Loose): Spoiled | undefined {
  return SPOILERS[fault.kind]?.(objectOf(args), schema, fault.variant ?? 0);
}

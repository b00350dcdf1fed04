import { arrayOf, objectOf, type Loose } from '../../json.js';
import { fitsSchema, flattenSchema } from '../schema.js';
import { pick, type FaultForm, type FaultSpec } from './spec.js';

export const UNKNOWN_TOOLS = ['lookup_everything', 'constructor', '__proto__'] as const;

export interface Spoiled {
  readonly name?: string;
  readonly argsText?: string;
}

export interface ArgsFaultSpec extends FaultSpec {
  /** It changes the tool's name, so a strict schema does not rule it out, and a choice of tools by name does. */
  readonly renames?: boolean;
  /** It stands for no arguments at all, which is a sound call to a tool that requires none. */
  readonly meansNone?: boolean;
  /** What it changes in a valid call; undefined where this schema leaves it nothing to break. */
  readonly spoil: (args: Loose, schema: Loose, variant: number | undefined) => Spoiled | undefined;
}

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

export const ARGS_FAULTS = {
  'args.missing': {
    summary: 'A required argument is missing.',
    spoil(args, schema) {
      const required = arrayOf(flattenSchema(schema, schema).required);
      const name = Object.keys(args).findLast((key) => required.includes(key));
      return name === undefined ? undefined : json({ ...args, [name]: undefined });
    },
  },
  'args.wrong-type': {
    summary: 'An argument has the wrong type, or is null.',
    variants: 2,
    spoil(args, schema, variant) {
      const typed = fields(args, schema).filter(([, field]) => typeof field.type === 'string');
      const [name] = typed.find(([key]) => arrayOf(schema.required).includes(key)) ?? typed[0] ?? [];
      if (name === undefined) return undefined;
      return json({ ...args, [name]: pick<unknown>(variant, typeof args[name] === 'string' ? 42 : 'several', null) });
    },
  },
  'args.out-of-range': {
    summary: 'An argument is outside its bounds or its enum.',
    spoil(args, schema) {
      const [name, field] = fields(args, schema).find(([, candidate]) => outOfRange(candidate) !== undefined) ?? [];
      return name === undefined ? undefined : json({ ...args, [name]: outOfRange(objectOf(field)) });
    },
  },
  'args.extra': {
    summary: 'There is an argument that the schema does not name.',
    spoil: (args) => json({ ...args, invented_option: true }),
  },
  'args.not-json': {
    summary: 'The arguments are not JSON.',
    needs: ['broken-json'],
    spoil: (args) => ({ argsText: `${JSON.stringify(args).slice(0, -1).replaceAll('"', "'")},}` }),
  },
  'args.not-object': {
    summary: 'The arguments are null, an array or a string.',
    variants: 3,
    needs: ['non-object-arguments'],
    spoil: (args, _schema, variant) => json(pick<unknown>(variant, null, [args], 'just some text')),
  },
  'args.empty': { summary: 'The arguments are empty or absent.', meansNone: true, spoil: () => ({ argsText: '' }) },
  'args.null': {
    summary: 'Anthropic streams null as the input of a tool that requires no argument.',
    needs: ['null-arguments'],
    meansNone: true,
    spoil: (_args, schema) => (fitsSchema(schema, {}) ? json(null) : undefined),
  },
  'args.unknown-tool': {
    summary: 'The tool is invented, or named constructor or __proto__.',
    variants: 3,
    renames: true,
    spoil: (_args, _schema, variant) => ({ name: pick(variant, ...UNKNOWN_TOOLS) }),
  },
} satisfies Record<`args.${string}`, ArgsFaultSpec>;

export interface ArgsFault extends FaultForm {
  readonly kind: keyof typeof ARGS_FAULTS;
}

export function argsFaultSpec(kind: ArgsFault['kind']): ArgsFaultSpec {
  return ARGS_FAULTS[kind];
}

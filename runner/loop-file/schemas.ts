import * as z from 'zod';
import { NoVerdictError } from '../../harness/no-verdict.js';
import { FAULTS, specOf, type FaultsBySlot, type Slot } from '../../harness/scenario/faults/index.js';
import { FAILURE_CLASSES } from '../../harness/scenario/faults/tool-failures.js';
import {
  ABORT_POINTS,
  CRASH_POINTS,
  LEAVE_POINTS,
  STYLES,
  type Scenario,
  type StopPoint,
} from '../../harness/scenario/scenario.js';
import { STATUSES } from '../../harness/trace/trace.js';
import { suggest } from './suggest.js';
import { FUNCTION } from '../worker/protocol.js';

const MAX_LIST = 10_000;
const DAY_MS = 86_400_000;
const UNITS_MS: Readonly<Record<string, number>> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000 };
const DURATION = /^(\d+(?:\.\d+)?)(ms|s|m|h)$/;

/** An object that names the nearest key when it meets an unknown one. */
function strict<Shape extends z.ZodRawShape>(shape: Shape) {
  const error = (issue: z.core.$ZodRawIssue): string | undefined =>
    issue.code === 'unrecognized_keys'
      ? `has an unknown key "${issue.keys[0]}". ${suggest(issue.keys[0] ?? '', Object.keys(shape))}`
      : undefined;
  return z.strictObject(shape, { error });
}

const whole = (least: number) => z.int({ error: `must be a whole number, ${least} or more` }).min(least);
const fn = z.literal(FUNCTION, { error: 'must be a function' });
const names = z.array(z.string(), { error: 'must be a list of strings' });
const waitMs = z
  .number()
  .min(0)
  .max(DAY_MS / 2);

function faultIn<S extends Slot>(slot: S) {
  const known = Object.keys(FAULTS).filter((kind) => specOf(kind).slot === slot);
  const isCustom = (kind: string): boolean => /^(?:tool|model)\./.test(kind) && specOf(kind).slot === slot;
  const kind = z.string().refine((given) => known.includes(given) || isCustom(given), {
    error: ({ input }) => `is no ${slot} fault. ${suggest(String(input), known)}`,
  });
  return strict({
    kind: kind as z.ZodType<FaultsBySlot[S]['kind']>,
    times: whole(1).optional(),
    variant: whole(0).optional(),
    delayMs: waitMs.optional(),
    retryAfterMs: waitMs.optional(),
    at: z.number().min(0).max(1).optional(),
  });
}

const list = <Item extends z.ZodType>(item: Item) => z.array(item).max(MAX_LIST);
const schedule = <S extends Slot>(slot: S) => ({
  faults: list(faultIn(slot)).optional(),
  forever: z.boolean().optional(),
});

const call = strict({
  tool: z.union([whole(0), z.string()], { error: "must be a tool's name or position" }),
  args: z.unknown().optional(),
  edge: whole(0).optional(),
  spoil: faultIn('args').optional(),
  again: z.boolean().optional(),
  delayMs: waitMs.optional(),
  site: whole(0).optional(),
  fallback: strict(schedule('tool')).optional(),
  refused: z.boolean().optional(),
  ...schedule('tool'),
});
const turn = strict({
  calls: list(call).optional(),
  reply: faultIn('reply').optional(),
  styles: list(z.enum(STYLES)).optional(),
  ...schedule('request'),
});
const script = { turns: list(turn).default([]), endless: z.boolean().optional() };
const stopAt = <Point extends StopPoint>(points: readonly Point[]) =>
  strict({ during: z.enum(points), skip: whole(0).optional() }).optional();
const runShape = {
  ...script,
  side: strict(script).optional(),
  direct: list(strict(schedule('tool'))).optional(),
  abort: stopAt(ABORT_POINTS),
  leave: stopAt(LEAVE_POINTS),
  crash: stopAt(CRASH_POINTS),
  beside: list(strict({ ...script, afterMs: waitMs.optional(), abort: stopAt(ABORT_POINTS) })).optional(),
  next: list(strict(script)).optional(),
  followUp: z.boolean().optional(),
  seed: whole(0).optional(),
  startsAt: z.iso.datetime({ local: true, error: 'must be a local time, such as "2027-01-09T21:00"' }).optional(),
};
const scenarioShape = {
  name: z.string().optional(),
  ...runShape,
  earlier: list(strict({ ...runShape, times: whole(1).max(MAX_LIST).optional() })).optional(),
};

export const scenarioSchema: z.ZodType<Scenario> = strict(scenarioShape);

const settingsShape = {
  runs: whole(1),
  time: z.custom<string | number>(
    (time) => (typeof time === 'number' ? time > 0 : typeof time === 'string' && DURATION.test(time)),
    { error: 'must be a duration, such as 30s or 5m' },
  ),
  seed: z.int({ error: 'must be a whole number' }),
  workers: whole(1).max(256),
  shard: z
    .string()
    .refine((shard) => /^[1-9]\d*\/\d+$/.test(shard) && Number(shard.split('/')[0]) <= Number(shard.split('/')[1]), {
      error: 'must be a part of a whole, such as 2/4',
    }),
  skipFault: names,
  skipTool: names,
  skip: names,
  strict: z.boolean(),
  baseline: z.string().min(1),
  json: z.string().min(1),
  junit: z.string().min(1),
  html: z.string().min(1),
};

export const settingsSchema = strict(settingsShape).partial();

export function durationMs(time: string | number): number {
  const [, amount, unit = 'ms'] = DURATION.exec(String(time)) ?? [undefined, time];
  return Number(amount) * (UNITS_MS[unit] ?? 1);
}

const amount = z.union([z.number().min(0), z.tuple([z.number(), z.number()])], {
  error: 'must be a number or [least, most]',
});
const action = z.union([
  z.enum(['retry', 'escalate', 'skip', 'give-up', 'fallback']),
  strict({ fallback: z.string() }),
]);
const policyRow = strict({
  attempts: amount.optional(),
  waitsMs: z.array(amount).optional(),
  retryAfter: z.boolean().optional(),
  action: z.union([action, z.array(action).min(1)], {
    error: 'must be "retry", "escalate", "skip", "give-up", "fallback", { fallback: "tool" }, or a list of them',
  }),
});
const table = z.record(z.string(), z.unknown(), { error: 'must be an object, by tool name' });

export const loopSchema = strict({
  ...settingsShape,
  run: fn,
  approve: fn,
  resume: fn,
  tools: z.record(z.string(), z.union([fn, z.object({})], { error: 'must be a function' }), {
    error: 'must be an object of functions, by tool name',
  }),
  reach: z.array(
    z
      .string()
      .regex(/.#[\w$]+(?:\.[\w$]+)?$/, { error: 'must be a file and a name, such as "./src/tools.ts#executeTool"' }),
    { error: 'must be a list of strings' },
  ),
  standIn: table,
  handlers: z.array(z.object({ run: fn }, { error: 'must be an msw request handler' })),
  limits: strict({
    steps: whole(1),
    toolAttempts: whole(1),
    modelAttempts: whole(1),
    requests: whole(1),
    toolRuns: whole(0),
    timeMs: whole(1),
    requestMs: whole(1),
    abortMs: whole(0),
  }).partial(),
  outcome: fn,
  throws: fn,
  endsOn: z.record(z.string(), z.enum(STATUSES)),
  answer: z.unknown(),
  args: table,
  cancellable: z.boolean(),
  concurrent: z.boolean(),
  conversation: z.boolean(),
  gateway: z.boolean(),
  model: z.boolean(),
  allow: strict({ network: names, childProcess: z.boolean(), write: names, native: names }).partial(),
  env: z.record(z.string(), z.string()),
  reset: fn,
  policy: strict(Object.fromEntries(FAILURE_CLASSES.map((failure) => [failure, policyRow.optional()]))),
  effects: z.union([names, z.record(z.string(), z.union([z.literal(true), z.string()]))], {
    error: 'must be a list of tool names, or an object by tool name',
  }),
  toolFailure: fn,
  properties: z.record(z.string(), fn),
  faults: z
    .record(z.string(), fn)
    .refine((faults) => Object.keys(faults).every((kind) => /^(?:tool|model)\../.test(kind) && !(kind in FAULTS)), {
      error: 'must have new names that begin with "tool." or "model."',
    }),
  scenarios: z.record(z.string(), strict({ ...scenarioShape, expect: fn.optional() })),
})
  .partial()
  .refine(({ run }) => run !== undefined, {
    error: 'has no `run`. Add one that starts the loop: run: ({ prompt }) => ask(prompt)',
  });

/** A loop file as the parent sees it: each function is a marker. */
export type LoopShape = z.infer<typeof loopSchema>;

export const asFlag = (key: string): string => `--${key.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)}`;

/** `subject` begins the error's sentence; `nameOf` spells a key as the user wrote it. */
export function parseWith<T>(
  schema: z.ZodType<T>,
  value: unknown,
  subject: string,
  nameOf = (path: string): string => `\`${path}\``,
): T {
  const { data, error } = schema.safeParse(value);
  if (!error) return data;
  const { path, message } =
    error.issues.find(({ code }) => code === 'unrecognized_keys') ?? (error.issues[0] as z.core.$ZodIssue);
  const isOwnWording = /^[a-z]/.test(message);
  const where = path.length > 0 ? `${subject}: ${nameOf(z.core.toDotPath(path))}` : subject;
  throw new NoVerdictError(
    `${where} ${isOwnWording ? message : `is not valid (${message})`}${/[.?]$/.test(message) ? '' : '.'}`,
  );
}

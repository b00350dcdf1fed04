import { ARGS_FAULTS, type ArgsFault } from './args-faults.js';
import { REPLY_FAULTS, type ReplyFault } from './reply-faults.js';
import { REQUEST_FAULTS, type RequestFault } from './request-faults.js';
import type { FaultForm, FaultSpec } from './spec.js';
import type { FailureClass } from './tool-failures.js';
import { TOOL_FAULTS, type ToolFault } from './tool-faults.js';

/** These are a scenario's shape, not an entry in it: `endless`, a call's `again`, `abort`, `leave` and `crash`. */
const STRUCTURE_FAULTS = {
  'reply.endless-calls': { summary: 'The model never stops calling tools.' },
  'reply.same-call-again': { summary: 'The model repeats a call exactly.' },
  'caller.abort': { summary: 'The caller aborts the signal. Needs cancellable: true.' },
  'caller.leave': { summary: 'The caller stops reading the stream that run returned. Needs cancellable: true.' },
  'caller.crash': { summary: 'The run stops dead, and is resumed. Needs resume.' },
} satisfies Record<string, FaultSpec>;

export interface StructureFault extends FaultForm {
  readonly kind: keyof typeof STRUCTURE_FAULTS;
}

/** The faults that may hang at each place in a scenario. */
export interface FaultsBySlot {
  readonly structure: StructureFault;
  readonly reply: ReplyFault;
  readonly args: ArgsFault;
  readonly request: RequestFault;
  readonly tool: ToolFault;
}

export type Slot = keyof FaultsBySlot;

/** One named thing that goes wrong. `loopcheck list` describes the kinds. */
export type Fault = FaultsBySlot[Slot];

export interface PlacedSpec extends FaultSpec {
  readonly slot: Slot;
  readonly failure?: FailureClass;
}

const TABLES: Readonly<Record<Slot, Readonly<Record<string, FaultSpec>>>> = {
  structure: STRUCTURE_FAULTS,
  reply: REPLY_FAULTS,
  args: ARGS_FAULTS,
  request: REQUEST_FAULTS,
  tool: TOOL_FAULTS,
};

export const FAULTS: Readonly<Record<string, PlacedSpec>> = Object.fromEntries(
  Object.entries(TABLES).flatMap(([slot, table]) =>
    Object.entries(table).map(([kind, spec]) => [kind, { ...spec, slot: slot as Slot }]),
  ),
);

/** Faults from a loop file are not in the tables: their group says where they hang. */
export function specOf(kind: string): PlacedSpec {
  return FAULTS[kind] ?? { slot: kind.startsWith('tool.') ? 'tool' : 'request', summary: 'From the loop file.' };
}

export function kindsIn<S extends Slot>(kinds: readonly string[], slot: S): FaultsBySlot[S]['kind'][] {
  return kinds.filter((kind) => specOf(kind).slot === slot) as FaultsBySlot[S]['kind'][];
}

/** The forms of a kind that every search tries, the plain one first. */
export function formsOf<Kind extends Fault['kind']>(kind: Kind): (FaultForm & { kind: Kind })[] {
  const { variants = 1, varies } = specOf(kind);
  if (varies === 'retryAfterMs') return [{ kind }, { kind, retryAfterMs: 7000 }, { kind, retryAfterMs: 90_000 }];
  const forms = Array.from({ length: variants }, (_, variant) => (variant ? { kind, variant } : { kind }));
  return varies === 'delayMs' ? forms.map((form) => ({ ...form, delayMs: 130_000 })) : forms;
}

/** Every form of every kind in the slot, the plain forms first. */
export function formsIn<S extends Slot>(kinds: readonly string[], slot: S): FaultsBySlot[S][] {
  const isPlain = (form: FaultForm): number => Number(form.variant === undefined && form.retryAfterMs === undefined);
  return kindsIn(kinds, slot)
    .flatMap(formsOf)
    .toSorted((a, b) => isPlain(b) - isPlain(a)) as FaultsBySlot[S][];
}

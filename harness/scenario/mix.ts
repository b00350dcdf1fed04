import fc, { type Arbitrary } from 'fast-check';
import { kindsIn, specOf } from './faults/index.js';

type DrawnSlot = 'tool' | 'request' | 'args' | 'reply';

/** Swarm testing: each scenario uses only some fault kinds, so that each kind gets room to matter. */
export interface Mix {
  readonly kinds: Readonly<Record<DrawnSlot, readonly string[]>>;
  /** The kinds that a loop is likely to retry. */
  readonly retried: Readonly<Record<'tool' | 'request', readonly string[]>>;
  readonly structure: readonly string[];
  /** The chance that one place in the scenario has a fault, or a harmless variation. */
  readonly rates: Readonly<Record<DrawnSlot | 'style' | 'edge', number>>;
}

const NO_KINDS = { tool: [], request: [], args: [], reply: [] };
const EDGE_RATE = fc.constantFrom(0, 0, 0.4);

function mixOf(kinds: readonly string[], retried: Mix['retried']): Arbitrary<Mix> {
  const some = (slot: DrawnSlot, maxLength: number): Arbitrary<readonly string[]> => {
    const usable: string[] = kindsIn(kinds, slot);
    return usable.length > 0 ? fc.array(fc.constantFrom(...usable), { minLength: 1, maxLength }) : fc.constant([]);
  };
  const rate = (slot: DrawnSlot, ...rates: number[]): Arbitrary<number> =>
    kindsIn(kinds, slot).length > 0 ? fc.constantFrom(...rates) : fc.constant(0);
  return fc.record({
    kinds: fc.record({
      tool: some('tool', 6),
      request: some('request', 5),
      args: some('args', 3),
      reply: some('reply', 2),
    }),
    retried: fc.constant(retried),
    structure: fc.constant(kindsIn(kinds, 'structure')),
    rates: fc.record({
      tool: rate('tool', 0, 0.3, 0.6, 0.9),
      request: rate('request', 0, 0, 0.25, 0.6),
      args: rate('args', 0, 0, 0.3),
      reply: rate('reply', 0, 0, 0.25),
      style: fc.constantFrom(0, 0.2, 0.5),
      edge: EDGE_RATE,
    }),
  });
}

export function mixArbitrary(kinds: readonly string[], avoided: ReadonlySet<string>): Arbitrary<Mix> {
  // A huge result costs as much as twenty scenarios, and the sweep has tried one at each position.
  const cheap = kinds.filter((kind) => kind !== 'tool.huge');
  const usual = cheap.filter((kind) => !avoided.has(kind));
  const transient = usual.filter((kind) => specOf(kind).nature === 'transient');
  const retried = { tool: kindsIn(transient, 'tool'), request: kindsIn(transient, 'request') };
  const harmless = EDGE_RATE.map((edge): Mix => ({
    kinds: NO_KINDS,
    retried,
    structure: [],
    rates: { tool: 0, request: 0, args: 0, reply: 0, style: 0.4, edge },
  }));
  return fc.oneof(
    { weight: 12, arbitrary: harmless },
    { weight: 82, arbitrary: mixOf(usual, retried) },
    { weight: 5, arbitrary: mixOf(cheap, retried) },
    { weight: 1, arbitrary: mixOf(kinds, retried) },
  );
}

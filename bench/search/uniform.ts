import fc from 'fast-check';
import { kindsIn, specOf, type FaultsBySlot, type Slot } from '../../dist/harness/scenario/faults/index.js';
import { ABORT_POINTS, STYLES, type Scenario } from '../../dist/harness/scenario/scenario.js';
import { DELAYS_MS, RETRY_AFTERS_MS } from '../../dist/harness/scenario/arbitraries.js';
import type { Space } from '../../dist/harness/scenario/space.js';

/** Present one time in four. At one in two, most runs would die on their first request. */
const sometimes = <T>(arbitrary: fc.Arbitrary<T>): fc.Arbitrary<T | undefined> =>
  fc.oneof({ arbitrary: fc.constant(undefined), weight: 3 }, { arbitrary, weight: 1 });

/** The same scenarios as the search draws from, with every choice uniform and independent. */
export function uniformScenarios(space: Space): fc.Arbitrary<Scenario> {
  const fault = <S extends Slot>(slot: S): fc.Arbitrary<FaultsBySlot[S]> =>
    fc.constantFrom(...kindsIn(space.kinds, slot)).chain((kind) =>
      fc.record({
        kind: fc.constant(kind),
        variant: fc.nat((specOf(kind).variants ?? 1) - 1),
        delayMs: fc.constantFrom(...DELAYS_MS),
        retryAfterMs: kind.endsWith('rate-limit') ? fc.constantFrom(...RETRY_AFTERS_MS) : fc.constant(undefined),
        at: fc.nat(20).map((twentieths) => twentieths / 20),
      }),
    ) as fc.Arbitrary<FaultsBySlot[S]>;
  const yes = sometimes(fc.constant(true));
  const schedule = <S extends Slot>(slot: S) => ({
    faults: sometimes(fc.array(fault(slot), { minLength: 1, maxLength: 4 })),
    forever: yes,
  });
  const call = fc.record({
    tool: fc.nat(space.tools - 1),
    spoil: sometimes(fault('args')),
    edge: sometimes(fc.nat(63)),
    again: sometimes(yes),
    delayMs: sometimes(fc.constant(400)),
    ...schedule('tool'),
  });
  const turn = fc.record({
    calls: fc.array(call, { maxLength: 3 }),
    reply: sometimes(fault('reply')),
    styles: sometimes(fc.subarray([...STYLES])),
    ...schedule('request'),
  });
  const abort = space.kinds.includes('caller.abort')
    ? sometimes(fc.record({ during: fc.constantFrom(...ABORT_POINTS), skip: fc.nat(2) }))
    : fc.constant(undefined);
  return fc.record({ turns: fc.array(turn, { minLength: 1, maxLength: space.steps + 1 }), endless: yes, abort });
}

import fc, { Arbitrary, Stream, Value, type Random } from 'fast-check';
import { drawing, type Parts } from '../harness/scenario/arbitraries.js';
import type { FaultsBySlot } from '../harness/scenario/faults/index.js';
import type { Scenario, Schedule, Turn } from '../harness/scenario/scenario.js';
import { simpler, simplerSchedule, simplerTurn, type Step } from '../harness/scenario/simpler.js';
import { DEFAULT_SPACE, type Space } from '../harness/scenario/space.js';

export type { Space };

/** Shrinks by loopcheck's own steps, which work on any value and reach smaller ones than undoing the draw would. */
class ShrunkBySteps<T> extends Arbitrary<T> {
  readonly #drawn: Arbitrary<T>;
  readonly #simplify: (value: T) => Generator<Step<T>>;

  constructor(space: Partial<Space>, part: (parts: Parts) => Arbitrary<T>, simplify: (value: T) => Generator<Step<T>>) {
    super();
    this.#drawn = drawing({ ...DEFAULT_SPACE, ...space }, part);
    this.#simplify = simplify;
  }

  generate(random: Random): Value<T> {
    return new Value(this.#drawn.generate(random, undefined).value, undefined);
  }

  canShrinkWithoutContext(value: unknown): value is T {
    return typeof value === 'object' && value !== null;
  }

  shrink(value: T): Stream<Value<T>> {
    return new Stream(this.#simplify(value)).map(([candidate]) => new Value(candidate, undefined));
  }
}

/** Whole scenarios, as the search draws them. */
export function scenarioArbitrary(space: Partial<Space> = {}): Arbitrary<Scenario> {
  return new ShrunkBySteps(space, (parts) => parts.scenario(), simpler);
}

/** One reply, with its request faults and calls. */
export function turnArbitrary(space: Partial<Space> = {}): Arbitrary<Turn> {
  return new ShrunkBySteps(space, (parts) => fc.oneof(...Object.values(parts.turns())), simplerTurn);
}

/** The faults that successive attempts at a tool, or at a model request, meet. */
export function scheduleArbitrary<Slot extends 'tool' | 'request'>(
  slot: Slot,
  space: Partial<Space> = {},
): Arbitrary<Schedule<FaultsBySlot[Slot]>> {
  const nonEmpty = (parts: Parts) => parts.schedule(slot, 1);
  return new ShrunkBySteps(space, nonEmpty, simplerSchedule);
}

import { Random, type Arbitrary, type Value } from 'fast-check';
import { xoroshiro128plus } from 'pure-rand/generator/xoroshiro128plus';
import { drawing } from '../scenario/arbitraries.js';
import { faultKinds, type Scenario } from '../scenario/scenario.js';
import type { Space } from '../scenario/space.js';
import { combinations } from './combinations.js';
import type { Judged } from './judged.js';
import { sweep } from './sweep.js';

/** A kind is avoided once it has come this often, and nearly always with a violation. */
const LEAST_EVIDENCE = 2;

/** Says which scenario comes at each position. That depends only on the seed and on the results it has been given. */
export class Plan {
  readonly #seed: number;
  readonly #space: Space;
  readonly #opening: readonly Scenario[];
  readonly #swept: readonly Scenario[];
  readonly #combined?: (position: number) => Scenario | undefined;
  /** The user's own arbitrary, and what it needs to shrink each scenario that it made. */
  readonly #own?: Arbitrary<Scenario>;
  readonly #drawnByOwn = new WeakMap<Scenario, Value<Scenario>>();
  readonly #record = new Map<string, { delivered: number; violated: number }>();
  readonly #avoided = new Set<string>();
  #arbitrary?: Arbitrary<Scenario>;

  constructor(seed: number, space: Space, opening: readonly Scenario[], own?: Arbitrary<Scenario>) {
    this.#seed = seed;
    this.#space = space;
    this.#opening = opening;
    this.#own = own;
    this.#swept = own ? [] : sweep(space);
    this.#combined = own ? undefined : combinations(space);
  }

  #keep(drawn: Value<Scenario>): Scenario {
    const scenario = drawn.value;
    this.#drawnByOwn.set(scenario, drawn);
    return scenario;
  }

  #draw(random: Random): Scenario {
    if (this.#own) return this.#keep(this.#own.generate(random, undefined));
    this.#arbitrary ??= drawing(this.#space, (parts) => parts.scenario(), this.#avoided);
    return this.#arbitrary.generate(random, undefined).value;
  }

  /** While the sweep lasts it has every second position, and combinations every fourth. Then they take over its half. */
  #fixedAt(position: number): Scenario | undefined {
    const sweepEnd = 2 * this.#swept.length;
    if (position >= sweepEnd)
      return position % 2 === 0 ? this.#combined?.((sweepEnd >> 2) + (position - sweepEnd) / 2) : undefined;
    if (position % 2 === 0) return this.#swept[position / 2];
    return position % 4 === 3 ? this.#combined?.(position >> 2) : undefined;
  }

  /** The scenarios from position `start` up to `end`. */
  batch(start: number, end: number): Scenario[] {
    const generator = xoroshiro128plus(Math.imul(this.#seed | 0, 0x9e3779b1) ^ Math.imul(start + 1, 0x85ebca6b));
    generator.jump();
    const random = new Random(generator);
    return Array.from({ length: end - start }, (_, offset) => {
      const position = start + offset - this.#opening.length;
      if (position < 0) return this.#opening[start + offset] as Scenario;
      return this.#fixedAt(position) ?? this.#draw(random);
    });
  }

  /** What the user's own arbitrary would shrink the scenario to. Nothing, for one that it did not make. */
  readonly ownShrinks = (scenario: Scenario): Iterable<Scenario> => {
    const drawn = this.#drawnByOwn.get(scenario);
    return drawn && this.#own ? this.#own.shrink(drawn.value_, drawn.context).map((shrunk) => this.#keep(shrunk)) : [];
  };

  /** Must be called in run order. */
  learn(scenario: Scenario, { violations, delivered }: Judged): void {
    const kinds =
      scenario.endless && faultKinds(scenario).includes('reply.endless-calls')
        ? [...delivered, 'reply.endless-calls']
        : delivered;
    // Where one of them is known to break the loop, the others are not to blame.
    const known = violations.length > 0 ? kinds.filter((kind) => this.#avoided.has(kind)) : [];
    for (const kind of known.length > 0 ? known : kinds) {
      const record = this.#record.get(kind) ?? { delivered: 0, violated: 0 };
      this.#record.set(kind, record);
      record.delivered++;
      if (violations.length > 0) record.violated++;
      const isAvoided = record.delivered >= LEAST_EVIDENCE && record.violated >= record.delivered * 0.8;
      if (isAvoided === this.#avoided.has(kind)) continue;
      if (isAvoided) this.#avoided.add(kind);
      else this.#avoided.delete(kind);
      this.#arbitrary = undefined;
    }
  }
}

import { Random, type Arbitrary } from 'fast-check';
import { xoroshiro128plus } from 'pure-rand/generator/xoroshiro128plus';
import { faultKinds, type Scenario } from '../scenario/scenario.js';
import { drawer } from '../scenario/arbitraries.js';
import type { Judged } from './judged.js';
import type { Space } from './space.js';
import { sweep } from './sweep.js';

const SWEPT_SHARE = 2;
/** A kind is shunned once it has come this often, and nearly always with a violation. */
const LEAST_EVIDENCE = 2;

/** Says which scenario comes at each position. That depends only on the seed and on the results it has been given. */
export class Plan {
  readonly #seed: number;
  readonly #opening: readonly Scenario[];
  readonly #swept: readonly Scenario[];
  readonly #draw: ReturnType<typeof drawer>;
  readonly #custom?: Arbitrary<Scenario>;
  readonly #record = new Map<string, { delivered: number; violated: number }>();
  readonly #shunned = new Set<string>();

  constructor(seed: number, space: Space, opening: readonly Scenario[], custom?: Arbitrary<Scenario>) {
    this.#seed = seed;
    this.#opening = opening;
    this.#custom = custom;
    this.#swept = custom ? [] : sweep(space);
    this.#draw = drawer(space);
  }

  /** The scenarios from position `start` up to `end`. */
  batch(start: number, end: number): Scenario[] {
    const generator = xoroshiro128plus(Math.imul(this.#seed | 0, 0x9e3779b1) ^ Math.imul(start + 1, 0x85ebca6b));
    generator.jump();
    const random = new Random(generator);
    return Array.from({ length: end - start }, (_, offset) => {
      const position = start + offset - this.#opening.length;
      const given =
        position < 0
          ? this.#opening[start + offset]
          : position % SWEPT_SHARE === 0
            ? this.#swept[position / SWEPT_SHARE]
            : undefined;
      if (given) return given;
      if (this.#custom) return this.#custom.generate(random, undefined).value;
      return this.#draw(random, this.#shunned).scenario();
    });
  }

  /** Must be called in run order. */
  learn(scenario: Scenario, { breaches, delivered }: Judged): void {
    const kinds =
      scenario.endless && faultKinds(scenario).includes('reply.endless-calls')
        ? [...delivered, 'reply.endless-calls']
        : delivered;
    // Where one of them is known to kill, the others are not to blame.
    const known = breaches.length > 0 ? kinds.filter((kind) => this.#shunned.has(kind)) : [];
    for (const kind of known.length > 0 ? known : kinds) {
      const record = this.#record.get(kind) ?? { delivered: 0, violated: 0 };
      this.#record.set(kind, record);
      record.delivered++;
      if (breaches.length > 0) record.violated++;
      if (record.delivered >= LEAST_EVIDENCE && record.violated >= record.delivered * 0.8) this.#shunned.add(kind);
      else this.#shunned.delete(kind);
    }
  }
}

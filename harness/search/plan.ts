import { Random, type Arbitrary } from 'fast-check';
import { xoroshiro128plus } from 'pure-rand/generator/xoroshiro128plus';
import { faultKinds, type Scenario } from '../scenario/scenario.js';
import { drawer, type Draw } from './generate.js';
import type { Judged } from './judged.js';
import type { Space } from './space.js';
import { sweep } from './sweep.js';

const SWEPT_SHARE = 2;
const MUTATED_SHARE = 0.2;
const MAX_CORPUS = 200;
/** A kind is shunned once it has come this often, and nearly always with a violation. */
const LEAST_EVIDENCE = 2;

function mutate(parent: Scenario, draw: Draw): Scenario {
  const index = draw.between(0, parent.turns.length - 1);
  const turn = parent.turns[index] ?? {};
  const calls = turn.calls ?? [];
  switch (draw.between(0, calls.length > 0 ? 2 : 1)) {
    case 0:
      return { ...parent, turns: parent.turns.toSpliced(index, 0, draw.turn(true)) };
    case 1:
      return { ...parent, turns: parent.turns.toSpliced(index, 1, { ...turn, ...draw.schedule('request', 1) }) };
    default:
      return {
        ...parent,
        turns: parent.turns.with(index, {
          ...turn,
          calls: calls.toSpliced(draw.between(0, calls.length), calls.length > 2 ? 1 : 0, draw.call(true)),
        }),
      };
  }
}

/** Says which scenario comes at each position. That depends only on the seed and on the results it has been given. */
export class Plan {
  readonly #seed: number;
  readonly #opening: readonly Scenario[];
  readonly #swept: readonly Scenario[];
  readonly #draw: ReturnType<typeof drawer>;
  readonly #custom?: Arbitrary<Scenario>;
  readonly #seen = new Set<number>();
  readonly #corpus: Scenario[] = [];
  readonly #record = new Map<string, { delivered: number; violated: number }>();
  #shunned = new Set<string>();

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
      const draw = this.#draw(random, this.#shunned);
      return this.#corpus.length > 0 && draw.chance(MUTATED_SHARE)
        ? mutate(draw.pick(this.#corpus), draw)
        : draw.scenario();
    });
  }

  /** Must be called in run order. */
  learn(scenario: Scenario, { features, breaches, delivered }: Judged): void {
    const before = this.#seen.size;
    for (const feature of features) this.#seen.add(feature);
    if (
      this.#seen.size > before &&
      breaches.length === 0 &&
      scenario.turns.length > 0 &&
      !scenario.name &&
      !delivered.includes('tool.huge')
    ) {
      this.#corpus.push(scenario);
      if (this.#corpus.length > MAX_CORPUS) this.#corpus.shift();
    }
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

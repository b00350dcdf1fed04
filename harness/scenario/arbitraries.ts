import { Arbitrary, Stream, Value, type Random } from 'fast-check';
import { specOf, type Slot } from './faults/index.js';
import {
  ABORT_POINTS,
  STYLES,
  type Abort,
  type Call,
  type Fault,
  type Scenario,
  type Schedule,
  type Script,
  type Turn,
} from './scenario.js';
import { simpler } from './simpler.js';
import { DEFAULT_SPACE, kindsIn, type Space } from '../search/space.js';

export const RETRY_AFTERS_MS = [undefined, 1000, 7000, 30_000, 90_000, 3_600_000];
/** Either side of the timeouts that loops commonly set, and inside Node's own. */
export const DELAYS_MS = [3000, 12_000, 45_000, 130_000, 290_000];
/** Beyond this many turns a scenario is dear, so few go all the way to the cap. */
const USUAL_LENGTH = 8;

type Writable<T> = { -readonly [Key in keyof T]: T[Key] };

/** Draws the parts of one scenario. Swarm testing: it uses only some fault kinds, so that each gets room to matter. */
class Draw {
  readonly #random: Random;
  readonly #space: Space;
  readonly #kinds: Readonly<Record<Slot, readonly string[]>>;
  readonly #retried: Readonly<Record<'tool' | 'request', readonly string[]>>;
  readonly #rates: Readonly<Record<Slot | 'style' | 'edge', number>>;

  /** Kinds in `shunned` nearly always end in a failure that is known, and would hide what lies behind them. */
  constructor(
    random: Random,
    space: Space,
    bySlot: Readonly<Record<Slot, readonly string[]>>,
    shunned: ReadonlySet<string>,
  ) {
    this.#random = random;
    this.#space = space;
    const daring = this.chance(0.05);
    // A huge result costs as much as twenty scenarios, and the sweep has tried one at each position.
    const lavish = this.chance(0.01);
    const some = (slot: Slot, most: number): string[] => {
      const usable = bySlot[slot].filter((kind) => (kind === 'tool.huge' ? lavish : daring || !shunned.has(kind)));
      return usable.length === 0 || slot === 'structure'
        ? [...usable]
        : Array.from({ length: this.between(1, most) }, () => this.pick(usable));
    };
    this.#kinds = {
      tool: some('tool', 6),
      request: some('request', 5),
      args: some('args', 3),
      reply: some('reply', 2),
      structure: some('structure', 0),
    };
    const retried = (slot: Slot): string[] =>
      bySlot[slot].filter((kind) => specOf(kind).nature === 'transient' && !shunned.has(kind));
    this.#retried = { tool: retried('tool'), request: retried('request') };
    const harmless = this.chance(0.12);
    const rate = (slot: Slot, ...choices: number[]): number =>
      harmless || this.#kinds[slot].length === 0 ? 0 : this.pick(choices);
    this.#rates = {
      tool: rate('tool', 0, 0.3, 0.6, 0.9),
      request: rate('request', 0, 0, 0.25, 0.6),
      args: rate('args', 0, 0, 0.3),
      reply: rate('reply', 0, 0, 0.25),
      structure: rate('structure', 1),
      style: harmless ? 0.4 : this.pick([0, 0.2, 0.5]),
      edge: this.pick([0, 0, 0.4]),
    };
  }

  between(least: number, most: number): number {
    return this.#random.nextInt(least, most);
  }

  chance(probability: number): boolean {
    return probability > 0 && this.between(0, 999) < probability * 1000;
  }

  pick<T>(choices: readonly T[]): T {
    return choices[this.between(0, choices.length - 1)] as T;
  }

  #allows(kind: string, probability: number): boolean {
    return this.#rates.structure > 0 && this.#kinds.structure.includes(kind) && this.chance(probability);
  }

  fault(slot: Slot, kinds = this.#kinds[slot]): Fault {
    const fault: Writable<Fault> = { kind: this.pick(kinds) };
    const variant = this.between(0, (specOf(fault.kind).variants ?? 1) - 1);
    const retryAfterMs = fault.kind.endsWith('.rate-limit') ? this.pick(RETRY_AFTERS_MS) : undefined;
    if (variant > 0) fault.variant = variant;
    if (retryAfterMs !== undefined) fault.retryAfterMs = retryAfterMs;
    if (fault.kind.endsWith('.slow')) fault.delayMs = this.pick(DELAYS_MS);
    if (fault.kind.startsWith('stream.')) fault.at = Math.min(1, this.between(0, 24) / 20);
    return fault;
  }

  /** Once, in a burst around the cap, mixed, or for ever. */
  schedule(slot: 'tool' | 'request', rate = this.#rates[slot]): Schedule {
    if (this.#kinds[slot].length === 0 || !this.chance(rate)) return {};
    const cap = slot === 'tool' ? this.#space.toolAttempts : this.#space.modelAttempts;
    const shape = this.between(0, 9);
    // Only a fault that the loop retries lets the next one in a schedule be met.
    const retried = (): Fault =>
      this.#retried[slot].length > 0 && this.chance(0.7) ? this.fault(slot, this.#retried[slot]) : this.fault(slot);
    const burst = (): Fault => ({ ...retried(), times: Math.max(1, cap + this.pick([-1, -1, 0])) });
    if (shape < 4) return { faults: [this.fault(slot)] };
    if (shape < 6) return { faults: [burst()] };
    if (shape < 7) return { faults: [this.fault(slot)], forever: true };
    if (shape < 8) return { faults: [burst(), this.fault(slot)] };
    const faults = Array.from({ length: this.between(2, 3) }, retried);
    return shape < 9 ? { faults } : { faults, forever: true };
  }

  call(parallel: boolean): Call {
    const call: Writable<Call> = {
      tool: this.between(0, Math.max(0, this.#space.tools - 1)),
      ...this.schedule('tool'),
    };
    if (call.faults && this.#space.fallbacks && this.chance(0.4)) call.fallback = this.schedule('tool', 1);
    if (call.faults && this.#space.sites > 1) call.site = this.between(0, this.#space.sites - 1);
    if (this.chance(this.#rates.args)) call.spoil = this.fault('args');
    else if (this.#allows('reply.same-call-again', 0.04)) call.again = true;
    else if (this.chance(this.#rates.edge)) call.edge = this.between(0, 63);
    if (parallel && this.chance(0.3)) call.delayMs = this.pick([10, 100, 400]);
    return call;
  }

  turn(withCalls: boolean): Turn {
    const turn: Writable<Turn> = this.schedule('request');
    if (withCalls) {
      const length = this.pick([1, 1, 2, 2, 3]);
      turn.calls = Array.from({ length }, () => this.call(length > 1));
    }
    if (this.chance(this.#rates.reply * (withCalls ? 0.6 : 2))) turn.reply = this.fault('reply');
    const styles =
      this.#rates.style > 0
        ? (this.#space.streams ? STYLES : STYLES.slice(0, 3)).filter(() => this.chance(this.#rates.style))
        : [];
    if (styles.length > 0) turn.styles = styles;
    return turn;
  }

  script(callTurns: number, canBeEndless: boolean): Script {
    const turns = Array.from({ length: callTurns }, () => this.turn(true));
    if (canBeEndless && callTurns > 0 && this.#allows('reply.endless-calls', 0.08)) return { turns, endless: true };
    turns.push(this.turn(false));
    return turns.at(-1)?.reply && this.chance(0.3) ? { turns, endless: true } : { turns };
  }

  #callTurns(): number {
    const { steps, tools } = this.#space;
    if (tools === 0) return 0;
    const nearCap = steps <= USUAL_LENGTH ? 0.5 : 4 / steps;
    return this.chance(nearCap)
      ? Math.max(1, steps - this.pick([1, 1, 0]))
      : this.between(this.chance(0.1) ? 0 : 1, Math.min(steps, USUAL_LENGTH / 2));
  }

  abort(): Abort | undefined {
    if (!this.#allows('caller.abort', 0.2)) return undefined;
    const during = this.pick([
      ...ABORT_POINTS.filter((point) => point !== 'stream' || this.#space.streams),
      'tool',
      'back-off',
      'back-off',
    ] as const);
    return during === 'start' ? { during } : { during, skip: this.pick([0, 0, 1, 2]) };
  }

  scenario(): Scenario {
    const { sideRequests, directRuns, conversation, steps, kinds } = this.#space;
    const hasModel =
      kinds.some((kind) => specOf(kind).slot !== 'tool' && kind !== 'caller.abort') || this.#space.tools > 0;
    const scenario: Writable<Scenario> = hasModel
      ? this.script(this.#callTurns(), steps <= USUAL_LENGTH || this.chance(USUAL_LENGTH / steps))
      : { turns: [] };
    // In a pipeline, the earlier agents answer first.
    const earlier = this.#space.phases > 1 ? this.between(0, this.#space.phases - 1) : 0;
    scenario.turns = [...Array.from({ length: earlier }, () => ({})), ...scenario.turns];
    if (sideRequests > 0 && this.chance(0.5)) {
      const turns = Array.from({ length: this.between(1, Math.min(sideRequests, 4)) }, () =>
        this.turn(this.chance(0.3)),
      );
      scenario.side = this.#allows('reply.endless-calls', 0.2) ? { turns, endless: true } : { turns };
    }
    if (directRuns > 0)
      scenario.direct = Array.from({ length: directRuns + 1 }, () =>
        this.schedule('tool', hasModel ? this.#rates.tool / 2 : 0.8),
      );
    const abort = this.abort();
    if (abort) scenario.abort = abort;
    if (conversation) scenario.followUp = true;
    return scenario;
  }
}

export function drawer(space: Space): (random: Random, shunned?: ReadonlySet<string>) => Draw {
  const slots = ['reply', 'args', 'request', 'tool', 'structure'] as const;
  const bySlot = Object.fromEntries(slots.map((slot) => [slot, kindsIn(space, slot)])) as Record<Slot, string[]>;
  return (random, shunned = new Set()) => new Draw(random, space, bySlot, shunned);
}

/** Gives fast-check a generator whose shrinking works on any value, drawn or not. */
class Drawn<T> extends Arbitrary<T> {
  constructor(
    private readonly draw: (random: Random) => T,
    private readonly simplify: (value: T) => Iterable<T>,
  ) {
    super();
  }

  generate(random: Random): Value<T> {
    return new Value(this.draw(random), undefined);
  }

  canShrinkWithoutContext(value: unknown): value is T {
    return typeof value === 'object' && value !== null;
  }

  shrink(value: T): Stream<Value<T>> {
    return new Stream(this.simplify(value)[Symbol.iterator]() as IterableIterator<T>).map(
      (candidate) => new Value(candidate, undefined),
    );
  }
}

function* simplerScenarios(scenario: Scenario): Generator<Scenario> {
  for (const [candidate] of simpler(scenario)) yield candidate;
}

/** Whole scenarios, as the search draws them. */
export function scenarioArbitrary(space: Partial<Space> = {}): Arbitrary<Scenario> {
  const draw = drawer({ ...DEFAULT_SPACE, ...space });
  return new Drawn((random) => draw(random).scenario(), simplerScenarios);
}

/** One reply, with its request faults and calls. */
export function turnArbitrary(space: Partial<Space> = {}): Arbitrary<Turn> {
  const draw = drawer({ ...DEFAULT_SPACE, ...space });
  return new Drawn(
    (random) => draw(random).turn(random.nextBoolean()),
    function* (turn) {
      for (const { turns } of simplerScenarios({ turns: [turn] })) if (turns[0]) yield turns[0];
    },
  );
}

/** The faults that successive attempts at a tool, or at a model request, meet. */
export function scheduleArbitrary(slot: 'tool' | 'request', space: Partial<Space> = {}): Arbitrary<Schedule> {
  const draw = drawer({ ...DEFAULT_SPACE, ...space });
  return new Drawn(
    (random) => draw(random).schedule(slot, 1),
    function* (schedule) {
      for (const { direct } of simplerScenarios({ turns: [], direct: [schedule] })) if (direct?.[0]) yield direct[0];
    },
  );
}

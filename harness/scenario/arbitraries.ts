import fc, { type Arbitrary } from 'fast-check';
import { DAYS, TIMES } from './calendar.js';
import { kindsIn, specOf, type Fault, type FaultsBySlot, type Slot } from './faults/index.js';
import { mixArbitrary, type Mix } from './mix.js';
import {
  ABORT_POINTS,
  CRASH_POINTS,
  LEAVE_POINTS,
  STYLES,
  UNSTREAMED_STYLES,
  withoutFaults,
  type Abort,
  type Call,
  type Neighbour,
  type Scenario,
  type Schedule,
  type Script,
  type Stop,
  type StopPoint,
  type Turn,
} from './scenario.js';
import type { Space } from './space.js';

export const RETRY_AFTERS_MS = [undefined, 1000, 7000, 30_000, 90_000, 3_600_000];
/** Either side of the timeouts that loops commonly set, and inside Node's own. */
export const DELAYS_MS = [3000, 12_000, 45_000, 130_000, 290_000];
/** Beyond this many turns a scenario is dear, so few go all the way to the cap. */
const USUAL_LENGTH = 8;
const MOST_CALLS = 12;
const MOST_MESSAGES = 12;
/** Together, just after, and in each of the other run's first waits. */
const ARRIVALS_MS = [0, 0, 1, 10, 30, 500, 990, 1010, 1050, 1200, 2010];

const NOTHING = fc.constant({});
const VARIED = {
  retryAfterMs: fc.constantFrom(...RETRY_AFTERS_MS).map((retryAfterMs) => (retryAfterMs ? { retryAfterMs } : {})),
  delayMs: fc.constantFrom(...DELAYS_MS).map((delayMs) => ({ delayMs })),
  at: fc.nat(24).map((twentieths) => ({ at: Math.min(1, twentieths / 20) })),
};
const HARMLESS_DELAY = fc.record({ delayMs: fc.constantFrom(10, 100, 400) });
const EDGE = fc.record({ edge: fc.nat(63) });
const SEED = fc.record({ seed: fc.integer({ min: 2, max: 99_999 }) });
const START = fc
  .tuple(fc.constantFrom(...DAYS), fc.constantFrom(...TIMES))
  .map(([day, time]) => ({ startsAt: `${day}T${time}` }));

/** Picks among arbitraries by their chances. The last takes what is left. */
function either<T>(
  chances: readonly (readonly [chance: number, Arbitrary<T>])[],
  otherwise: Arbitrary<T>,
): Arbitrary<T> {
  const weighted = chances
    .filter(([chance]) => chance > 0)
    .map(([chance, arbitrary]) => ({ weight: Math.ceil(chance * 1000), arbitrary }));
  const rest = weighted.reduce((left, { weight }) => left - weight, 1000);
  return weighted.length === 0 ? otherwise : fc.oneof({ weight: Math.max(0, rest), arbitrary: otherwise }, ...weighted);
}

/** Some fields, with this chance; otherwise none. They are built only if they can be drawn. */
function sometimes<T extends object>(chance: number, fields: () => Arbitrary<T>): Arbitrary<Partial<T>> {
  return chance > 0 ? either<Partial<T>>([[chance, fields()]], NOTHING) : NOTHING;
}

/** One object with the fields of all the parts. */
function merged<T extends object>(...parts: Arbitrary<Partial<T>>[]): Arbitrary<T> {
  return fc.tuple(...parts.filter((part) => part !== NOTHING)).map((drawn) => Object.assign({}, ...drawn));
}

function stopArbitrary<Point extends StopPoint>(points: readonly Point[]): Arbitrary<Stop<Point>> {
  return fc
    .tuple(fc.constantFrom(...points), fc.constantFrom(0, 0, 1, 2))
    .map(([during, skip]) => (during === 'start' ? { during } : { during, skip }));
}

/** Every form of one kind. */
export function faultArbitrary<Kind extends Fault['kind']>(kind: Kind): Arbitrary<Fault & { kind: Kind }> {
  const { variants = 1, varies } = specOf(kind);
  const variant = variants > 1 ? fc.nat(variants - 1).map((drawn) => (drawn ? { variant: drawn } : {})) : NOTHING;
  return merged<Fault>(fc.constant({ kind } as Fault), variant, varies ? VARIED[varies] : NOTHING) as Arbitrary<never>;
}

type Faults = <S extends Slot>(slot: S, kinds: readonly string[]) => Arbitrary<FaultsBySlot[S]>;

/** The arbitraries for the parts of scenarios that have one mix of faults. */
export class Parts {
  readonly #space: Space;
  readonly #mix: Mix;
  readonly #faults: Faults;

  constructor(space: Space, mix: Mix, faults: Faults) {
    this.#space = space;
    this.#mix = mix;
    this.#faults = faults;
  }

  #chanceOf(kind: string, chance: number): number {
    return this.#mix.structure.includes(kind) ? chance : 0;
  }

  /** Once, in a burst around the cap, mixed, or for ever. */
  schedule<S extends 'tool' | 'request'>(
    slot: S,
    chance = this.#mix.rates[slot],
  ): Arbitrary<Schedule<FaultsBySlot[S]>> {
    type Drawn = Schedule<FaultsBySlot[S]>;
    const { kinds, retried } = this.#mix;
    if (kinds[slot].length === 0 || chance === 0) return NOTHING;
    const any = this.#faults(slot, kinds[slot]);
    // Only a fault that the loop retries lets the next one in a schedule be met.
    const likelyRetried = retried[slot].length > 0 ? either([[0.7, this.#faults(slot, retried[slot])]], any) : any;
    const cap = slot === 'tool' ? this.#space.toolAttempts : this.#space.modelAttempts;
    const burst = fc
      .tuple(likelyRetried, fc.constantFrom(cap - 1, cap - 1, cap))
      .map(([fault, times]) => ({ ...fault, times: Math.max(1, times) }));
    const mixed = fc.array(likelyRetried, { minLength: 2, maxLength: 3 });
    return either<Drawn>(
      [
        [0.4 * chance, any.map((fault) => ({ faults: [fault] }))],
        [0.2 * chance, burst.map((fault) => ({ faults: [fault] }))],
        [0.1 * chance, any.map((fault) => ({ faults: [fault], forever: true }))],
        [0.1 * chance, fc.tuple(burst, any).map((faults) => ({ faults }))],
        [0.1 * chance, mixed.map((faults) => ({ faults }))],
        [0.1 * chance, mixed.map((faults) => ({ faults, forever: true }))],
      ],
      NOTHING,
    );
  }

  #calls(): Arbitrary<Call[]> {
    const { tools, sites, fallbacks, approvals } = this.#space;
    const { rates, kinds } = this.#mix;
    const faults = sometimes(rates.tool, () => {
      const schedule = this.schedule('tool', 1);
      return merged<Call>(
        schedule,
        sometimes(fallbacks ? 0.4 : 0, () => fc.record({ fallback: schedule })),
        sites > 1 ? fc.record({ site: fc.nat(sites - 1) }) : NOTHING,
      );
    });
    const args = either<Partial<Call>>(
      [
        [rates.args, rates.args > 0 ? fc.record({ spoil: this.#faults('args', kinds.args) }) : NOTHING],
        [this.#chanceOf('reply.same-call-again', 0.04), fc.constant({ again: true })],
        [rates.edge * (1 - rates.args), EDGE],
      ],
      NOTHING,
    );
    const refused = sometimes(approvals.length > 0 ? 0.35 : 0, () => fc.constant({ refused: true }));
    const call = merged<Call>(fc.record({ tool: fc.nat(Math.max(0, tools - 1)) }), faults, args, refused);
    const parallel = merged<Call>(
      call,
      sometimes(0.3, () => HARMLESS_DELAY),
    );
    return either<Call[]>(
      [
        [0.4, fc.tuple(parallel, parallel)],
        [0.2, fc.tuple(parallel, parallel, parallel)],
        [0.005, fc.array(parallel, { minLength: 4, maxLength: MOST_CALLS, size: 'max' })],
      ],
      fc.tuple(call),
    );
  }

  /** A turn with calls, and one without. */
  turns(): { calling: Arbitrary<Turn>; answering: Arbitrary<Turn> } {
    const { rates, kinds } = this.#mix;
    const schedule = this.schedule('request');
    const possible = this.#space.streams ? STYLES : UNSTREAMED_STYLES;
    const styles =
      rates.style === 0
        ? NOTHING
        : fc.array(fc.nat(99), { minLength: possible.length, maxLength: possible.length }).map((percentiles) => {
            const drawn = possible.filter((_, index) => (percentiles[index] as number) >= 100 * (1 - rates.style));
            return drawn.length > 0 ? { styles: drawn } : {};
          });
    const reply = (chance: number) => sometimes(chance, () => fc.record({ reply: this.#faults('reply', kinds.reply) }));
    return {
      calling: merged<Turn>(schedule, fc.record({ calls: this.#calls() }), reply(rates.reply * 0.6), styles),
      answering: merged<Turn>(schedule, reply(rates.reply * 2), styles),
    };
  }

  #script({ calling, answering }: ReturnType<Parts['turns']>): Arbitrary<Script> {
    const { steps, tools, phases } = this.#space;
    const between = (least: number, most: number) =>
      fc.array(calling, { minLength: least, maxLength: most, size: 'max' });
    const callTurns =
      tools === 0
        ? fc.constant([])
        : either<readonly Turn[]>(
            [
              [steps <= USUAL_LENGTH ? 0.5 : 4 / steps, between(Math.max(1, steps - 1), steps)],
              [0.01, fc.constant([])],
            ],
            between(1, Math.min(steps, USUAL_LENGTH / 2)),
          );
    const endlessCalls = this.#chanceOf('reply.endless-calls', 0.08) * Math.min(1, USUAL_LENGTH / steps);
    // In a pipeline, the earlier agents answer first.
    const earlierAnswers = fc.array(NOTHING, { maxLength: Math.max(0, phases - 1), size: 'max' });
    return fc.tuple(earlierAnswers, callTurns, answering, fc.nat(999)).map(([earlier, calls, last, luck]) => {
      if (calls.length > 0 && luck >= 1000 * (1 - endlessCalls))
        return { turns: [...earlier, ...calls], endless: true };
      const turns = [...earlier, ...calls, last];
      return last.reply && luck % 10 >= 7 ? { turns, endless: true } : { turns };
    });
  }

  #side({ calling, answering }: ReturnType<Parts['turns']>): Arbitrary<Script> {
    const maxLength = Math.min(this.#space.sideRequests, 4);
    return merged<Script>(
      fc.record({ turns: fc.array(either([[0.3, calling]], answering), { minLength: 1, maxLength }) }),
      sometimes(this.#chanceOf('reply.endless-calls', 0.2), () => fc.constant({ endless: true })),
    );
  }

  #stopAt<Point extends StopPoint>(points: readonly Point[]): Arbitrary<Stop<Point>> {
    return stopArbitrary(points.filter((point) => point !== 'stream' || this.#space.streams));
  }

  #abort(): Arbitrary<Abort> {
    return this.#stopAt([...ABORT_POINTS, 'tool', 'back-off', 'back-off']);
  }

  /** The caller stops a run in one way at most. */
  #stop(): Arbitrary<Partial<Scenario>> {
    return either<Partial<Scenario>>(
      [
        [this.#chanceOf('caller.abort', 0.2), fc.record({ abort: this.#abort() })],
        [this.#chanceOf('caller.leave', 0.1), fc.record({ leave: this.#stopAt(LEAVE_POINTS) })],
        [this.#chanceOf('caller.crash', 0.3), fc.record({ crash: this.#stopAt(CRASH_POINTS) })],
      ],
      NOTHING,
    );
  }

  /** A few steps and an answer. */
  #shortScript({ calling, answering }: ReturnType<Parts['turns']>): Arbitrary<Script> {
    const maxLength = this.#space.tools > 0 ? Math.min(2, this.#space.steps - 1) : 0;
    return fc.tuple(fc.array(calling, { maxLength }), answering).map(([calls, last]) => ({ turns: [...calls, last] }));
  }

  /** Runs at once. Those beside the first have no fault but an abort, so that their endings can be judged. */
  #overlapping(turns: ReturnType<Parts['turns']>): Arbitrary<Scenario> {
    const script = this.#shortScript(turns);
    const healthy = script.map(withoutFaults);
    const neighbour = merged<Neighbour>(
      healthy,
      fc.record({ afterMs: fc.constantFrom(...ARRIVALS_MS) }),
      sometimes(this.#chanceOf('caller.abort', 0.15), () => fc.record({ abort: this.#abort() })),
    );
    return merged<Scenario>(
      fc.oneof(script, healthy),
      fc.record({ beside: fc.array(neighbour, { minLength: 1, maxLength: 3 }) }),
    );
  }

  scenario(): Arbitrary<Scenario> {
    const { sideRequests, directRuns, conversation, concurrent, kinds, tools } = this.#space;
    const hasModel = tools > 0 || kinds.some((kind) => specOf(kind).slot !== 'tool' && !kind.startsWith('caller.'));
    const turns = this.turns();
    const direct = () =>
      fc.array(this.schedule('tool', hasModel ? this.#mix.rates.tool / 2 : 0.8), {
        minLength: directRuns + 1,
        maxLength: directRuns + 1,
      });
    const messages = () => fc.array(this.#shortScript(turns), { minLength: 1, maxLength: MOST_MESSAGES, size: 'max' });
    const single = merged<Scenario>(
      hasModel ? this.#script(turns) : fc.constant({ turns: [] }),
      sometimes(sideRequests > 0 ? 0.5 : 0, () => fc.record({ side: this.#side(turns) })),
      directRuns > 0 ? fc.record({ direct: direct() }) : NOTHING,
      this.#stop(),
      sometimes(conversation && hasModel ? 0.05 : 0, () => fc.record({ next: messages() })),
      conversation ? fc.constant({ followUp: true }) : NOTHING,
      sometimes(0.8, () => SEED),
      sometimes(0.2, () => START),
    );
    return concurrent ? either([[0.25, this.#overlapping(turns)]], single) : single;
  }
}

/**
 * Draws a mix of faults, and then `part` of a scenario from that mix. Kinds in `avoided` nearly always end in a failure
 * that is known, and would hide what lies behind them.
 */
export function drawing<T>(
  space: Space,
  part: (parts: Parts) => Arbitrary<T>,
  avoided: ReadonlySet<string> = new Set(),
): Arbitrary<T> {
  const byKind = new Map(space.kinds.map((kind) => [kind, faultArbitrary(kind as Fault['kind'])]));
  const faults = ((slot, kinds) =>
    fc.oneof(...kindsIn(kinds, slot).map((kind) => byKind.get(kind) ?? faultArbitrary(kind)))) as Faults;
  return mixArbitrary(space.kinds, avoided).chain((mix) => part(new Parts(space, mix, faults)));
}

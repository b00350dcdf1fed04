import type { Fault } from './faults/index.js';
import {
  faultKinds,
  STOPS,
  type Call,
  type EarlierRun,
  type Neighbour,
  type Run,
  type Scenario,
  type Schedule,
  type Script,
  type Turn,
} from './scenario.js';

/** A simpler value, and the change that made it, in words. */
export type Step<T> = readonly [simpler: T, change: string];

const LONGEST_UNROLLING = 12;
const SLOW_DELAYS_MS = [3000, 12_000, 45_000];

function without<T extends object>(value: T, ...keys: (keyof T)[]): T {
  const copy = { ...value };
  for (const key of keys) delete copy[key];
  return copy;
}

function* inside<Outer, Inner>(steps: Iterable<Step<Inner>>, rebuild: (inner: Inner) => Outer): Generator<Step<Outer>> {
  for (const [inner, change] of steps) yield [rebuild(inner), change];
}

function* eachOf<T>(items: readonly T[], simplify: (item: T) => Iterable<Step<T>>): Generator<Step<T[]>> {
  for (const [index, item] of items.entries()) yield* inside(simplify(item), (simpler) => items.with(index, simpler));
}

/** Large stretches first, from the end, down to single items. */
function* removals<T>(items: readonly T[], describe: (item: T) => string): Generator<Step<T[]>> {
  for (let size = items.length; size >= 1; size = size === 1 ? 0 : Math.ceil(size / 2)) {
    for (let end = items.length; end >= size; end -= size) {
      yield [items.toSpliced(end - size, size), size === 1 ? describe(items[end - 1] as T) : ''];
    }
  }
}

function smallerNumbers(value: number, least: number): number[] {
  return [...new Set([least, Math.floor((value + least) / 2), value - 1])].filter(
    (smaller) => smaller >= least && smaller < value,
  );
}

function* simplerFault<Kind extends Fault>(fault: Kind): Generator<Step<Kind>> {
  for (const times of smallerNumbers(fault.times ?? 1, 1))
    yield [
      times === 1 ? without(fault, 'times') : { ...fault, times },
      times + 1 === fault.times ? `with ${fault.kind} only ${times === 1 ? 'once' : `${times} times`}` : '',
    ];
  if (fault.times === 1) yield [without(fault, 'times'), ''];
  if (fault.variant !== undefined) yield [without(fault, 'variant'), `with the plainest form of ${fault.kind}`];
  if (fault.retryAfterMs !== undefined) yield [without(fault, 'retryAfterMs'), 'with no retry-after'];
  if ((fault.retryAfterMs ?? 0) > 1000) yield [{ ...fault, retryAfterMs: 1000 }, 'with a retry-after of 1 s'];
  for (const delayMs of SLOW_DELAYS_MS)
    if (delayMs < (fault.delayMs ?? 0)) yield [{ ...fault, delayMs }, `with a delay of ${delayMs / 1000} s`];
  if (fault.at !== undefined) yield [without(fault, 'at'), 'with the stream breaking half-way'];
}

export function* simplerSchedule<T extends Schedule<Fault>>(holder: T): Generator<Step<T>> {
  const { faults = [], forever } = holder;
  yield* inside(
    removals(faults, ({ kind }) => `without ${kind}`),
    (rest) => (rest.length > 0 ? { ...holder, faults: rest } : without(holder, 'faults', 'forever')),
  );
  const total = faults.reduce((sum, { times = 1 }) => sum + times, 0);
  if (faults.length > 1) {
    for (const fault of faults)
      yield [{ ...holder, faults: [{ ...fault, times: total }] }, `with only ${fault.kind}, repeated`];
    for (const [index, fault] of faults.entries()) {
      const next = faults[index + 1];
      if (next && faults.length > 2)
        for (const kept of [fault, next])
          yield [
            {
              ...holder,
              faults: faults.toSpliced(index, 2, { ...kept, times: (fault.times ?? 1) + (next.times ?? 1) }),
            },
            '',
          ];
    }
  }
  if (forever) {
    yield [without(holder, 'forever'), 'if the faults do not go on for ever'];
    if (faults.length === 1 && total < LONGEST_UNROLLING)
      yield [{ ...without(holder, 'forever'), faults: [{ ...faults[0], times: LONGEST_UNROLLING }] }, ''];
  }
  yield* inside(eachOf(faults, simplerFault), (simpler) => ({ ...holder, faults: simpler }));
}

function* simplerCall(call: Call): Generator<Step<Call>> {
  if (call.fallback) {
    yield [without(call, 'fallback'), 'with a healthy fallback'];
    yield* inside(simplerSchedule(call.fallback), (fallback) => ({ ...call, fallback }));
  }
  yield* simplerSchedule(call);
  // Where only the order of finishing matters, a harmless delay does what the fault did.
  if (call.faults?.length && !call.delayMs) yield [{ ...without(call, 'faults', 'forever'), delayMs: 400 }, ''];
  if (call.spoil) {
    yield [without(call, 'spoil'), `without ${call.spoil.kind}`];
    yield* inside(simplerFault(call.spoil), (spoil) => ({ ...call, spoil }));
  }
  if (call.refused) yield [without(call, 'refused'), 'if the call is approved'];
  if (call.again) yield [without(call, 'again'), 'with a new call instead of the repeated one'];
  if (call.edge !== undefined) yield [without(call, 'edge', 'args'), 'with plain arguments'];
  if (call.delayMs) yield [without(call, 'delayMs'), 'if the calls finish in order'];
  if (call.site) yield [without(call, 'site'), ''];
  if (typeof call.tool === 'number')
    for (const tool of smallerNumbers(call.tool, 0)) yield [{ ...call, tool }, 'with another tool'];
}

export function* simplerTurn(turn: Turn): Generator<Step<Turn>> {
  const { calls = [], styles = [], reply } = turn;
  yield* inside(
    removals(styles, (style) => `without the "${style}" variation`),
    (rest) => (rest.length > 0 ? { ...turn, styles: rest } : without(turn, 'styles')),
  );
  yield* simplerSchedule(turn);
  if (reply) {
    yield [without(turn, 'reply'), `without ${reply.kind}`];
    if (calls.length === 0) yield [{ ...without(turn, 'reply'), calls: [{ tool: 0 }] }, ''];
    yield* inside(simplerFault(reply), (simpler) => ({ ...turn, reply: simpler }));
  }
  yield* inside(
    removals(calls, () =>
      calls.length > 1
        ? 'without one of the parallel calls'
        : faultKinds({ turns: [turn] }).length > 0
          ? ''
          : 'without the call',
    ),
    (rest) => (rest.length > 0 ? { ...turn, calls: rest } : without(turn, 'calls')),
  );
  yield* inside(eachOf(calls, simplerCall), (simpler) => ({ ...turn, calls: simpler }));
}

function* simplerScript<T extends Script>(script: T): Generator<Step<T>> {
  const { turns, endless } = script;
  const last = turns.at(-1);
  if (endless) yield [without(script, 'endless'), 'if the last reply does not repeat'];
  yield* inside(
    removals(turns, () => (turns.length > 1 ? 'with one step fewer' : '')),
    (rest) => (rest.length > 0 ? { ...script, turns: rest } : { ...without(script, 'endless'), turns: rest }),
  );
  yield* inside(eachOf(turns, simplerTurn), (simpler) => ({ ...script, turns: simpler }));
  // Prefer a finite run of healthy turns to an endless one, which counts as a fault.
  if (endless && last?.calls?.length && turns.length < LONGEST_UNROLLING) {
    yield [
      {
        ...without(script, 'endless'),
        turns: [...turns, ...Array.from({ length: LONGEST_UNROLLING - turns.length }, () => structuredClone(last))],
      },
      '',
    ];
  }
}

const STOP_NAMES = { abort: 'the abort', leave: "the caller's leaving", crash: 'the crash' };

/** The run with its stop at each earlier moment of the same kind. */
function withEarlierStops<T extends Run>(run: T): T[] {
  return STOPS.flatMap((act) => {
    const { during, skip: skipped = 0 } = run[act] ?? {};
    return Array.from({ length: Math.min(skipped, 4) }, (_, skip) => ({
      ...run,
      [act]: { during, ...(skip > 0 && { skip }) },
    }));
  });
}

function* simplerNeighbour(neighbour: Neighbour): Generator<Step<Neighbour>> {
  if (neighbour.afterMs) yield [without(neighbour, 'afterMs'), 'if the messages arrive together'];
  yield* simplerRun(neighbour);
}

/** The other messages: those served at the same time, and those that follow. */
function* simplerMessages<T extends Run>(scenario: T): Generator<Step<T>> {
  const { beside = [], next = [] } = scenario;
  yield* inside(
    removals(beside, () => (beside.length > 1 ? 'with one run fewer beside it' : 'with no other run beside it')),
    (rest) => (rest.length > 0 ? { ...scenario, beside: rest } : without(scenario, 'beside')),
  );
  yield* inside(
    removals(next, () => 'with one message fewer'),
    (rest) => (rest.length > 0 ? { ...scenario, next: rest } : without(scenario, 'next')),
  );
  // The first message is the one that cannot be removed, so the second takes its place.
  if (next.length > 1) yield [{ ...without(scenario, 'endless'), ...next[0], next: next.slice(1) }, ''];
  yield* inside(eachOf(beside, simplerNeighbour), (simple) => ({ ...scenario, beside: simple }));
  yield* inside(eachOf(next, simplerScript), (simple) => ({ ...scenario, next: simple }));
}

function* simplerRun<T extends Run>(scenario: T): Generator<Step<T>> {
  const { side, direct, abort, followUp, seed, startsAt } = scenario;
  if (seed !== undefined) yield [without(scenario, 'seed'), 'with other random numbers'];
  if (startsAt !== undefined) yield [without(scenario, 'startsAt'), 'on the Monday morning when the process starts'];
  if (followUp) yield [without(scenario, 'followUp'), 'without the next message'];
  for (const act of STOPS) if (scenario[act]) yield [without(scenario, act), `without ${STOP_NAMES[act]}`];
  if (side) yield [without(scenario, 'side'), 'with healthy side requests'];
  if (direct) yield [without(scenario, 'direct'), 'with healthy tools'];
  yield* simplerMessages(scenario);
  for (const earlier of withEarlierStops(scenario))
    yield [earlier, `with ${scenario.abort ? 'an earlier abort' : 'an earlier stop'}`];
  for (const [candidate, change] of simplerScript(scenario)) {
    yield [candidate, change];
    // A stop counts moments, so removing one before it moves it.
    for (const earlier of withEarlierStops(candidate)) yield [earlier, ''];
    // A back-off needs a fault before it; another moment may do without.
    if (abort?.during !== 'back-off' || !change) continue;
    for (const during of ['tool', 'request'] as const) yield [{ ...candidate, abort: { during } }, ''];
  }
  if (side) yield* inside(simplerScript(side), (script) => ({ ...scenario, side: script }));
  if (direct) {
    yield* inside(
      removals(direct, () => ''),
      (rest) => ({ ...scenario, direct: rest }),
    );
    yield* inside(eachOf(direct, simplerSchedule), (schedules) => ({ ...scenario, direct: schedules }));
  }
}

function* simplerEarlierRun(run: EarlierRun): Generator<Step<EarlierRun>> {
  // A report would take these changes for ones to the last run, so they have no words.
  for (const [simple] of simplerRun(run)) yield [simple, ''];
  for (const times of smallerNumbers(run.times ?? 1, 1))
    yield [
      times === 1 ? without(run, 'times') : { ...run, times },
      times + 1 === run.times ? 'after one earlier run fewer' : '',
    ];
}

/** Every scenario one change simpler than this one, the boldest changes first. */
export function* simpler(named: Scenario): Generator<Step<Scenario>> {
  // What is expected of a fixed scenario says nothing about a smaller one.
  const scenario = without(named, 'name');
  yield* simplerRun(scenario);
  const { earlier } = scenario;
  if (!earlier) return;
  for (const [rest] of removals(earlier, () => ''))
    yield rest.length > 0 ? [{ ...scenario, earlier: rest }, ''] : [without(scenario, 'earlier'), 'in a fresh process'];
  yield* inside(eachOf(earlier, simplerEarlierRun), (runs) => ({ ...scenario, earlier: runs }));
}

import { formsIn, specOf, type Fault } from '../scenario/faults/index.js';
import { faultKinds, type Scenario } from '../scenario/scenario.js';
import { simpler, type Step } from '../scenario/simpler.js';

const PLAINEST = ['tool.error', 'model.server-error', 'reply.empty'] as const;
const MOST_FAULTS_TO_EXCHANGE = 3;

/** What a candidate did: the same failure, no failure at all, or something else. */
export type Trial = 'same' | 'passes' | 'other';

export interface NearestPass {
  /** Completes "It passes …". */
  readonly change: string;
  readonly scenario: Scenario;
}

export interface Shrunk {
  readonly scenario: Scenario;
  /** Each single change after which nothing is violated: the parts that matter. */
  readonly passes: readonly NearestPass[];
}

/** The scenario with one of its faults exchanged for another, in every way that `formsFor` offers. */
function* exchanges(scenario: Scenario, formsFor: (fault: Fault) => Fault[]): Generator<Step<Scenario>> {
  const faults: Fault[] = [];
  JSON.stringify(scenario, (key, value) => {
    if (key === 'faults') faults.push(...value);
    if (key === 'reply' && value) faults.push(value);
    return value;
  });
  for (const fault of faults) {
    for (const form of formsFor(fault)) {
      yield [
        JSON.parse(
          JSON.stringify({ ...scenario, name: undefined }, (_key, value) =>
            value === fault ? { ...form, times: fault.times } : value,
          ),
        ),
        '',
      ];
    }
  }
}

function* candidates(scenario: Scenario, kinds: readonly string[]): Generator<Step<Scenario>> {
  yield* simpler(scenario);
  // Where any failure would do, the plainest says so, and is the same on every seed.
  yield* exchanges(scenario, ({ kind }) =>
    PLAINEST.filter((plain) => plain !== kind && kinds.includes(plain) && specOf(plain).slot === specOf(kind).slot).map(
      (plain) => ({ kind: plain }),
    ),
  );
  const faults = faultKinds(scenario).length;
  if (faults < 2 || faults > MOST_FAULTS_TO_EXCHANGE) return;
  // One fault fewer, with another exchanged for a kind that may do the work of both.
  for (const [fewer, change] of simpler(scenario)) {
    if (change && faultKinds(fewer).length === faults - 1)
      yield* exchanges(fewer, ({ kind }) => formsIn(kinds, specOf(kind).slot));
  }
}

export interface Shrinking {
  /** The fault kinds that one fault may be exchanged for, to do the work of two. */
  readonly kinds?: readonly string[];
  readonly goOn?: () => boolean;
  /** The shrinker of the user's own arbitrary. Where it offers anything, the result is one of its values. */
  readonly ownShrinks?: (scenario: Scenario) => Iterable<Scenario>;
}

/** Simplifies the scenario until no single change keeps the same failure, or `goOn` says to stop. */
export async function shrink(
  start: Scenario,
  attempt: (candidate: Scenario) => Promise<Trial>,
  { kinds = [], goOn = () => true, ownShrinks = () => [] }: Shrinking = {},
): Promise<Shrunk> {
  const trials = new Map<string, Trial>([[JSON.stringify(start), 'other']]);
  const tryOnce = async (candidate: Scenario): Promise<Trial> => {
    const key = JSON.stringify(candidate);
    const trial = trials.get(key) ?? (await attempt(candidate));
    // A scenario once left behind is never returned to, so shrinking ends.
    trials.set(key, trial === 'same' ? 'other' : trial);
    return trial;
  };
  let best = start;
  let hasOwnShrinker = false;
  for (let previous; previous !== best;) {
    previous = best;
    for (const candidate of ownShrinks(best)) {
      hasOwnShrinker = true;
      if (!goOn()) break;
      if ((await tryOnce(candidate)) !== 'same') continue;
      best = candidate;
      break;
    }
  }
  let passes: NearestPass[] = [];
  // After a success the pass resumes where it was: what failed before it mostly still would.
  for (let resumeAt = 0, done = false; !done;) {
    let position = 0;
    let improved = false;
    passes = [];
    for (const [candidate, change] of candidates(best, kinds)) {
      if (position++ < resumeAt || (hasOwnShrinker && !change)) continue;
      if (!goOn()) return { scenario: best, passes };
      const trial = await tryOnce(candidate);
      if (trial === 'passes' && change) passes.push({ change, scenario: candidate });
      if (trial !== 'same' || hasOwnShrinker) continue;
      best = candidate;
      improved = true;
      break;
    }
    done = !improved && resumeAt === 0;
    resumeAt = improved ? position - 1 : 0;
  }
  return { scenario: best, passes };
}

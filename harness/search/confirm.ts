import { StoppedError } from '../no-verdict.js';
import { faultKinds, type Scenario } from '../scenario/scenario.js';
import { renumberTokens } from '../scenario/token.js';
import { withoutSecrets } from '../secrets/mask.js';
import type { Breach, Executor, Judged } from './judged.js';
import type { Failure } from './results.js';
import { shrink, type Shrunk, type Trial } from './shrink.js';
import type { Example, Sighting } from './tally.js';

const CONFIRMING = { patient: true, detailed: true };
/** Each costs a worker's start-up. */
const MAX_COSTLY_TRIALS = 12;
const MAX_TRIALS = 5000;

export type Confirmed = Omit<Failure, 'savedAs'>;

export interface Confirmation {
  /** Absent if it happens only after other scenarios. */
  readonly failure?: Confirmed;
  /** In a fresh worker, a blocked effect stood in the way of a verdict. */
  readonly voided?: boolean;
  /** There was no time to shrink it to the end, or to run it again. */
  readonly cutShort?: boolean;
}

export interface Confirming {
  readonly executor: Executor;
  readonly patient: boolean;
  /** The fault kinds that one fault may be exchanged for, to do the work of two. */
  readonly kinds: readonly string[];
  /** False once the user has interrupted: what was found is then reported as it is. */
  readonly goOn: () => boolean;
}

/** A loop that allocates as it spins dies of whichever comes first, so any death matches any other. */
function matching(judged: Judged, wanted: Breach, lethal: boolean): Breach | undefined {
  return lethal && judged.lethal
    ? judged.breaches[0]
    : judged.breaches.find(({ signature }) => signature === wanted.signature);
}

function shrinkWith(
  run: (candidate: Scenario) => Promise<Judged | undefined>,
  example: Example,
  breach: Breach,
  goOn: () => boolean,
  inPlay: readonly string[],
  allFresh: boolean,
): Promise<Shrunk> {
  let [trials, costly] = [0, 0];
  const attempt = async (candidate: Scenario): Promise<Trial> => {
    const judged = await run(candidate);
    if (!judged) return 'other';
    trials++;
    if (judged.lethal) costly++;
    return matching(judged, breach, example.lethal)
      ? 'same'
      : judged.breaches.length === 0 && !judged.voided
        ? 'passes'
        : 'other';
  };
  return shrink(
    example.scenario,
    attempt,
    inPlay,
    () => goOn() && costly < MAX_COSTLY_TRIALS && trials < (allFresh ? MAX_COSTLY_TRIALS * 3 : MAX_TRIALS),
  );
}

function describe(
  { firstRun, triggers, largestAmount = 0 }: Sighting,
  { scenario, passes }: Shrunk,
  { detail }: Pick<Judged, 'detail'>,
  seen: Breach,
): Confirmed {
  const { property, signature, fix, frame, amount = Infinity, timeline = [] } = seen;
  const message = largestAmount > amount ? `${seen.message} The most seen was ${largestAmount}.` : seen.message;
  const kinds = faultKinds(scenario);
  const changes = new Map(passes.toReversed().map((pass) => [pass.change, pass]));
  return {
    property,
    signature,
    fix,
    frame,
    foundAtRun: firstRun,
    faults: kinds.length,
    ...renumberTokens({
      scenario: detail?.pinned ?? withoutSecrets(scenario),
      timeline,
      message,
      log: detail?.log ?? '',
    }),
    alsoTriggeredBy: kinds.length === 0 ? [] : [...triggers].filter((kind) => !kinds.includes(kind)).toSorted(),
    passes: withoutSecrets([...changes.values()]).toSorted(
      (a, b) => JSON.stringify(b.scenario).length - JSON.stringify(a.scenario).length,
    ),
  };
}

async function shrinkAndRerun(
  sighting: Sighting,
  { executor, patient, goOn, kinds }: Confirming,
  turn: Promise<unknown>,
): Promise<Confirmation> {
  const fresh = (scenario: Scenario): Promise<Judged> => turn.then(() => executor.runFresh(scenario, CONFIRMING));
  let voided = false;
  for (const example of new Set([...sighting.examples, sighting.first])) {
    const quickly = async (candidate: Scenario): Promise<Judged | undefined> =>
      (await executor.run([candidate], { patient, hasty: example.lethal }))[0];
    let { breach } = sighting;
    let shrunk = await shrinkWith(quickly, example, breach, goOn, kinds, false);
    let judged = await fresh(shrunk.scenario);
    if (!matching(judged, breach, example.lethal)) {
      executor.distrustState();
      // Shrinking may have leaned on state that earlier scenarios left, so it starts over without any.
      if (shrunk.scenario !== example.scenario) judged = await fresh(example.scenario);
      voided ||= judged.voided === true;
      // The loop may break the property in another way when it is new.
      const renewed =
        matching(judged, breach, example.lethal) ??
        judged.breaches.find(({ property }) => property === breach.property);
      if (!renewed) continue;
      breach = renewed;
      shrunk = await shrinkWith(fresh, example, breach, goOn, [], true);
      judged = await fresh(shrunk.scenario);
    }
    const seen = matching(judged, breach, example.lethal);
    if (seen) return { failure: describe(sighting, shrunk, judged, seen), cutShort: !goOn() };
  }
  return { voided };
}

/** Shrinks what was sighted and, once `turn` has come, reruns it in a fresh worker. Without time for that, it stands as seen. */
export async function confirm(
  sighting: Sighting,
  confirming: Confirming,
  turn: Promise<unknown> = Promise.resolve(),
): Promise<Confirmation> {
  try {
    return await shrinkAndRerun(sighting, confirming, turn);
  } catch (error) {
    if (!(error instanceof StoppedError)) throw error;
    const asSeen = { scenario: sighting.first.scenario, passes: [] };
    return { failure: describe(sighting, asSeen, {}, sighting.breach), cutShort: true };
  }
}

/** Shrinks them side by side but confirms them in order, so that the ids in a report do not depend on timing. */
export function confirmAll(sightings: Iterable<Sighting>, confirming: Confirming): Promise<Confirmation[]> {
  const confirmations: Promise<Confirmation>[] = [];
  for (const sighting of sightings) confirmations.push(confirm(sighting, confirming, confirmations.at(-1)));
  return Promise.all(confirmations);
}

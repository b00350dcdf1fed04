import { faultKinds, type Scenario } from '../scenario/scenario.js';
import { renumberTokens } from '../scenario/token.js';
import type { Breach, Executor, Judged } from './judged.js';
import type { Failure } from './results.js';
import { shrink, type Shrunk, type Trial } from './shrink.js';
import type { Example, Sighting } from './tally.js';

const CONFIRMING = { patient: true, detailed: true };
/** Each costs a worker's start-up. */
const MAX_COSTLY_TRIALS = 12;
const MAX_TRIALS = 5000;

export type Confirmed = Omit<Failure, 'savedAs'>;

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
  run: (candidate: Scenario) => Promise<Judged>,
  example: Example,
  breach: Breach,
  goOn: () => boolean,
  inPlay: readonly string[],
  allFresh: boolean,
): Promise<Shrunk> {
  let [trials, costly] = [0, 0];
  const attempt = async (candidate: Scenario): Promise<Trial> => {
    const judged = await run(candidate);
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

/** Shrinks what was sighted and reruns it in a fresh worker. Undefined if it happens only after other scenarios. */
export async function confirm(
  { breach, firstRun, examples, triggers }: Sighting,
  { executor, patient, goOn, kinds: inPlay }: Confirming,
): Promise<Confirmed | undefined> {
  const fresh = (scenario: Scenario): Promise<Judged> => executor.runFresh(scenario, CONFIRMING);
  for (const example of examples) {
    const quickly = async (candidate: Scenario): Promise<Judged> =>
      (await executor.run([candidate], { patient, hasty: example.lethal }))[0] as Judged;
    let shrunk = await shrinkWith(quickly, example, breach, goOn, inPlay, false);
    let judged = await fresh(shrunk.scenario);
    if (!matching(judged, breach, example.lethal)) {
      executor.distrustState();
      // Shrinking may have leaned on state that earlier scenarios left, so it starts over without any.
      if (shrunk.scenario === example.scenario || !matching(await fresh(example.scenario), breach, example.lethal))
        continue;
      shrunk = await shrinkWith(fresh, example, breach, goOn, [], true);
      judged = await fresh(shrunk.scenario);
    }
    const seen = matching(judged, breach, example.lethal);
    if (!seen) continue;
    const kinds = faultKinds(shrunk.scenario);
    const changes = new Map(shrunk.passes.toReversed().map((pass) => [pass.change, pass]));
    return {
      property: seen.property,
      signature: seen.signature,
      fix: seen.fix,
      frame: seen.frame,
      foundAtRun: firstRun,
      faults: kinds.length,
      ...renumberTokens({
        scenario: judged.detail?.pinned ?? shrunk.scenario,
        timeline: seen.timeline ?? [],
        message: seen.message,
        log: judged.detail?.log ?? '',
      }),
      alsoTriggeredBy: kinds.length === 0 ? [] : [...triggers].filter((kind) => !kinds.includes(kind)).toSorted(),
      passes: [...changes.values()].toSorted(
        (a, b) => JSON.stringify(b.scenario).length - JSON.stringify(a.scenario).length,
      ),
    };
  }
  return undefined;
}

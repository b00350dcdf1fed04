import type { Arbitrary } from 'fast-check';
import { NoVerdictError } from '../harness/no-verdict.js';
import { faultKinds, type Scenario } from '../harness/scenario/scenario.js';
import type { Space } from '../harness/scenario/space.js';
import { confirmAll } from '../harness/search/confirm.js';
import { Deaths, runAround, type Running } from '../harness/search/deaths.js';
import { openQuestions } from '../harness/search/gaps.js';
import { Plan } from '../harness/search/plan.js';
import type { LoopResult } from '../harness/search/results.js';
import { earlyEnd } from '../harness/search/search.js';
import { Tally } from '../harness/search/tally.js';
import { whyNotPlayed } from '../harness/search/unplayed.js';
import type { Gap } from '../harness/trace/gap.js';
import { gapsOf, mendedIn, saveAll, sortGaps } from './findings.js';
import type { Settings } from './loop-file/definition.js';
import { withLoop, type OpenLoop } from './loop-file/open.js';
import { parseWith, settingsSchema } from './loop-file/schemas.js';
import { knownFaults } from './loop-file/skipped-faults.js';
import { fits, spaceOf } from './loop-file/space-of.js';
import { suggest } from './loop-file/suggest.js';
import { notesOn, untestedTools, whyNoVerdict } from './notes.js';
import type { Progress } from './progress.js';
import { runSearch } from './run-search.js';
import { acceptedFor, type BaselineEntry } from './stored/baseline.js';
import { savedScenarios, unsavedNote } from './stored/saved-failures.js';
import { startLoop, type Started } from './workers/start.js';

const CI_SEED = 1;

export interface CheckOptions extends Settings {
  /** The folder that paths start from, and that the loop runs in. */
  readonly cwd?: string;
  /** Ends the search early, with what it has found. */
  readonly signal?: AbortSignal;
  readonly onProgress?: (progress: Progress) => void;
  /** Draws every scenario after the probe's, in place of loopcheck's own search. */
  readonly generate?: (space: Space) => Arbitrary<Scenario>;
}

export interface ScenarioOptions extends Pick<CheckOptions, 'cwd' | 'strict' | 'skip'> {
  /** Only this property counts. */
  readonly property?: string;
}

export interface Checked {
  readonly result: LoopResult;
  readonly settings: Settings;
}

/** The loop file's own scenarios. One that cannot be played as written would pass for nothing. */
async function fixedScenarios({ shape, pool }: OpenLoop): Promise<{ scenarios: Scenario[]; gaps: Gap[] }> {
  const known = knownFaults(shape);
  const scenarios = Object.entries(shape.scenarios ?? {}).map(([name, { expect: _expect, ...scenario }]): Scenario => ({
    ...scenario,
    name,
  }));
  const gaps: Gap[] = [];
  for (const scenario of scenarios) {
    const name = scenario.name as string;
    const unknown = faultKinds(scenario).find((kind) => !known.includes(kind));
    const [judged] = unknown ? [] : await pool.run([scenario], { detailed: true });
    const why = unknown ? `there is no fault "${unknown}". ${suggest(unknown, known, '')}` : judged?.stale;
    if (why) throw new NoVerdictError(`The scenario "${name}" cannot be played: ${why}`);
    const unplayed = judged?.violations.length === 0 && whyNotPlayed(scenario, judged);
    if (unplayed)
      gaps.push({
        kind: 'fault-not-delivered',
        subject: name,
        message: `The scenario "${name}" was not played as written: ${unplayed}. Correct it, or take it out of \`scenarios\`.`,
      });
  }
  return { scenarios, gaps };
}

/** Runs what once broke the loop. Returns those of the baseline's entries whose scenario still means what it did. */
async function runRemembered(
  saved: readonly Scenario[],
  baseline: readonly BaselineEntry[],
  tally: Tally,
  deaths: Deaths,
  space: Space,
  running: Running,
): Promise<BaselineEntry[]> {
  // A fixed scenario runs anyway, as the loop file has it now.
  const scenarios = [...baseline.flatMap(({ scenario }) => scenario ?? []), ...saved].filter(
    (scenario) => !scenario.name && fits(scenario, space),
  );
  const results = await runAround(scenarios, 0, deaths, running);
  for (const [index, judged] of results.entries())
    if (judged && !judged.stale) tally.add(scenarios[index] as Scenario, judged, 0);
  return baseline.filter(
    ({ scenario }) => !scenario || (fits(scenario, space) && !results[scenarios.indexOf(scenario)]?.stale),
  );
}

/** Aims a scenario at each thing that the search did not get to, and returns what is unchecked even so. */
async function closeGaps(
  loop: OpenLoop,
  space: Space,
  tally: Tally,
  deaths: Deaths,
  running: Running,
  isOwnSearch: boolean,
): Promise<Gap[]> {
  const { pool, probed, properties, shape, skipsFault } = loop;
  const kinds = knownFaults(shape).filter(
    (kind) => !skipsFault(kind) && (kind !== 'caller.abort' || space.kinds.includes(kind)),
  );
  const scope = { contract: pool.setup.contract, profile: probed.profile, targets: probed.targets, kinds, properties };
  // The user's own arbitrary says which faults the loop is to meet, as `skipFault` would.
  if (isOwnSearch)
    return openQuestions(scope, tally).flatMap(({ gap, scenarios = [] }) =>
      scenarios.some((scenario) => faultKinds(scenario).length > 0) ? [] : [gap],
    );
  const aimed = openQuestions(scope, tally).flatMap(({ scenarios = [] }) => scenarios);
  for (const [index, judged] of (await runAround(aimed, tally.runs, deaths, running)).entries())
    if (judged && !judged.stale) tally.addEvidence(aimed[index] as Scenario, judged, tally.runs);
  return openQuestions(scope, tally).map(({ gap }) => gap);
}

async function checkOpenLoop(loop: OpenLoop, options: CheckOptions): Promise<LoopResult> {
  const { file, boot, settings, pool, probed, timeLimit } = loop;
  const space = spaceOf(loop);
  const seed = settings.seed ?? (process.env.CI || settings.shard ? CI_SEED : Math.floor(Math.random() * 2 ** 31));
  const baseline = await acceptedFor(boot.file, boot.cwd, settings.baseline);
  const fixed = await fixedScenarios(loop);
  const opening = [
    ...probed.scenarios.filter((scenario) => !faultKinds(scenario).some(loop.skipsFault)),
    ...fixed.scenarios,
  ];
  const tally = new Tally(loop.properties, space.kinds);
  tally.noteBlocks([...loop.blockedAtLoad, ...probed.blocked]);
  const deaths = new Deaths();
  const running = { executor: pool, patient: probed.needsPatience, goOn: () => !timeLimit.shrinkingIsOver };

  const saved = await savedScenarios(boot.cwd, file);
  const lookedFor = await runRemembered(saved.scenarios, baseline, tally, deaths, space, running);
  const plan = new Plan(seed, space, opening, options.generate?.(space));
  const searchMs = await runSearch(loop, plan, tally, deaths, opening.length, options.onProgress);
  const stopped = timeLimit.interrupted
    ? 'interrupted'
    : timeLimit.shrinkingIsOver && tally.runs < opening.length
      ? 'out of time'
      : undefined;
  const endedEarly = earlyEnd(pool, deaths);

  const whileShrinking = <T>(work: Promise<T>): Promise<T> =>
    timeLimit.watch(work, () => {
      options.onProgress?.({ phase: 'shrinking', runs: tally.runs, done: 1, failures: tally.groups.size });
      if (timeLimit.shrinkingIsOver) pool.stopJobs();
    });
  // A search that was cut off has left much unchecked, for one reason that it gives.
  const unchecked =
    stopped || endedEarly
      ? []
      : await whileShrinking(closeGaps(loop, space, tally, deaths, running, options.generate !== undefined));
  const confirming = { ...running, kinds: space.kinds, ownShrinks: plan.ownShrinks };
  const confirmations = [
    ...deaths.confirmations.values(),
    ...(await whileShrinking(confirmAll(tally.groups.values(), confirming))),
  ];

  const failures = await saveAll(
    confirmations.flatMap(({ finding }) => finding ?? []),
    baseline,
    loop,
  );
  const allGaps = gapsOf([...fixed.gaps, ...unchecked], confirmations, tally, loop, !stopped && !endedEarly);
  const unaccepted = failures.filter(({ reason }) => !reason);
  const noVerdict = whyNoVerdict(
    tally,
    timeLimit.interrupted ? 'interrupted' : stopped,
    endedEarly,
    unaccepted.length > 0,
  );
  const cutShort = confirmations.filter((confirmation) => confirmation.cutShort).length;
  return {
    file,
    seed,
    shard: settings.shard,
    runs: tally.runs,
    modelRequests: tally.modelRequests,
    searchMs: Math.round(searchMs * 10) / 10,
    failures: unaccepted,
    accepted: failures.filter(({ reason }) => reason),
    ...sortGaps(allGaps, baseline),
    mended: noVerdict || endedEarly ? [] : mendedIn(lookedFor, failures, allGaps, loop),
    limits: pool.setup.contract.limits,
    largest: tally.largest,
    coverage: JSON.parse(JSON.stringify(tally.coverage)),
    untestedTools: untestedTools(loop, tally),
    blocked: [...tally.blocked.values()],
    notes: [...saved.damage, ...unsavedNote(failures), ...notesOn(loop, tally, endedEarly, cutShort)],
    noVerdict,
  };
}

/** The engine behind the command, the vitest entry and the API. */
export async function checkLoop(loop: string | Started, options: CheckOptions): Promise<Checked> {
  const { cwd, signal, onProgress, generate: _generate, ...given } = options;
  const settings = parseWith(settingsSchema, given, 'The options');
  const started = typeof loop === 'string' ? startLoop(loop, cwd) : loop;
  return withLoop(started, { ...settings, signal, onProgress }, async (open) => ({
    result: await checkOpenLoop(open, options),
    settings: open.settings,
  }));
}

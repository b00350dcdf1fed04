import { availableParallelism } from 'node:os';
import type { Arbitrary } from 'fast-check';
import { NoVerdictError } from '../harness/no-verdict.js';
import { faultKinds, type Scenario } from '../harness/scenario/scenario.js';
import { confirmAll, type Confirmed } from '../harness/search/confirm.js';
import { Plan } from '../harness/search/plan.js';
import type { Failure, LoopResult } from '../harness/search/results.js';
import { Deaths, runAround, search } from '../harness/search/search.js';
import type { Space } from '../harness/search/space.js';
import { Tally } from '../harness/search/tally.js';
import { acceptedFor, type BaselineEntry } from './stored/baseline.js';
import type { Settings } from './loop-file/definition.js';
import { notesOn, untestedTools, whyNoVerdict } from './notes.js';
import { withLoop, type OpenLoop } from './loop-file/open.js';
import { JOBS_PER_WORKER } from './workers/pool.js';
import type { Progress } from './progress.js';
import { saveFailure, savedScenarios, unsavedNote } from './stored/saved-failures.js';
import { parseWith, settingsSchema } from './loop-file/schemas.js';
import { spaceOf } from './loop-file/space-of.js';
import { startLoop, type Started } from './workers/start.js';
import { suggest } from './loop-file/suggest.js';
import { nowMs } from './time-limit.js';

const DEFAULT_RUNS = 1000;
const CI_SEED = 1;
/** Another worker pays for its start-up only if about this much work is left for each. */
const WORTH_A_WORKER_MS = 1500;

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
async function fixedScenarios({ shape, pool }: OpenLoop, known: readonly string[]): Promise<Scenario[]> {
  const fixed = Object.entries(shape.scenarios ?? {}).map(([name, { expect: _expect, ...scenario }]): Scenario => ({
    ...scenario,
    name,
  }));
  for (const scenario of fixed) {
    const unknown = faultKinds(scenario).find((kind) => !known.includes(kind));
    const why = unknown
      ? `there is no fault "${unknown}". ${suggest(unknown, known, '')}`
      : (await pool.run([scenario]))[0]?.stale;
    if (why) throw new NoVerdictError(`The scenario "${scenario.name}" cannot be played: ${why}`);
  }
  return fixed;
}

async function runSearch(
  loop: OpenLoop,
  plan: Plan,
  tally: Tally,
  deaths: Deaths,
  leastRuns: number,
  { onProgress }: CheckOptions,
): Promise<number> {
  const { pool, settings, probed, timeLimit } = loop;
  const runs = Math.max(leastRuns, settings.runs ?? (settings.time === undefined ? DEFAULT_RUNS : Infinity));
  const [index = 1, count = 1] = settings.shard?.split('/').map(Number) ?? [];
  const workers = settings.workers ?? availableParallelism();
  if (settings.workers) await pool.growTo(workers);
  const startMs = nowMs();
  const share = (): number => Math.min(1, Math.max((tally.runs * count) / runs, timeLimit.spent));
  const grow = (): void => {
    const spentMs = nowMs() - startMs;
    if (tally.runs >= 100 || spentMs > WORTH_A_WORKER_MS)
      void pool.growTo(Math.min(workers, Math.floor((spentMs / share() - spentMs) / WORTH_A_WORKER_MS)));
    if (tally.sightings.size > 0) pool.warmUp();
    report();
  };
  const failures = (): number => tally.sightings.size + deaths.confirmed.size;
  const report = (): void =>
    onProgress?.({ phase: 'searching', runs: tally.runs, done: share(), failures: failures() });
  // The probe's scenarios and the loop file's own come first, and are not left out for a short time.
  const timeIsUp = (): boolean =>
    timeLimit.shrinkingIsOver || (tally.runs >= leastRuns && timeLimit.searchIsOver(failures() > 0));
  const options = {
    executor: pool,
    plan,
    tally,
    runs,
    shard: { index: index - 1, count },
    patient: probed.needsPatience,
    timeIsUp,
    goOn: () => !timeLimit.shrinkingIsOver,
  };
  const concurrency = (): number => pool.size * JOBS_PER_WORKER + 1;
  await timeLimit.watch(search({ ...options, concurrency, onProgress: grow }, deaths), () => {
    report();
    if (timeIsUp()) pool.stopJobs();
  });
  return nowMs() - startMs;
}

/** A stored scenario must not bring back a fault that the loop file has since switched off. */
function fits(scenario: Scenario, { kinds, conversation }: Space): boolean {
  return faultKinds(scenario).every((kind) => kinds.includes(kind)) && (conversation || !scenario.followUp);
}

/** The baseline's entries that were looked for, and not found. */
function mendedIn(
  baseline: readonly BaselineEntry[],
  failures: readonly Failure[],
  { properties }: OpenLoop,
  space: Space,
): string[] {
  const wasTried = ({ signature, scenario }: BaselineEntry): boolean =>
    properties.includes(signature.split(' | ')[0] as string) && (!scenario || fits(scenario, space));
  return baseline
    .filter(wasTried)
    .map(({ signature }) => signature)
    .filter((accepted) => failures.every(({ signature }) => signature !== accepted));
}

/** Whether the user's code is on an error's stack can depend on timing, so one cause may be seen with a place and without. */
function isPlacedTwin(placed: Confirmed, { property, signature, frame }: Confirmed): boolean {
  return (
    property === 'never-throws' && !frame && !placed.scenario.followUp && placed.signature.startsWith(`${signature} | `)
  );
}

/** One failure per signature, saved, the simplest first. */
function saveAll(
  found: readonly Confirmed[],
  baseline: readonly BaselineEntry[],
  { boot, file, settings, properties }: OpenLoop,
): Promise<Failure[]> {
  const distinct = found
    .toSorted((a, b) => a.faults - b.faults || a.foundAtRun - b.foundAtRun)
    .filter(
      ({ property, signature }, index, all) =>
        properties.includes(property) && all.findIndex((other) => other.signature === signature) === index,
    )
    .filter((failure, _, all) => !all.some((other) => isPlacedTwin(other, failure)));
  const save = async (failure: Confirmed): Promise<Failure> => ({
    ...failure,
    savedAs: await saveFailure(boot.cwd, file, failure, settings),
    reason: baseline.find(({ signature }) => signature === failure.signature)?.reason,
  });
  return Promise.all(distinct.map(save));
}

async function checkOpenLoop(loop: OpenLoop, options: CheckOptions): Promise<LoopResult> {
  const { file, boot, settings, pool, probed, timeLimit } = loop;
  const { space, known, skips } = spaceOf(loop);
  const seed = settings.seed ?? (process.env.CI || settings.shard ? CI_SEED : Math.floor(Math.random() * 2 ** 31));
  const baseline = await acceptedFor(boot.file, boot.cwd, settings.baseline);
  const opening = [
    ...probed.scenarios.filter((scenario) => !faultKinds(scenario).some(skips)),
    ...(await fixedScenarios(loop, known)),
  ];
  const tally = new Tally(loop.properties, space.kinds);
  tally.noteBlocks([...loop.blockedAtLoad, ...probed.blocked]);
  const deaths = new Deaths();
  const running = {
    executor: pool,
    kinds: space.kinds,
    patient: probed.needsPatience,
    goOn: () => !timeLimit.shrinkingIsOver,
  };

  const saved = await savedScenarios(boot.cwd, file);
  // A fixed scenario runs anyway, as the loop file has it now.
  const remembered = [...baseline.flatMap(({ scenario }) => scenario ?? []), ...saved.scenarios].filter(
    (scenario) => !scenario.name && fits(scenario, space),
  );
  for (const [index, judged] of (await runAround(remembered, 0, deaths, running)).entries()) {
    if (judged && !judged.stale) tally.add(remembered[index] as Scenario, judged, 0);
  }
  const plan = new Plan(seed, space, opening, options.generate?.(space));
  const searchMs = await runSearch(loop, plan, tally, deaths, opening.length, options);

  const confirmations = await timeLimit.watch(confirmAll(tally.sightings.values(), running), () => {
    options.onProgress?.({ phase: 'shrinking', runs: tally.runs, done: 1, failures: tally.sightings.size });
    if (timeLimit.shrinkingIsOver) pool.stopJobs();
  });
  const cutShort = confirmations.filter((confirmation) => confirmation.cutShort).length;
  tally.voided += confirmations.filter(({ voided }) => voided).length;
  const unconfirmed = confirmations.filter(({ failure, voided }) => !failure && !voided).length;
  const failures = await saveAll(
    [...deaths.confirmed.values(), ...confirmations.flatMap(({ failure }) => failure ?? [])],
    baseline,
    loop,
  );
  const unaccepted = failures.filter(({ reason }) => !reason);
  const stopped = timeLimit.interrupted
    ? 'interrupted'
    : timeLimit.shrinkingIsOver && tally.runs < opening.length
      ? 'out of time'
      : undefined;
  const noVerdict = whyNoVerdict(tally, stopped, deaths.fatal, unaccepted.length > 0);
  return {
    file,
    seed,
    shard: settings.shard,
    runs: tally.runs,
    modelRequests: tally.modelRequests,
    searchMs: Math.round(searchMs * 10) / 10,
    failures: unaccepted,
    accepted: failures.filter(({ reason }) => reason),
    mended: noVerdict || deaths.fatal ? [] : mendedIn(baseline, failures, loop, space),
    limits: pool.setup.contract.limits,
    largest: tally.largest,
    coverage: JSON.parse(JSON.stringify(tally.coverage)),
    untestedTools: untestedTools(loop, tally),
    blocked: [...tally.blocked.values()],
    notes: [...saved.damage, ...unsavedNote(failures), ...notesOn(loop, tally, deaths, unconfirmed, cutShort)],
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

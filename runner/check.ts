import { availableParallelism } from 'node:os';
import type { Arbitrary } from 'fast-check';
import { NoVerdictError } from '../harness/no-verdict.js';
import { faultKinds, type Scenario } from '../harness/scenario/scenario.js';
import { confirm, type Confirmed } from '../harness/search/confirm.js';
import { Plan } from '../harness/search/plan.js';
import type { Failure, LoopResult } from '../harness/search/results.js';
import { Deaths, runAround, search } from '../harness/search/search.js';
import type { Space } from '../harness/search/space.js';
import { Tally } from '../harness/search/tally.js';
import { acceptedFor } from './baseline.js';
import type { Settings } from './definition.js';
import { notesOn, untestedTools, whyNoVerdict } from './notes.js';
import { withLoop, type OpenLoop } from './open.js';
import { saveFailure, savedScenarios } from './saved-failures.js';
import { durationMs, parseWith, settingsSchema } from './schemas.js';
import { spaceOf } from './space-of.js';
import { startLoop, type Started } from './start.js';
import { suggest } from './suggest.js';

const DEFAULT_RUNS = 1000;
const CI_SEED = 1;
/** Another worker pays for its start-up only if about this much work is left for each. */
const WORTH_A_WORKER_MS = 1500;

export interface Progress {
  readonly runs: number;
  /** From 0 to 1. */
  readonly done: number;
  readonly failures: number;
}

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

/** Unlike `performance.now`, test runners' fake timers leave it alone. */
const nowMs = (): number => process.uptime() * 1000;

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
  { signal, onProgress }: CheckOptions,
): Promise<number> {
  const { pool, settings, probed } = loop;
  const budgetMs = settings.time === undefined ? Infinity : durationMs(settings.time);
  const runs = Math.max(leastRuns, settings.runs ?? (settings.time === undefined ? DEFAULT_RUNS : Infinity));
  const [index = 1, count = 1] = settings.shard?.split('/').map(Number) ?? [];
  const workers = settings.workers ?? availableParallelism();
  if (settings.workers) await pool.growTo(workers);
  const startMs = nowMs();
  const report = (): void => {
    const spentMs = nowMs() - startMs;
    const done = Math.min(1, Math.max((tally.runs * count) / runs, spentMs / budgetMs));
    if (tally.runs >= 100 || spentMs > WORTH_A_WORKER_MS)
      void pool.growTo(Math.min(workers, Math.floor((spentMs / done - spentMs) / WORTH_A_WORKER_MS)));
    if (tally.sightings.size > 0) pool.warmUp();
    onProgress?.({ runs: tally.runs, done, failures: tally.sightings.size + deaths.confirmed.size });
  };
  const timeIsUp = (): boolean => nowMs() - startMs >= budgetMs;
  const options = {
    executor: pool,
    plan,
    tally,
    runs,
    shard: { index: index - 1, count },
    patient: probed.needsPatience,
    timeIsUp,
    goOn: () => !signal?.aborted,
  };
  await search({ ...options, concurrency: () => pool.size + 1, onProgress: report }, deaths);
  return nowMs() - startMs;
}

async function checkOpenLoop(loop: OpenLoop, options: CheckOptions): Promise<LoopResult> {
  const { file, boot, settings, pool, probed } = loop;
  const { contract } = pool.setup;
  const notes: string[] = [];
  const { space, known, skips } = spaceOf(loop);
  const usable = (scenario: Scenario): boolean => !faultKinds(scenario).some(skips);
  const seed = settings.seed ?? (process.env.CI || settings.shard ? CI_SEED : Math.floor(Math.random() * 2 ** 31));
  const baseline = await acceptedFor(boot.file, boot.cwd, settings.baseline);
  const opening = [...probed.scenarios.filter(usable), ...(await fixedScenarios(loop, known))];
  const tally = new Tally(loop.properties, space.kinds);
  tally.noteBlocks(loop.blockedAtLoad);
  const deaths = new Deaths();
  const running = {
    executor: pool,
    kinds: space.kinds,
    patient: probed.needsPatience,
    goOn: () => !options.signal?.aborted,
  };

  // A saved failure must not bring back a fault that the loop file has since switched off.
  const inSpace = (scenario: Scenario): boolean =>
    !scenario.name &&
    faultKinds(scenario).every((kind) => space.kinds.includes(kind)) &&
    (space.conversation || !scenario.followUp);
  const remembered = [
    ...baseline.flatMap(({ scenario }) => scenario ?? []),
    ...(await savedScenarios(boot.cwd, file, notes)),
  ].filter(inSpace);
  for (const [index, judged] of (await runAround(remembered, 0, deaths, running)).entries()) {
    if (judged && !judged.stale) tally.add(remembered[index] as Scenario, judged, 0);
  }
  const searchMs = await runSearch(
    loop,
    new Plan(seed, space, opening, options.generate?.(space)),
    tally,
    deaths,
    opening.length,
    options,
  );

  const confirmed = await Promise.all([...tally.sightings.values()].map((sighting) => confirm(sighting, running)));
  const found = [...deaths.confirmed.values(), ...confirmed.filter((failure) => failure !== undefined)].filter(
    ({ property }) => loop.properties.includes(property),
  );
  const save = async (failure: Confirmed): Promise<Failure> => ({
    ...failure,
    savedAs: await saveFailure(boot.cwd, file, failure, settings),
    reason: baseline.find(({ signature }) => signature === failure.signature)?.reason,
  });
  const failures = await Promise.all(
    found.toSorted((a, b) => a.faults - b.faults || a.foundAtRun - b.foundAtRun).map(save),
  );
  const wasTried = ({ signature, scenario }: (typeof baseline)[number]): boolean =>
    loop.properties.includes(signature.split(' | ')[0] as string) &&
    (!scenario || scenario.name !== undefined || inSpace(scenario));
  const interrupted = !running.goOn();
  const skippedDeath =
    deaths.fatal && failures.every(({ reason }) => reason)
      ? 'The search ended early, because scenarios end the process. Mend that first.'
      : undefined;
  return {
    file,
    seed,
    shard: settings.shard,
    runs: tally.runs,
    modelRequests: tally.modelRequests,
    searchMs: Math.round(searchMs * 10) / 10,
    failures: failures.filter(({ reason }) => !reason),
    accepted: failures.filter(({ reason }) => reason),
    mended: interrupted
      ? []
      : baseline
          .filter((entry) => wasTried(entry) && failures.every(({ signature }) => signature !== entry.signature))
          .map(({ signature }) => signature),
    limits: contract.limits,
    largest: tally.largest,
    coverage: JSON.parse(JSON.stringify(tally.coverage)),
    untestedTools: untestedTools(loop, tally),
    blocked: [...tally.blocked.values()],
    notes: [...notes, ...notesOn(loop, tally, deaths, confirmed.filter((failure) => !failure).length)],
    noVerdict: skippedDeath ?? (failures.length > 0 && tally.runs === 0 ? undefined : whyNoVerdict(tally, interrupted)),
  };
}

/** The engine behind the command, the vitest entry and the API. */
export async function checkLoop(loop: string | Started, options: CheckOptions): Promise<Checked> {
  const { cwd, signal, onProgress: _onProgress, generate: _generate, ...given } = options;
  const settings = parseWith(settingsSchema, given, 'The options');
  const started = typeof loop === 'string' ? startLoop(loop, cwd) : loop;
  return withLoop(started, settings, signal, async (open) => ({
    result: await checkOpenLoop(open, options),
    settings: open.settings,
  }));
}

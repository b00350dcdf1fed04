import { availableParallelism } from 'node:os';
import type { Deaths } from '../harness/search/deaths.js';
import type { Plan } from '../harness/search/plan.js';
import { earlyEnd, search } from '../harness/search/search.js';
import type { Tally } from '../harness/search/tally.js';
import type { OpenLoop } from './loop-file/open.js';
import type { Progress } from './progress.js';
import { nowMs } from './time-limit.js';
import { JOBS_PER_WORKER } from './workers/pool.js';

const DEFAULT_RUNS = 1000;
/** Another worker pays for its start-up only if about this much work is left for each. */
const WORTH_A_WORKER_MS = 1500;

/** Runs the plan within the loop's budget of runs and time, on as many workers as pay. Returns how long that took. */
export async function runSearch(
  loop: OpenLoop,
  plan: Plan,
  tally: Tally,
  deaths: Deaths,
  leastRuns: number,
  onProgress: ((progress: Progress) => void) | undefined,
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
    if (tally.groups.size > 0) pool.warmUp();
    report();
  };
  const failures = (): number => tally.groups.size + deaths.confirmations.size;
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
    if (timeIsUp() || (!deaths.fatal && earlyEnd(pool, deaths))) pool.stopJobs();
  });
  return nowMs() - startMs;
}

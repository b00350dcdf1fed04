import type { Scenario } from '../scenario/scenario.js';
import { runAround, type Deaths, type Running } from './deaths.js';
import type { Executor, Judged } from './judged.js';
import type { Plan } from './plan.js';
import type { Tally } from './tally.js';

/** Small while feedback matters most, then large enough to make the messages cheap. */
const BATCHES = { earlySize: 20, earlyCount: 50, laterSize: 100 };
/** A batch is planned from results at least this many batches old, so that workers need not wait for each other. */
const LAG = { least: 3, most: 64 };
/** Each poisoned worker must be replaced, so the search ends after this many: sooner where there is a finding. */
const MAX_POISONINGS = { violating: 8, all: 60 };

export interface SearchOptions extends Running {
  readonly plan: Plan;
  readonly tally: Tally;
  readonly runs: number;
  /** How many batches may be under way at once. */
  readonly concurrency: () => number;
  readonly shard: { readonly index: number; readonly count: number };
  readonly timeIsUp: () => boolean;
  readonly onProgress: () => void;
}

interface Batch {
  readonly start: number;
  readonly scenarios: readonly Scenario[];
  readonly judged: Promise<(Judged | undefined)[]>;
}

function startOf(batch: number): number {
  const early = Math.min(batch, BATCHES.earlyCount);
  return early * BATCHES.earlySize + (batch - early) * BATCHES.laterSize;
}

/** Why a search did not spend its budget, where the loop is the cause. */
export function earlyEnd({ poisonings }: Executor, { fatal }: Deaths): string | undefined {
  if (fatal) return 'scenarios make the loop spin or crash';
  const isPoisoned = poisonings.violating >= MAX_POISONINGS.violating || poisonings.all >= MAX_POISONINGS.all;
  return isPoisoned ? 'scenarios leave state behind that spoils the next run, and no `reset` clears it' : undefined;
}

/**
 * Runs the plan in batches. Each is planned from the results of earlier ones, taken in run order and up to a
 * point that depends only on its position, so that one seed gives the same findings on any number of workers.
 */
export async function search(options: SearchOptions, deaths: Deaths): Promise<void> {
  const { plan, tally, runs, shard, concurrency } = options;
  const unread: Batch[] = [];
  const running = new Set<Promise<unknown>>();
  const readOldest = async (): Promise<void> => {
    const { start, scenarios, judged } = unread.shift() as Batch;
    for (const [offset, result] of (await judged).entries()) {
      if (!result) continue;
      plan.learn(scenarios[offset] as Scenario, result);
      tally.add(scenarios[offset] as Scenario, result, start + offset + 1);
    }
    options.onProgress();
  };
  for (let number = 0; ; number++) {
    const position = number * shard.count + shard.index;
    const start = startOf(position);
    while (unread.length >= Math.min(LAG.most, Math.max(LAG.least, number >> 2))) await readOldest();
    while (running.size >= concurrency()) await Promise.race(running);
    if (start >= runs || earlyEnd(options.executor, deaths) || !options.goOn() || options.timeIsUp()) break;
    const scenarios = plan.batch(start, Math.min(runs, startOf(position + 1)));
    const judged = runAround(scenarios, start + 1, deaths, options);
    const settled: Promise<unknown> = judged.catch(() => {}).then(() => running.delete(settled));
    running.add(settled);
    unread.push({ start, scenarios, judged });
  }
  while (unread.length > 0) await readOldest();
}

import { faultKinds, type Scenario } from '../scenario/scenario.js';
import { confirm, type Confirmed } from './confirm.js';
import type { Executor, Judged } from './judged.js';
import type { Plan } from './plan.js';
import type { Tally } from './tally.js';

/** Small while feedback matters most, then large enough to make the messages cheap. */
const BATCHES = { earlySize: 20, earlyCount: 50, laterSize: 100 };
/** A batch is planned from results at least this many batches old, so that workers need not wait for each other. */
const LAG = { least: 3, most: 64 };
/** Each death costs seconds, so the search ends after this many distinct ones. */
const MAX_LETHAL = 3;

export interface SearchOptions {
  readonly executor: Executor;
  readonly plan: Plan;
  readonly tally: Tally;
  readonly runs: number;
  /** How many batches may be under way at once. */
  readonly concurrency: () => number;
  readonly shard: { readonly index: number; readonly count: number };
  readonly patient: boolean;
  readonly timeIsUp: () => boolean;
  readonly goOn: () => boolean;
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

/** Scenarios that kill their worker. They are shrunk at once, so that the search can steer round their like. */
export class Deaths {
  readonly confirmed = new Map<string, Confirmed>();
  readonly #triggers: string[][] = [];
  #queue: Promise<unknown> = Promise.resolve();

  get fatal(): boolean {
    return this.#triggers.length >= MAX_LETHAL || this.#triggers.some(({ length }) => length === 0);
  }

  wouldKill(scenario: Scenario): boolean {
    if (this.#triggers.length === 0) return false;
    const kinds = faultKinds(scenario);
    return this.fatal || this.#triggers.some((trigger) => trigger.every((kind) => kinds.includes(kind)));
  }

  investigate(
    scenario: Scenario,
    judged: Judged,
    run: number,
    { executor, goOn }: Pick<SearchOptions, 'executor' | 'goOn'>,
  ): Promise<unknown> {
    return (this.#queue = this.#queue.then(async () => {
      const [breach] = judged.breaches;
      if (!breach || this.wouldKill(scenario)) return;
      const known = this.confirmed.get(breach.signature);
      if (known) {
        // The same place again: its faults are steered round without the cost of shrinking.
        this.#triggers.push(faultKinds(scenario));
        return;
      }
      const sighting = {
        breach,
        firstRun: run,
        first: { scenario, faults: faultKinds(scenario).length, lethal: true },
        examples: [],
        triggers: new Set<string>(),
      };
      const { failure } = await confirm(sighting, { executor, patient: false, goOn, kinds: [] });
      if (failure) {
        if (!this.confirmed.has(failure.signature)) this.confirmed.set(failure.signature, failure);
        this.#triggers.push(faultKinds(failure.scenario));
      }
    }));
  }
}

/** Runs the scenarios, but none that is known to kill a worker: those are left undefined. */
export async function runAround(
  scenarios: readonly Scenario[],
  firstRun: number,
  deaths: Deaths,
  options: Pick<SearchOptions, 'executor' | 'goOn' | 'patient'>,
): Promise<(Judged | undefined)[]> {
  const results: (Judged | undefined)[] = scenarios.map(() => undefined);
  for (let from = 0; from < scenarios.length && options.goOn();) {
    const indexes = scenarios.flatMap((scenario, index) =>
      index >= from && !deaths.wouldKill(scenario) ? [index] : [],
    );
    if (indexes.length === 0) break;
    const judged = await options.executor.run(
      indexes.map((index) => scenarios[index] as Scenario),
      { patient: options.patient },
    );
    judged.forEach((result, at) => (results[indexes[at] as number] = result));
    const last = indexes[judged.length - 1] as number;
    const lethal = judged.at(-1)?.lethal ? judged.at(-1) : undefined;
    if (!lethal) break;
    await deaths.investigate(scenarios[last] as Scenario, lethal, firstRun && firstRun + last, options);
    results[last] = { ...lethal, breaches: [] };
    from = last + 1;
  }
  return results;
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
    if (start >= runs || deaths.fatal || !options.goOn() || options.timeIsUp()) break;
    const scenarios = plan.batch(start, Math.min(runs, startOf(position + 1)));
    const judged = runAround(scenarios, start + 1, deaths, options);
    const settled: Promise<unknown> = judged.catch(() => {}).then(() => running.delete(settled));
    running.add(settled);
    unread.push({ start, scenarios, judged });
  }
  while (unread.length > 0) await readOldest();
}

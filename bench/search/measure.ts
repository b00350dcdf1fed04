import { fileURLToPath } from 'node:url';
import { confirmAll } from '../../dist/harness/search/confirm.js';
import { Deaths } from '../../dist/harness/search/deaths.js';
import { Plan } from '../../dist/harness/search/plan.js';
import { search } from '../../dist/harness/search/search.js';
import { Tally } from '../../dist/harness/search/tally.js';
import { withLoop, type OpenLoop } from '../../dist/runner/loop-file/open.js';
import { spaceOf } from '../../dist/runner/loop-file/space-of.js';
import { startLoop } from '../../dist/runner/workers/start.js';
import type { PlantedBug } from '../planted/cases.js';
import { uniformScenarios } from './uniform.js';

// Drives the engine's parts directly, so that twenty seeds share one start-up and each stops at its first find.

export const BUDGET = 1000;
export const UNIFORM_BUDGET = 10_000;

export interface Find {
  /** Infinity if the budget ran out. */
  readonly run: number;
  readonly faults?: number;
}

async function firstFind(loop: OpenLoop, bug: PlantedBug, seed: number, uniform: boolean): Promise<Find> {
  const space = spaceOf(loop);
  const tally = new Tally(loop.properties, space.kinds);
  const deaths = new Deaths();
  const wanted = () =>
    [...tally.groups.values()].filter(({ violation }) => bug.breaksOneOf.includes(violation.property));
  const lethal = () => [...deaths.confirmations.values()].flatMap(({ finding }) => finding ?? []);
  const plan = new Plan(seed, space, loop.probed.scenarios, uniform ? uniformScenarios(space) : undefined);
  const running = { executor: loop.pool, kinds: space.kinds, patient: false, goOn: () => true };
  const timeIsUp = (): boolean => wanted().length + lethal().length > 0;
  await search(
    {
      ...running,
      plan,
      tally,
      runs: uniform ? UNIFORM_BUDGET : BUDGET,
      shard: { index: 0, count: 1 },
      concurrency: () => 2,
      timeIsUp,
      onProgress() {},
    },
    deaths,
  );
  if (uniform)
    return {
      run: Math.min(...wanted().map(({ firstRun }) => firstRun), ...lethal().map(({ foundAtRun }) => foundAtRun)),
    };
  const confirmed = await confirmAll(wanted(), running);
  const failures = [...lethal(), ...confirmed.flatMap(({ finding }) => finding ?? [])];
  return {
    run: Math.min(...failures.map(({ foundAtRun }) => foundAtRun)),
    faults: Math.min(...failures.map(({ faults }) => faults)),
  };
}

export function measureBug(bug: PlantedBug, seeds: number): Promise<{ search: Find[]; uniform: Find[] }> {
  process.env.PLANTED_BUG = bug.name;
  return withLoop(startLoop(fileURLToPath(new URL(`../planted/${bug.file}`, import.meta.url))), {}, async (loop) => {
    const finds = { search: [] as Find[], uniform: [] as Find[] };
    for (let seed = 1; seed <= seeds; seed++) {
      finds.search.push(await firstFind(loop, bug, seed, false));
      finds.uniform.push(await firstFind(loop, bug, seed, true));
    }
    return finds;
  }).finally(() => delete process.env.PLANTED_BUG);
}

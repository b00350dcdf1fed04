import { existsSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { NoVerdictError } from '../harness/no-verdict.js';
import { FAULTS } from '../harness/scenario/faults/index.js';
import { faultKinds, type Scenario } from '../harness/scenario/scenario.js';
import type { Judged } from '../harness/search/judged.js';
import type { Failure } from '../harness/search/results.js';
import type { TimelineEntry } from '../harness/trace/timeline.js';
import type { ScenarioOptions } from './check.js';
import { withLoop, type OpenLoop } from './loop-file/open.js';
import type { SavedFailure } from './stored/saved-failures.js';
import { startLoop } from './workers/start.js';
import { suggest } from './loop-file/suggest.js';
import { WorkerProcess } from './workers/worker-process.js';
import type { RunReply } from './worker/protocol.js';

const MODE = { patient: true, detailed: true };

export interface Replayed {
  readonly failures: readonly Failure[];
  readonly timeline: readonly TimelineEntry[];
}

async function underDebugger({ boot, pool }: OpenLoop, scenario: Scenario): Promise<Judged> {
  const worker = new WorkerProcess({ ...boot, debugging: true });
  try {
    const { error } = await worker.loaded;
    if (error) throw new NoVerdictError(error);
    const reply = await worker.ask<RunReply>({
      setup: { ...pool.setup, healthy: undefined },
      run: { scenarios: [scenario], mode: MODE, careful: false, spinLimitMs: 0 },
    });
    return reply.results[0] as Judged;
  } finally {
    await worker.kill();
  }
}

function checkApplies({ properties, shape, probed }: OpenLoop, scenario: Scenario, property: string | undefined): void {
  if (property !== undefined && !properties.includes(property)) {
    throw new NoVerdictError(
      `The property "${property}" is not in play for this loop. ${suggest(property, properties)}`,
    );
  }
  const unknown = faultKinds(scenario).find((kind) => !(kind in FAULTS) && !Object.hasOwn(shape.faults ?? {}, kind));
  if (unknown)
    throw new NoVerdictError(
      `There is no fault "${unknown}". ${suggest(unknown, Object.keys(FAULTS), '`loopcheck list` names them.')}`,
    );
  const { tools, directSites } = probed.profile;
  const outOfReach = scenario.turns
    .flatMap(({ calls = [] }) => calls)
    .find(({ tool, faults }) => faults?.length && tools.some(({ name, sites }) => name === tool && sites.length === 0));
  if (outOfReach || (scenario.direct?.length && directSites.length === 0)) {
    throw new NoVerdictError(
      `The scenario no longer applies: loopcheck cannot fault ${outOfReach?.tool ?? 'the tool'} any more. Name it in \`tools\` or \`reach\`.`,
    );
  }
}

/** Runs one scenario in a fresh worker. */
export function runScenario(
  loopFile: string,
  scenario: Scenario,
  { cwd, property, strict, skip }: ScenarioOptions,
  debugging = false,
): Promise<Replayed> {
  return withLoop(startLoop(loopFile, cwd), { strict, skip }, async (loop) => {
    checkApplies(loop, scenario, property);
    const {
      breaches,
      stale,
      voided,
      blocked = [],
      detail,
    } = await (debugging ? underDebugger(loop, scenario) : loop.pool.runFresh(scenario, MODE));
    if (stale)
      throw new NoVerdictError(`The scenario no longer applies: ${stale}. Run \`loopcheck run\` to search again.`);
    const failures = breaches
      .filter((breach) => (property ?? breach.property) === breach.property)
      .map(({ timeline = [], kind: _kind, amount: _amount, ...breach }) => ({
        ...breach,
        timeline,
        scenario,
        foundAtRun: 0,
        faults: faultKinds(scenario).length,
        alsoTriggeredBy: [],
        passes: [],
        log: detail?.log ?? '',
        savedAs: '',
      }));
    if (voided && failures.length === 0)
      throw new NoVerdictError(
        `The loop went wrong after loopcheck blocked "${blocked[0]?.target}". Give the tool a \`standIn\`, or add ${blocked[0]?.remedy}.`,
      );
    return { failures, timeline: detail?.timeline ?? [] };
  });
}

/** The loop file is named from the folder that the search ran in: this one, or the one that holds `.loopcheck`. */
export function loopFileOf(savedPath: string, { loopFile }: SavedFailure): { cwd: string; file: string } {
  const cwd = [process.cwd(), resolve(dirname(savedPath), '../..')].find((folder) =>
    existsSync(resolve(folder, loopFile)),
  );
  if (!cwd)
    throw new NoVerdictError(
      `The saved failure is for ${loopFile}, which is not there. Run this from the project's folder, or correct \`loopFile\` in ${savedPath}.`,
    );
  return { cwd, file: resolve(cwd, loopFile) };
}

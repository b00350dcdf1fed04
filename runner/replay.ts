import { existsSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { NoVerdictError } from '../harness/no-verdict.js';
import { FAULTS } from '../harness/scenario/faults/index.js';
import { faultKinds, type Scenario } from '../harness/scenario/scenario.js';
import type { Judged } from '../harness/search/judged.js';
import type { Failure } from '../harness/search/results.js';
import { whyNotPlayed } from '../harness/search/unplayed.js';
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
      run: { scenarios: [scenario], mode: MODE, checksHealth: false, spinLimitMs: 0 },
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

/** Why the property that the scenario once broke could not break now, whatever the loop did. */
function whyNotChecked(
  { properties, pool }: OpenLoop,
  { gaps = [] }: Judged,
  property: string | undefined,
): string | undefined {
  const { limits, profile } = pool.setup.contract;
  if (property === undefined) return undefined;
  if (!properties.includes(property)) return `${property} is no longer in play for this loop`;
  if (property === 'step-cap' && limits.steps === undefined) return 'the loop file no longer has limits.steps';
  if (property === 'step-cap' && gaps.length > 0)
    return 'agents ran side by side, and their steps could not be told apart';
  if (property === 'retry-cap' && (limits.toolAttempts ?? limits.modelAttempts) === undefined)
    return 'the loop file no longer limits attempts';
  const readsOutcome = ['honest-outcome', 'definite-outcome', 'makes-progress', 'recovers'].includes(property);
  return readsOutcome && profile?.outcome.unreadable
    ? 'what run() returns no longer tells success from failure'
    : undefined;
}

export interface Replaying extends ScenarioOptions {
  /** The property that it broke when it was saved. The others count too. */
  readonly foundAs?: string;
  readonly debugging?: boolean;
}

/** Runs one scenario in a fresh worker. */
export function runScenario(
  loopFile: string,
  scenario: Scenario,
  { cwd, property, strict, skip, foundAs, debugging }: Replaying,
): Promise<Replayed> {
  return withLoop(startLoop(loopFile, cwd), { strict, skip }, async (loop) => {
    checkApplies(loop, scenario, property);
    const judged = await (debugging
      ? underDebugger(loop, scenario)
      : loop.pool.runFresh(scenario, { ...MODE, recordsThrows: true }));
    const { violations, stale, voided, blocked = [], detail } = judged;
    if (stale)
      throw new NoVerdictError(`The scenario no longer applies: ${stale}. Run \`loopcheck run\` to search again.`);
    const failures = violations
      .filter((violation) => (property ?? violation.property) === violation.property)
      .map(({ timeline = [], kind: _kind, amount: _amount, gaveUp: _gaveUp, ...violation }) => ({
        ...violation,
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
    const unplayed =
      failures.length === 0 && (whyNotPlayed(scenario, judged) ?? whyNotChecked(loop, judged, property ?? foundAs));
    if (unplayed)
      throw new NoVerdictError(
        `The scenario shows nothing any more: ${unplayed}. Run \`loopcheck run\` to search again.`,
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

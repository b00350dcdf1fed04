import { fileURLToPath } from 'node:url';
import { NoVerdictError } from '../harness/no-verdict.js';
import type { Scenario } from '../harness/scenario/scenario.js';
import { standingOf, type LoopResult } from '../harness/search/results.js';
import { obstaclesOf } from '../reports/summary.js';
import { describeFailures } from '../reports/terminal.js';
import { checkLoop, type CheckOptions, type ScenarioOptions } from './check.js';
import { writeReports } from './stored/outputs.js';
import { runScenario } from './replay.js';
import { parseWith, scenarioSchema } from './loop-file/schemas.js';

const toPath = (file: string | URL): string =>
  file instanceof URL || String(file).startsWith('file:') ? fileURLToPath(String(file)) : file;

export async function check(loopFile: string | URL, options: CheckOptions = {}): Promise<LoopResult> {
  const checked = await checkLoop(toPath(loopFile), options);
  await writeReports([checked], options.cwd);
  const { result } = checked;
  if (standingOf(result) === 'unknown') throw new NoVerdictError(obstaclesOf(result).join('\n'));
  return result;
}

export async function assertScenario(
  loopFile: string | URL,
  scenario: Scenario,
  options: ScenarioOptions = {},
): Promise<void> {
  const { failures } = await runScenario(
    toPath(loopFile),
    parseWith(scenarioSchema, scenario, 'The scenario'),
    options,
  );
  if (failures.length > 0) throw new Error(describeFailures(failures));
}

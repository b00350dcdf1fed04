import { basename, dirname, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { describe, expect, test } from 'vitest';
import { NoVerdictError } from '../harness/no-verdict.js';
import type { Scenario } from '../harness/scenario/scenario.js';
import { emptyResult, type LoopResult } from '../harness/search/results.js';
import { caveatsOf } from '../reports/summary.js';
import { describeFailures } from '../reports/terminal.js';
import { printable } from '../reports/text.js';
import type { CheckOptions, ScenarioOptions } from './check.js';
import { startLoop } from './workers/start.js';
import { importedPath, watchSources } from './vitest-watch.js';

/**
 * `() => import("./agent.loop.js")`, which is never called but lets watch mode follow the loop's files;
 * or a path from the test file's folder.
 */
export type LoopFile = (() => Promise<unknown>) | string | URL;

const SCENARIO_TIMEOUT_MS = 120_000;

function pathOf(loop: LoopFile): string {
  if (typeof loop === 'function') return importedPath(loop);
  return loop instanceof URL ? fileURLToPath(loop) : resolve(dirname(expect.getState().testPath ?? 'index.js'), loop);
}

async function search(file: string, options: CheckOptions): Promise<LoopResult> {
  let started;
  try {
    started = startLoop(file, options.cwd);
    const [{ checkLoop }, { writeReports }] = await Promise.all([import('./check.js'), import('./stored/outputs.js')]);
    const checked = await checkLoop(started, options);
    await writeReports([checked], options.cwd);
    return checked.result;
  } catch (error) {
    if (error instanceof NoVerdictError) return emptyResult(file, error.message);
    throw error;
  } finally {
    await started?.worker.kill();
  }
}

/** The stack would only point into loopcheck. */
function fail(message: string): never {
  throw Object.assign(new Error(message), { stack: '' });
}

/**
 * Adds one test per property. The search runs once, in loopcheck's own workers, so the test
 * file's mocks, msw server and fake timers neither see it nor change it.
 */
export function testLoop(loop: LoopFile, options: CheckOptions = {}): void {
  const file = pathOf(loop);
  describe(basename(file), async () => {
    const [result] = await Promise.all([search(file, options), watchSources(file)]);
    const { noVerdict, gaps, failures, accepted, coverage } = result;
    for (const [label, text] of caveatsOf(result)) console.warn(`loopcheck ${label}: ${printable(text)}`);
    if (noVerdict) test('has a verdict', () => fail(printable(noVerdict)));
    for (const { kind, subject, message } of gaps)
      test(printable(`has no gap: ${kind}, ${subject}`), () => fail(printable(message)));
    for (const [name, { held }] of Object.entries(coverage.properties)) {
      test(printable(name), ({ skip }) => {
        const own = failures.filter(({ property }) => property === name);
        if (own.length > 0) fail(`${describeFailures(own)}\n     seed ${result.seed}`);
        if (held === 0 && accepted.every(({ property }) => property !== name)) skip('not exercised');
        // For projects that set `expect.requireAssertions`.
        expect(own).toHaveLength(0);
      });
    }
  });
}

/** Adds a test that runs one scenario. `loopcheck reproduce` writes these. */
export function testScenario(name: string, loop: LoopFile, scenario: Scenario, options?: ScenarioOptions): void {
  const file = pathOf(loop);
  test(name, { timeout: SCENARIO_TIMEOUT_MS }, async () => {
    const [{ assertScenario }] = await Promise.all([import('./api.js'), watchSources(file)]);
    const problem = await assertScenario(file, scenario, options).catch((error: Error) => error.message);
    if (problem) fail(problem);
    expect(problem).toBeUndefined();
  });
}

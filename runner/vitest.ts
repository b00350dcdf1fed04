import { basename, dirname, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { describe, expect, test } from 'vitest';
import { NoVerdictError } from '../harness/no-verdict.js';
import { emptyResult, type LoopResult } from '../harness/search/results.js';
import { caveatsOf } from '../reports/summary.js';
import { describeFailures } from '../reports/terminal.js';
import { printable } from '../reports/text.js';
import type { CheckOptions } from './check.js';
import { startLoop } from './start.js';
import { importedPath, watchSources } from './vitest-watch.js';

async function search(file: string, options: CheckOptions): Promise<LoopResult> {
  let started;
  try {
    started = startLoop(file, options.cwd);
    const [{ checkLoop }, { writeReports }] = await Promise.all([import('./check.js'), import('./outputs.js')]);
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
 *
 * @param loop `() => import("./agent.loop.ts")`, which is never called but lets watch mode follow the loop's
 * files; or a path from the test file's folder.
 */
export function testLoop(loop: (() => Promise<unknown>) | string | URL, options: CheckOptions = {}): void {
  const testFolder = dirname(expect.getState().testPath ?? 'index.js');
  const file =
    typeof loop === 'function'
      ? importedPath(loop)
      : loop instanceof URL
        ? fileURLToPath(loop)
        : resolve(testFolder, loop);
  describe(basename(file), async () => {
    const [result] = await Promise.all([search(file, options), watchSources(file)]);
    const { noVerdict, failures, accepted, coverage } = result;
    for (const [label, text] of caveatsOf(result)) console.warn(`loopcheck ${label}: ${printable(text)}`);
    if (noVerdict) test('has a verdict', () => fail(printable(noVerdict)));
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

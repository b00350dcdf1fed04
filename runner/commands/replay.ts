import { existsSync } from 'node:fs';
import { mkdir, writeFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { basename, dirname, join, resolve } from 'node:path';
import { NoVerdictError } from '../../harness/no-verdict.js';
import { regressionTest } from '../../reports/regression-test.js';
import { colorsFor, describeFailures, timelineLines } from '../../reports/terminal.js';
import { printable } from '../../reports/text.js';
import { loopFileOf, runScenario } from '../replay.js';
import { SAVED_FAILURE } from '../stored/saved-failures.js';
import { shownPath } from '../workers/start.js';
import { readStored } from '../stored/stored.js';

export async function replay(path: string, { inspect }: { inspect?: boolean }): Promise<number> {
  const saved = await readStored(path, SAVED_FAILURE);
  const { cwd, file } = loopFileOf(path, saved);
  if (inspect)
    console.log(
      'Attach a debugger (chrome://inspect, or "Attach to Node Process" in VS Code). It pauses once your code has loaded: set breakpoints, then resume.',
    );
  const { failures, timeline } = await runScenario(file, saved.scenario, {
    cwd,
    strict: saved.strict,
    skip: saved.skip,
    foundAs: saved.property,
    debugging: inspect,
  });
  const colors = colorsFor(process.stdout);
  if (failures.length > 0) console.log(describeFailures(failures, colors));
  else
    console.log(
      [
        `${colors.green('✓')} This scenario no longer breaks ${printable(saved.property)}, or any other property.`,
        ...timelineLines(timeline, colors),
      ].join('\n'),
    );
  return failures.length > 0 ? 1 : 0;
}

function hasVitest(folder: string): boolean {
  return (
    createRequire(join(folder, 'index.js'))
      .resolve.paths('vitest')
      ?.some((modules) => existsSync(join(modules, 'vitest'))) ?? false
  );
}

export async function reproduce(path: string, { out }: { out?: string }): Promise<number> {
  const saved = await readStored(path, SAVED_FAILURE);
  const { file } = loopFileOf(path, saved);
  const runner = hasVitest(dirname(file)) ? 'vitest' : 'node:test';
  const name = basename(path, '.json').replace(/\.[\da-f]{4}\./, '.');
  const target = resolve(
    out ?? join(dirname(file), `${name}.test.${runner === 'vitest' && file.endsWith('ts') ? 'ts' : 'mjs'}`),
  );
  await mkdir(dirname(target), { recursive: true });
  const shown = shownPath(process.cwd(), target);
  await writeFile(target, regressionTest({ ...saved, runner, loopFile: shownPath(dirname(target), file) }), {
    flag: 'wx',
  }).catch((error: NodeJS.ErrnoException) => {
    throw new NoVerdictError(
      error.code === 'EEXIST'
        ? `${shown} exists already. Choose another name with --out.`
        : `Cannot write ${shown} (${error.code}). Choose another path with --out.`,
    );
  });
  console.log(
    `Wrote ${printable(shown)}. It fails now, and passes once the loop is mended. Run it with \`${runner === 'vitest' ? 'npx vitest run' : 'node --test'}\`.`,
  );
  return 0;
}

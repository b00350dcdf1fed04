import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { NoVerdictError } from '../../harness/no-verdict.js';
import { emptyResult } from '../../harness/search/results.js';
import { count } from '../../harness/trace/words.js';
import { colorsFor, terminalReport } from '../../reports/terminal.js';
import { DEFAULT_BASELINE, updateBaseline } from '../baseline.js';
import { checkLoop, type Checked } from '../check.js';
import type { Settings } from '../definition.js';
import { asFlag, parseWith, settingsSchema } from '../schemas.js';
import type { Started } from '../start.js';
import { progressDisplay } from './progress.js';
import { publish } from './publish.js';

/** The first Ctrl-C ends the search and reports; a second ends the command. */
function interruption(): AbortSignal {
  const controller = new AbortController();
  process.on('SIGINT', () => (controller.signal.aborted ? process.exit(130) : controller.abort()));
  return controller.signal;
}

/** `first` is the first file's worker, where it could be started ahead. */
async function checkAll(files: readonly string[], flags: Settings, first?: Started): Promise<Checked[]> {
  const signal = interruption();
  const settings = parseWith(settingsSchema, flags, 'Bad flag', asFlag);
  const all: Checked[] = [];
  for (const file of files) {
    const progress = progressDisplay(file);
    const checking = signal.aborted
      ? Promise.reject(new NoVerdictError('The run was interrupted.'))
      : checkLoop((file === files[0] && first) || file, { ...settings, signal, onProgress: progress.update });
    const checked = await checking.catch((error: unknown): Checked => {
      if (!(error instanceof NoVerdictError)) throw error;
      return { result: emptyResult(file, error.message), settings };
    });
    progress.clear();
    process.stdout.write(`${all.length > 0 ? '\n' : ''}${terminalReport(checked.result, colorsFor(process.stdout))}`);
    all.push(checked);
  }
  return all;
}

export async function run(files: readonly string[], flags: Settings, first?: Started): Promise<number> {
  return publish(await checkAll(files, flags, first));
}

export async function accept(
  files: readonly string[],
  { reason, ...flags }: Settings & { reason?: string },
): Promise<number> {
  const isNew = flags.baseline !== undefined && !existsSync(flags.baseline);
  const checked = await checkAll(files, isNew ? { ...flags, baseline: undefined } : flags);
  const failures = checked.reduce((sum, { result }) => sum + result.failures.length, 0);
  if (checked.some(({ result }) => result.noVerdict))
    throw new NoVerdictError('The baseline is unchanged, because a loop has no whole verdict. Mend that first.');
  if (failures > 0 && !reason?.trim())
    throw new NoVerdictError('The baseline is unchanged. Say why these failures are accepted: --reason "tracked in …"');
  for (const { result, settings } of checked) {
    const path = flags.baseline ?? settings.baseline ?? DEFAULT_BASELINE;
    await updateBaseline(resolve(path), process.cwd(), result, reason ?? '');
    console.log(
      `\n${path}: accepted ${count(result.failures.length, 'failure')}, dropped ${result.mended.length} mended. Commit it.`,
    );
  }
  return 0;
}

import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { NoVerdictError, StoppedError } from '../../harness/no-verdict.js';
import { emptyResult } from '../../harness/search/results.js';
import { count } from '../../harness/trace/words.js';
import { colorsFor, terminalReport } from '../../reports/terminal.js';
import { DEFAULT_BASELINE, updateBaseline } from '../stored/baseline.js';
import { checkLoop, type Checked } from '../check.js';
import type { Settings } from '../loop-file/definition.js';
import { asFlag, durationMs, parseWith, settingsSchema } from '../loop-file/schemas.js';
import type { Started } from '../workers/start.js';
import { nowMs } from '../time-limit.js';
import { interruption } from './interruption.js';
import { progressDisplay } from './progress.js';
import { publish } from './publish.js';

/** `first` is the first file's worker, where it could be started ahead. */
async function checkAll(
  files: readonly string[],
  flags: Settings,
  signal: AbortSignal,
  first?: Started,
): Promise<Checked[]> {
  const settings = parseWith(settingsSchema, flags, 'Bad flag', asFlag);
  const all: Checked[] = [];
  const endMs = settings.time === undefined ? undefined : nowMs() + durationMs(settings.time);
  for (const [index, file] of files.entries()) {
    // The files share the time, and one that ends early leaves its rest to the others.
    const time = endMs && Math.max(1, (endMs - nowMs()) / (files.length - index));
    const progress = progressDisplay(file);
    const checking = signal.aborted
      ? Promise.reject(new StoppedError())
      : checkLoop((file === files[0] && first) || file, { ...settings, time, signal, onProgress: progress.update });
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

export async function run(
  files: readonly string[],
  flags: Settings,
  signal: AbortSignal,
  first?: Started,
): Promise<number> {
  return publish(await checkAll(files, flags, signal, first));
}

export async function accept(
  files: readonly string[],
  { reason, ...flags }: Settings & { reason?: string },
): Promise<number> {
  const isNew = flags.baseline !== undefined && !existsSync(flags.baseline);
  const checked = await checkAll(files, isNew ? { ...flags, baseline: undefined } : flags, interruption());
  const hasFindings = checked.some(({ result }) => result.failures.length + result.gaps.length > 0);
  const unfinished = checked.find(({ result }) => result.noVerdict)?.result.file;
  if (unfinished)
    throw new NoVerdictError(
      `Nothing was accepted, because the search of ${unfinished} did not finish. Fix the error above and run accept again.`,
    );
  if (hasFindings && !reason?.trim())
    throw new NoVerdictError('The baseline is unchanged. Say why these are accepted: --reason "tracked in …"');
  for (const { result, settings } of checked) {
    const path = flags.baseline ?? settings.baseline ?? DEFAULT_BASELINE;
    await updateBaseline(resolve(path), process.cwd(), result, reason ?? '');
    console.log(
      `\n${path}: accepted ${count(result.failures.length, 'failure')}${result.gaps.length > 0 ? ` and ${count(result.gaps.length, 'gap')}` : ''}, dropped ${result.mended.length} mended. Commit it.`,
    );
  }
  return 0;
}

import { resolve } from 'node:path';
import { PROPERTIES } from '../../properties/index.js';
import { mergeReports } from '../../reports/merge.js';
import { colorsFor, terminalReport } from '../../reports/terminal.js';
import { idleOwnProperties, sortGaps } from '../findings.js';
import type { Settings } from '../loop-file/definition.js';
import { acceptedFor } from '../stored/baseline.js';
import { REPORT } from '../stored/report-schema.js';
import { saveFailure, unsavedNote } from '../stored/saved-failures.js';
import { readStored } from '../stored/stored.js';
import { publish } from './publish.js';

export async function merge(
  paths: readonly string[],
  settings: Pick<Settings, 'json' | 'junit' | 'html'>,
): Promise<number> {
  const reports = await Promise.all(paths.map((path) => readStored(path, REPORT)));
  const { loops } = mergeReports(reports);
  const checked = [];
  for (const loop of loops) {
    const strict =
      PROPERTIES.some(({ name, enabledBy }) => enabledBy?.option === 'strict' && name in loop.coverage.properties) ||
      undefined;
    // The shards saved theirs on other machines.
    const failures = await Promise.all(
      loop.failures.map(async (failure) => ({
        ...failure,
        savedAs: await saveFailure(process.cwd(), loop.file, failure, { strict }),
      })),
    );
    const isSharded = reports.some((report) => report.loops.some(({ file, shard }) => file === loop.file && shard));
    const idle = isSharded && !loop.noVerdict ? idleOwnProperties(loop.coverage) : [];
    const sorted = sortGaps(
      idle,
      idle.length > 0 ? await acceptedFor(resolve(loop.file), process.cwd(), undefined) : [],
    );
    checked.push({
      result: {
        ...loop,
        failures,
        gaps: [...loop.gaps, ...sorted.gaps],
        acceptedGaps: [...loop.acceptedGaps, ...sorted.acceptedGaps],
        notes: [...new Set([...loop.notes, ...unsavedNote(failures)])],
      },
      settings,
    });
  }
  process.stdout.write(checked.map(({ result }) => terminalReport(result, colorsFor(process.stdout))).join('\n'));
  return publish(checked);
}

import { resolve } from 'node:path';
import type { LoopResult, Report } from '../../harness/search/results.js';
import type { Checked } from '../check.js';
import { writeText } from './stored.js';

const FORMATS = {
  json: async (report: Report): Promise<string> => `${JSON.stringify(report, undefined, 2)}\n`,
  junit: async (report: Report): Promise<string> => (await import('../../reports/junit.js')).junitReport(report),
  html: async (report: Report): Promise<string> => (await import('../../reports/html.js')).htmlReport(report),
};

/** Writes each report file that a flag or a loop file asks for, with the loops that name it. */
export async function writeReports(checked: readonly Checked[], cwd = process.cwd()): Promise<void> {
  for (const format of ['json', 'junit', 'html'] as const) {
    const loopsByPath = new Map<string, LoopResult[]>();
    for (const { result, settings } of checked) {
      const path = settings[format] && resolve(cwd, settings[format]);
      if (path) loopsByPath.set(path, [...(loopsByPath.get(path) ?? []), result]);
    }
    for (const [path, loops] of loopsByPath) await writeText(path, await FORMATS[format]({ version: 1, loops }));
  }
}

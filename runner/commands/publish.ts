import { appendFile } from 'node:fs/promises';
import { resolve } from 'node:path';
import { exitCodeOf, type Report } from '../../harness/search/results.js';
import type { Checked } from '../check.js';
import { writeReports } from '../stored/outputs.js';
import { shownPath } from '../workers/start.js';

/** Writes the report files, tells GitHub where it is listening, and returns the exit code. */
export async function publish(checked: readonly Checked[]): Promise<number> {
  const report: Report = { version: 1, loops: checked.map(({ result }) => result) };
  await writeReports(checked);
  const { GITHUB_ACTIONS, GITHUB_STEP_SUMMARY, GITHUB_WORKSPACE = process.cwd() } = process.env;
  if (GITHUB_ACTIONS === 'true') {
    const { githubAnnotations, githubSummary } = await import('../../reports/github.js');
    for (const line of githubAnnotations(report, (file) => shownPath(GITHUB_WORKSPACE, resolve(file))))
      console.log(line);
    if (GITHUB_STEP_SUMMARY) await appendFile(GITHUB_STEP_SUMMARY, githubSummary(report));
  }
  return exitCodeOf(report);
}

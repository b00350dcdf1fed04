import { statSync } from 'node:fs';
import { join } from 'node:path';
import { NoVerdictError } from '../../harness/no-verdict.js';

const LOOP_FILES = '**/*.loop.{ts,mts,js,mjs}';

/** Files that git does not ignore. */
export async function projectFiles(pattern: string, cwd = '.'): Promise<string[]> {
  const { globby } = await import('globby');
  return (
    await globby(pattern, { cwd, gitignore: true, ignore: ['**/node_modules'], followSymbolicLinks: false })
  ).toSorted();
}

/** The files given, with each folder replaced by the loop files in it. */
export async function loopFiles(given: readonly string[]): Promise<string[]> {
  const expand = async (path: string): Promise<string[]> =>
    statSync(path, { throwIfNoEntry: false })?.isDirectory()
      ? (await projectFiles(LOOP_FILES, path)).map((file) => join(path, file))
      : [path];
  const files = (await Promise.all((given.length > 0 ? given : ['.']).map(expand))).flat();
  if (files.length === 0)
    throw new NoVerdictError(
      `There is no loop file (${LOOP_FILES}) here. Write one with \`loopcheck init\`, or name one.`,
    );
  return [...new Set(files)];
}

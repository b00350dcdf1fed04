import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import type { LoopResult } from 'loopcheck';

export type Env = Readonly<Record<string, string>>;

export const inRepo = (path: string): string => fileURLToPath(new URL(`../${path}`, import.meta.url));

export interface Options {
  readonly env?: Env;
  readonly cwd?: string;
  readonly onStart?: (pid: number) => void;
}

export async function timeNode(
  args: readonly string[],
  { env, cwd, onStart }: Options = {},
): Promise<{ out: string; errors: string; wallMs: number }> {
  const startMs = performance.now();
  const child = spawn(process.execPath, args, {
    cwd,
    env: { ...process.env, NO_COLOR: '1', ...env },
    stdio: ['ignore', 'pipe', 'pipe'],
  });
  onStart?.(child.pid!);
  const [out, errors] = await Promise.all([text(child.stdout), text(child.stderr), once(child, 'close')]);
  return { out, errors, wallMs: performance.now() - startMs };
}

export async function inScratch<T>(use: (folder: string) => Promise<T>): Promise<T> {
  const folder = mkdtempSync(join(tmpdir(), 'loopcheck-bench-'));
  return use(folder).finally(() => rmSync(folder, { recursive: true, force: true }));
}

/** Runs the command in an empty folder, so that no saved failure helps it. */
export function search(
  file: string,
  flags: string,
  options: Options = {},
): Promise<LoopResult & { wallMs: number; perSecond: number }> {
  return inScratch(async (cwd) => {
    const { wallMs } = await timeNode(
      [
        inRepo('dist/runner/cli.js'),
        'run',
        inRepo(file),
        '--seed',
        '1',
        '--json',
        'report.json',
        ...flags.split(' ').filter(Boolean),
      ],
      { cwd, ...options },
    );
    const [result] = JSON.parse(readFileSync(join(cwd, 'report.json'), 'utf8')).loops as [LoopResult];
    if (result.noVerdict) throw new Error(result.noVerdict);
    return { ...result, wallMs, perSecond: Math.round((result.modelRequests / result.searchMs) * 1000) };
  });
}

export async function repeat<T>(count: number, measure: (round: number) => Promise<T>): Promise<T[]> {
  const results: T[] = [];
  for (let round = 1; round <= count; round++) results.push(await measure(round));
  return results;
}

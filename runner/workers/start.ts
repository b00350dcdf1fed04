import { realpathSync, statSync } from 'node:fs';
import { relative, resolve, sep } from 'node:path';
import { NoVerdictError } from '../../harness/no-verdict.js';
import { WorkerProcess } from './worker-process.js';
import type { Boot } from '../worker/protocol.js';

// Starting a worker takes longer than loading the rest of loopcheck, so this module needs little and goes first.

export interface Started {
  readonly boot: Boot;
  readonly worker: WorkerProcess;
}

export const shownPath = (cwd: string, path: string): string => relative(cwd, path).replaceAll(sep, '/');

export function startLoop(given: string, folder = process.cwd()): Started {
  const cwd = realpathSync(folder);
  const path = resolve(cwd, given);
  if (!statSync(path, { throwIfNoEntry: false })?.isFile())
    throw new NoVerdictError(
      `There is no loop file at ${given}. Check the path, or write one with \`loopcheck init\`.`,
    );
  const boot = { file: realpathSync(path), cwd, allow: {}, env: {}, reach: [] };
  return { boot, worker: new WorkerProcess(boot) };
}

import { execFileSync } from 'node:child_process';
import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Failure, LoopResult } from 'loopcheck';
import { inRepo, inScratch, timeNode, type Env } from '../cli.js';

export type Versions = Readonly<Record<string, string>>;

/** Recognises one bug among the failures. The search never sees it. */
export interface Symptom {
  /** How the failure's signature begins. */
  readonly signature: string;
  /** Text that its shrunk scenario has. */
  readonly scenario?: string;
  /** How many calls that has. */
  readonly calls?: number;
}

export function listIn<T>(file: string): T[] {
  return JSON.parse(readFileSync(new URL(file, import.meta.url), 'utf8'));
}

export function failureWith(
  { signature, scenario: text = '', calls }: Symptom,
  { failures }: LoopResult,
): Failure | undefined {
  return failures.find(({ signature: found, scenario }) => {
    const made = scenario.turns.flatMap((turn) => turn.calls ?? []).length;
    return found.startsWith(signature) && JSON.stringify(scenario).includes(text) && (calls ?? made) === made;
  });
}

/** Calls `use` in a folder of its own, with these versions installed beside a copy of the agents in `folder`. */
export function withVersions<T>(dependencies: Versions, folder: string, use: (cwd: string) => Promise<T>): Promise<T> {
  return inScratch((cwd) => {
    cpSync(new URL(folder, import.meta.url), cwd, { recursive: true });
    writeFileSync(join(cwd, 'package.json'), JSON.stringify({ private: true, dependencies }));
    execFileSync('npm', ['install', '--legacy-peer-deps', '--ignore-scripts', '--no-audit', '--loglevel=error'], {
      cwd,
    });
    return use(cwd);
  });
}

/** Searches an agent with seed 1 and the default budget. */
export async function searchAgent(agent: string, cwd: string, env?: Env): Promise<LoopResult> {
  await timeNode([inRepo('dist/runner/cli.js'), 'run', `${agent}.loop.mjs`, '--seed', '1', '--json', 'report.json'], {
    cwd,
    env,
  });
  return JSON.parse(readFileSync(join(cwd, 'report.json'), 'utf8')).loops[0];
}

import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { inRepo, search, type Env } from '../cli.js';
import { cases } from '../planted/cases.js';
import { printTable } from '../table.js';

// Holds the findings on every fixture to a record, so that a change to the engine moves none unnoticed.

const RECORD = inRepo('bench/pinned/findings.json');

const loopsUnder = (folder: string): string[] =>
  readdirSync(inRepo(folder), { recursive: true, encoding: 'utf8' })
    .filter((name) => name.endsWith('.loop.ts'))
    .map((name) => `${folder}/${name}`)
    .toSorted();

function pinnedLoops(): [name: string, file: string, env?: Env][] {
  const folders = ['retrieval', 'fallback', 'classifier', 'idioms', 'frameworks/agents', 'frameworks/apps'];
  const files = folders.flatMap((folder) => loopsUnder(`fixtures/${folder}`));
  return [
    // The PostgreSQL application needs a server, which `.ci/run` starts.
    ...files.filter((file) => !file.includes('postgres')).map((file): [string, string] => [file, file]),
    ...cases.map(({ name, file }): [string, string, Env] => [name, `bench/planted/${file}`, { PLANTED_BUG: name }]),
  ];
}

/** Each failure's signature with the number of faults left in it, and each gap's kind. */
async function findingsOn(file: string, env: Env | undefined): Promise<string[]> {
  try {
    const { failures, gaps = [] } = await search(file, '--workers 1', { env });
    return [
      ...failures.map(({ signature, faults }) => `${signature} (${faults})`),
      ...gaps.map(({ kind }) => `gap: ${kind}`),
    ].toSorted();
  } catch (error) {
    return [`no verdict: ${(error as Error).message}`];
  }
}

/** `PINNED_ONLY` is a pattern of names to run. `PINNED_UPDATE=1` makes the differences the new record. */
export async function pinned(): Promise<void> {
  const record: Record<string, string[]> = existsSync(RECORD) ? JSON.parse(readFileSync(RECORD, 'utf8')) : {};
  const chosen = pinnedLoops().filter(([name]) => new RegExp(process.env.PINNED_ONLY ?? '').test(name));
  const rows: string[][] = [];
  for (const [name, file, env] of chosen) {
    const [before, now] = [record[name] ?? [], await findingsOn(file, env)];
    for (const finding of before) if (!now.includes(finding)) rows.push([name, 'gone', finding]);
    for (const finding of now) if (!before.includes(finding)) rows.push([name, 'new', finding]);
    record[name] = now;
  }
  printTable(`Differences from the pinned findings, in ${chosen.length} loops`, ['Loop', 'Change', 'Finding'], rows);
  if (process.env.PINNED_UPDATE) writeFileSync(RECORD, `${JSON.stringify(record, undefined, 2)}\n`);
  else if (rows.length > 0) process.exitCode = 1;
}

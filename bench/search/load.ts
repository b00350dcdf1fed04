import { spawn } from 'node:child_process';
import { search } from '../cli.js';
import { printTable } from '../table.js';

const BUSY_PROCESSES = 20;
/** Each ends by itself, should this script be killed. */
const BUSY_WORK = 'for (const end = Date.now() + 1_800_000; Date.now() < end; );';
const LOOPS = [
  ...['retrieval', 'fallback', 'classifier'].map((name) => `fixtures/${name}/broken.loop.ts`),
  'bench/search/slow-start.loop.ts',
];

async function findings(): Promise<string[][]> {
  const all = [];
  for (const file of LOOPS) {
    const { failures, runs } = await search(file, '');
    all.push([`${runs}`, ...failures.map(({ signature, scenario }) => signature + JSON.stringify(scenario))]);
  }
  return all;
}

export async function underLoad(): Promise<void> {
  const quiet = await findings();
  const busy = Array.from({ length: BUSY_PROCESSES }, () => spawn(process.execPath, ['-e', BUSY_WORK]));
  const loaded = await findings().finally(() => busy.forEach((child) => child.kill()));
  printTable(
    `One seed, beside ${BUSY_PROCESSES} busy processes`,
    ['Loop', 'Failures on a quiet machine', 'Under load'],
    LOOPS.map((file, index) => [
      file,
      quiet[index]!.length - 1,
      quiet[index]!.join() === loaded[index]!.join() ? 'the same' : `DIFFERENT: ${loaded[index]!.join('; ')}`,
    ]),
  );
}

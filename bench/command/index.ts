import { inRepo, inScratch, repeat, search, timeNode, type Env } from '../cli.js';
import { median, printTable } from '../table.js';

const BROKEN = 'fixtures/fallback/broken.loop.ts';

async function gate(name: string, expected: RegExp, env?: Env): Promise<number> {
  const { out, errors, wallMs } = await timeNode(
    [inRepo('node_modules/vitest/vitest.mjs'), 'run', '--config', 'bench/command/vitest.config.ts', name],
    { cwd: inRepo(''), env },
  );
  if (!expected.test(out + errors)) throw new Error(`${name} did not end as it should:\n${out}${errors}`);
  return wallMs;
}

const seconds = (ms: number): string => `${(ms / 1000).toFixed(2)} s`;

export async function command(): Promise<void> {
  const byHandMs = median(await repeat(5, () => gate('by-hand', /Property failed/)));
  const rows = [];
  for (const file of [BROKEN, 'fixtures/retrieval/broken.loop.ts', 'fixtures/idioms/trimmed-history.loop.ts']) {
    const rounds = await repeat(5, async () => [
      (await search(file, '')).wallMs,
      await inScratch((BENCH_FOLDER) => gate('entry', /Tests .*\(1\d\)/, { BENCH_LOOP: inRepo(file), BENCH_FOLDER })),
    ]);
    const [cliMs = 0, entryMs = 0] = [0, 1].map((column) => median(rounds.map((round) => round[column]!)));
    rows.push([
      file.replace('fixtures/', ''),
      seconds(cliMs),
      `${seconds(entryMs)} (${(entryMs / cliMs).toFixed(2)}×)`,
      file === BROKEN ? `${seconds(byHandMs)} (${(byHandMs / cliMs).toFixed(1)}×)` : '',
    ]);
  }
  printTable(
    'The whole command',
    ['1,000 scenarios', '`loopcheck run`', 'The vitest entry', 'A gate written by hand'],
    rows,
  );
}

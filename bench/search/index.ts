import { readdirSync } from 'node:fs';
import { inRepo, repeat, search, type Env } from '../cli.js';
import { cases } from '../planted/cases.js';
import { median, printTable } from '../table.js';
import { measureBug, UNIFORM_BUDGET, type Find } from './measure.js';

const SEEDS = 20;

const runsOf = (finds: readonly Find[]): number[] => finds.map(({ run }) => run);
const show = (run: number): string =>
  run === Infinity ? `over ${UNIFORM_BUDGET.toLocaleString('en')}` : run.toLocaleString('en');
const spread = (runs: readonly number[]): string => `${show(median(runs))} / ${show(Math.max(...runs))}`;

export async function planted(): Promise<void> {
  const measured = [];
  for (const bug of cases) measured.push({ bug, ...(await measureBug(bug, SEEDS)) });
  const worstFaults = (finds: readonly Find[]): number => Math.max(...finds.map(({ faults = Infinity }) => faults));
  const rows = measured.map(({ bug, search: own, uniform }) => [
    `${bug.name}${bug.setAside ? ' (set aside)' : ''}`,
    bug.conditions,
    spread(runsOf(own)),
    spread(runsOf(uniform)),
    `${worstFaults(own)} / ${bug.minimumFaults}`,
  ]);
  printTable(
    'Planted bugs, one by one',
    ['Bug', 'Conditions', 'First find: median / worst', 'Uniform random', 'Faults: worst / known minimum'],
    rows,
  );
  const summary = [false, true].map((setAside) => {
    const group = measured.filter(({ bug }) => bug.setAside === setAside);
    const lastToFall = (strategy: 'search' | 'uniform'): number[] =>
      Array.from({ length: SEEDS }, (_, seed) => Math.max(...group.map((finds) => finds[strategy][seed]!.run)));
    const always = group.filter((finds) => Math.max(...runsOf(finds.search)) < Infinity).length;
    const minimal = group.filter((finds) => worstFaults(finds.search) <= finds.bug.minimumFaults).length;
    return [
      setAside ? 'Set aside' : 'Tuned on',
      group.length,
      always,
      minimal,
      spread(lastToFall('search')),
      spread(lastToFall('uniform')),
    ];
  });
  printTable(
    'Planted bugs',
    ['Bugs', 'Count', 'Found on every seed', 'Always at the minimum', 'Last to fall: median / worst', 'Uniform random'],
    summary,
  );
}

export async function soundLoops(): Promise<void> {
  const loopsIn = (folder: string): string[] =>
    readdirSync(inRepo(folder))
      .filter((name) => name.endsWith('.loop.ts'))
      .map((name) => `${folder}/${name}`);
  const groups: [name: string, runs: number, loops: [string, Env?][]][] = [
    [
      'The mended Gemini fixtures',
      20_000,
      ['retrieval', 'fallback', 'classifier'].map((name) => [`fixtures/${name}/mended.loop.ts`]),
    ],
    ['Common idioms', 5000, loopsIn('fixtures/idioms').map((file) => [file])],
    [
      "The planted bugs' originals",
      100_000,
      loopsIn('bench/planted').flatMap((file): [string, Env?][] =>
        file.includes('frameworks')
          ? ['run-tools', 'tool-runner', 'automatic'].map((PLANTED_LOOP) => [file, { PLANTED_LOOP }])
          : [[file]],
      ),
    ],
  ];
  const rows = [];
  for (const [name, runs, loops] of groups) {
    const alarms = [];
    for (const [file, env] of loops)
      alarms.push(
        ...(await search(file, `--runs ${runs}`, { env })).failures.map(
          ({ signature, scenario }) => `${file}: ${signature} ${JSON.stringify(scenario)}`,
        ),
      );
    rows.push([name, loops.length, runs, alarms.join('; ') || 'none']);
  }
  printTable('Sound loops', ['Loops', 'Count', 'Scenarios each', 'Failures'], rows);
}

export async function brokenFixtures(): Promise<void> {
  const rows = [];
  for (const name of ['retrieval', 'fallback', 'classifier']) {
    const results = await repeat(SEEDS, (seed) => search(`fixtures/${name}/broken.loop.ts`, `--seed ${seed}`));
    const counts = results.map(({ failures }) => failures.length);
    const mostFaults = Math.max(...results.flatMap(({ failures }) => failures.map(({ faults }) => faults)));
    rows.push([
      name,
      `${counts.filter(Boolean).length} of ${SEEDS}`,
      [...new Set([Math.min(...counts), Math.max(...counts)])].join(' to '),
      mostFaults,
    ]);
  }
  printTable(
    'The broken Gemini fixtures',
    ['Fixture', 'Seeds that catch it', 'Distinct failures', 'Most faults in one'],
    rows,
  );
}

import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync } from 'node:fs';
import { basename } from 'node:path';
import { WIRE_NAMES } from '../../fixtures/idioms/wires/index.js';
import { inRepo, repeat, search, timeNode, type Env } from '../cli.js';
import { median, percent, printTable, times } from '../table.js';
import { ownShare } from './own-share.js';

const LEAN = 'bench/throughput/lean.loop.ts';
const AGENTS = 'fixtures/frameworks/agents';

async function peerRate(peer: string, requests: number, env: Env): Promise<number> {
  const { out } = await timeNode(
    ['--import', 'tsx', inRepo('bench/throughput/peer.ts'), peer, inRepo(LEAN), `${requests}`],
    { env, cwd: inRepo('') },
  );
  if (!(Number(out) > 0)) throw new Error(`${peer} could not run the conversation on ${env.BENCH_WIRE}.`);
  return Math.round(Number(out));
}

export async function peers(): Promise<void> {
  const rows = [];
  for (const [sdk, BENCH_WIRE] of [
    ['@google/genai', 'gemini'],
    ['openai', 'chat'],
  ] as const) {
    const rounds = await repeat(3, async () => {
      const { perSecond, modelRequests } = await search(LEAN, '--workers 1 --runs 10000', { env: { BENCH_WIRE } });
      // The same count for each, so that all pay alike for warming up.
      return [
        perSecond,
        await peerRate('msw', modelRequests, { BENCH_WIRE }),
        await peerRate('aimock', modelRequests, { BENCH_WIRE }),
        await peerRate('canned', modelRequests, { BENCH_WIRE }),
      ];
    });
    const [own = 0, msw = 0, aimock = 0, canned = 0] = [0, 1, 2, 3].map((column) =>
      median(rounds.map((round) => round[column]!)),
    );
    rows.push([sdk, own, msw, aimock, canned, times(own / Math.max(msw, aimock)), percent(own / canned)]);
  }
  printTable(
    'Model requests a second',
    ['SDK', 'loopcheck', 'msw', 'aimock', 'Canned `fetch`', 'To the better mock', 'Of canned'],
    rows,
  );
}

async function rateAndShare(name: string, file: string, runs: number, env: Env = {}): Promise<(string | number)[]> {
  return [
    name,
    (await search(file, `--workers 1 --runs ${runs}`, { env })).perSecond,
    percent((await ownShare(file, runs, env)).share),
  ];
}

const SHARE_HEAD = ['Requests a second', "loopcheck's share"];

export async function wires(): Promise<void> {
  const rows = [];
  for (const BENCH_WIRE of WIRE_NAMES) rows.push(await rateAndShare(BENCH_WIRE, LEAN, 3000, { BENCH_WIRE }));
  printTable('Each wire', ['Wire', ...SHARE_HEAD], rows);
}

export async function frameworks(): Promise<void> {
  if (!existsSync(inRepo('fixtures/frameworks/node_modules')))
    execFileSync('npm', ['ci'], { cwd: inRepo('fixtures/frameworks') });
  const rows = [];
  for (const name of readdirSync(inRepo(AGENTS)).filter((entry) => !entry.includes('.'))) {
    rows.push(await rateAndShare(name, `${AGENTS}/${name}/hardened.loop.ts`, 1000));
  }
  printTable('Each framework', ['Hardened agent', ...SHARE_HEAD], rows);
}

export async function workers(): Promise<void> {
  const rows = [];
  for (const file of [LEAN, 'fixtures/idioms/sub-agent.loop.ts']) {
    const [one = 0, two = 0] = await repeat(
      2,
      async (count) => (await search(file, `--workers ${count} --time 60s`)).runs,
    );
    rows.push([basename(file), one, two, `${(two / one).toFixed(2)}×`]);
  }
  printTable('Scenarios in a minute', ['Loop', 'One worker', 'Two', 'Ratio'], rows);
}

export async function memory(): Promise<void> {
  const rows = [];
  for (const runs of [10_000, 100_000, 1_000_000]) {
    let [peakKb, sampler] = [0, undefined as NodeJS.Timeout | undefined];
    const sample = (pid: number): void => {
      const processes = execFileSync('ps', ['-A', '-o', 'pid=,ppid=,rss='], { encoding: 'utf8' })
        .trim()
        .split('\n')
        .map((line) => line.trim().split(/\s+/).map(Number));
      peakKb = Math.max(
        peakKb,
        processes.reduce((sum, [own, parent, rss = 0]) => sum + (own === pid || parent === pid ? rss : 0), 0),
      );
    };
    await search(LEAN, `--workers 2 --runs ${runs}`, { onStart: (pid) => (sampler = setInterval(sample, 250, pid)) });
    clearInterval(sampler);
    rows.push([runs, `${Math.round(peakKb / 1024)} MB`]);
  }
  printTable('Memory', ['Scenarios', 'Peak, with two workers'], rows);
}

export async function size(): Promise<void> {
  const rows = [];
  for (const [tools, steps] of [
    [2, 4],
    [20, 4],
    [100, 4],
    [2, 50],
    [2, 200],
  ]) {
    const env = { BENCH_WIRE: 'chat', BENCH_TOOLS: `${tools}`, BENCH_STEPS: `${steps}` };
    const [sound, broken] = [
      await search(LEAN, '', { env }),
      await search(LEAN, '', { env: { ...env, BENCH_EXTRA_STEPS: '1' } }),
    ];
    const isRight =
      sound.failures.length === 0 &&
      sound.untestedTools.length === 0 &&
      broken.failures.map(({ property }) => property).join() === 'step-cap';
    const { ownMs, sentBytes } = await ownShare(LEAN, 1000, env);
    rows.push([
      tools!,
      steps!,
      isRight ? 'right' : 'WRONG',
      `${(sound.wallMs / 1000).toFixed(1)} s`,
      Math.round(sentBytes / 1e6),
      (ownMs / (sentBytes / 1e6)).toFixed(1),
    ]);
  }
  printTable(
    'Large loops',
    ['Tools', 'Step cap', 'Verdicts', '1,000 scenarios', 'MB sent', "loopcheck's ms per MB"],
    rows,
  );
}

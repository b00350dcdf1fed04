import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { describe, expect, test, vi } from 'vitest';
import { CLI, kitProject } from '../support/project.js';

const WORK = `function work(ms) { for (const before = process.cpuUsage(); process.cpuUsage(before).user < ms * 1000; ) for (let i = 0; i < 1e6; i++); }
  const costing = (ms, parts) => agent({ ...parts, send: (messages) => (work(ms), SOUND.send(messages)) });`;

/** A worker's command line names its loop file. */
const workersOf = (cwd) =>
  execFileSync('ps', ['-A', '-ww', '-o', 'args='], { encoding: 'utf8' })
    .split('\n')
    .filter((line) => line.includes('worker/main.js') && line.includes(cwd));

function start(fields, ...flags) {
  const { cwd } = kitProject(fields, WORK);
  const command = spawn(process.execPath, [CLI, 'run', '--seed', '1', ...flags], { cwd });
  const seen = { cwd, command, out: '', progress: '', closed: once(command, 'close') };
  command.stdout.on('data', (chunk) => (seen.out += chunk));
  command.stderr.on('data', (chunk) => (seen.progress += chunk));
  return seen;
}

describe('a signal', () => {
  test.for(['SIGINT', 'SIGTERM'])('%s reports what was found in the middle of a slow search', async (signal) => {
    const run = start('run: costing(100, { steps: 4 })', '--time', '10m', '--workers', '2');
    await vi.waitUntil(() => run.progress.includes('searching'), 120_000);
    await vi.waitUntil(() => /[1-9] to shrink/.test(run.progress), 120_000);
    run.command.kill(signal);
    expect((await run.closed)[0]).toBe(1);
    expect(run.out).toMatch(/step-cap .*[^]*step 1: .*calls search[^]*interrupted/);
    expect(run.out).not.toContain('only at some times');
    expect(workersOf(run.cwd)).toEqual([]);
  });

  test.for(['SIGTERM', 'SIGKILL'])('%s leaves no worker that was still starting', async (signal) => {
    // The worker is held up before any of loopcheck's code, and its loop file would then keep it alive.
    const hold = 'if (process.send) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1500);';
    vi.stubEnv('NODE_OPTIONS', `--import data:text/javascript,${encodeURIComponent(hold)}`);
    const run = start('env: { SLOW: `${work(25_000)}` }');
    vi.unstubAllEnvs();
    await vi.waitUntil(() => workersOf(run.cwd).length > 0, { timeout: 60_000, interval: 1 });
    run.command.kill(signal);
    await run.closed;
    await vi.waitFor(() => expect(workersOf(run.cwd)).toEqual([]), 12_000);
  });
});

describe('--time', () => {
  test('bounds the probe, and progress shows during it', async () => {
    const run = start('limits: {}, run: costing(300, { steps: Infinity })', '--time', '5s');
    expect((await run.closed)[0]).toBe(2);
    expect(run.out).toMatch(/The time ran out before the search began.* had taken \d+ steps without ending/);
    expect(run.progress).toContain('probing');
  });

  test('bounds the shrinking, and progress shows during it', async () => {
    const run = start('limits: { steps: 11 }, run: costing(100, { steps: 12 })', '--time', '12s');
    expect((await run.closed)[0]).toBe(1);
    expect(run.out).toMatch(/The loop took 12 steps[^]*no time to finish shrinking/);
    expect(run.progress).toContain('shrinking');
  });
});

describe('work that takes a while is no spin', () => {
  test('at the start, with or without busy processes beside it', async ({ onTestFinished }) => {
    const slowStart = 'run: (context) => (started ||= !work(1100), agent({ steps: 4 })(context))';
    const search = async () => {
      const { signatures, coverage, notes } = await kitProject(slowStart, `${WORK} let started;`).run([
        '--workers',
        '2',
      ]);
      return { signatures, coverage, notes };
    };
    const quiet = await search();
    const busy = Array.from({ length: 8 }, () =>
      spawn(process.execPath, ['-e', 'for (const end = Date.now() + 120_000; Date.now() < end; );']),
    );
    onTestFinished(() => busy.forEach((child) => child.kill()));
    expect(quiet.signatures).toEqual(['step-cap | over-cap']);
    expect(await search()).toEqual(quiet);
  });

  test('in one step of an uncapped loop', async () => {
    const send = '(messages) => (messages.length === 7 && work(1500), SOUND.send(messages))';
    const { signatures, notes, runs } = await kitProject(
      `limits: {}, run: agent({ steps: Infinity, send: ${send} })`,
      WORK,
    ).run(['--runs', '30']);
    expect([signatures, notes, runs]).toEqual([['terminates | runaway-steps'], [], 30]);
  });
});

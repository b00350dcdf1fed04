import { describe, expect, test } from 'vitest';
import { kitProject } from './support/project.js';

describe.concurrent('virtual time', () => {
  test('covers every way of waiting, for hours', async () => {
    const waits = `
      import { setTimeout as named } from 'node:timers';
      import { scheduler, setTimeout as promised } from 'node:timers/promises';
      import { promisify } from 'node:util';
      const HOUR = 3_600_000;
      async function waitSixHours() {
        const before = [Date.now(), performance.now(), Number(process.hrtime.bigint() / 1_000_000n)];
        await new Promise((resolve) => named(resolve, HOUR));
        await promised(HOUR);
        await scheduler.wait(HOUR);
        await promisify(setTimeout)(HOUR);
        await new Promise((resolve) => AbortSignal.timeout(HOUR).addEventListener('abort', resolve));
        await new Promise((resolve) => { const id = setInterval(() => resolve(clearInterval(+id)), HOUR); });
        const after = [new Date().getTime(), performance.now(), Number(process.hrtime.bigint() / 1_000_000n)];
        if (after.some((time, index) => Math.abs(time - before[index] - 6 * HOUR) > 1)) throw new Error('The clocks disagree.');
      }`;
    const { code, out, largest } = await kitProject(
      'run: (context) => waitSixHours().then(() => agent()(context))',
      waits,
    ).run();
    expect(code, out).toBe(0);
    expect(largest.timeMs).toBeGreaterThan(6 * 3_600_000);
  });

  test('moves for code that polls or busy-waits, and beside a background heartbeat', async () => {
    const prelude = `
      setInterval(() => {}, 1000);
      async function poll() {
        let due = false;
        setTimeout(() => (due = true), 500);
        while (!due) await new Promise(setImmediate);
        for (const until = Date.now() + 200; Date.now() < until; );
      }`;
    const { code, out } = await kitProject('run: (context) => poll().then(() => agent()(context))', prelude).run([
      '--runs',
      '40',
    ]);
    expect(code, out).toBe(0);
  });

  test('does not let a heartbeat hide a hang', async () => {
    const run =
      'run: agent({ execute: (call, tools) => tools.search({ query: call.id }).then(() => "Done.", () => "Failed.") })';
    const { signatures } = await kitProject(run, 'setInterval(() => {}, 50);').run();
    expect(signatures).toEqual([expect.stringContaining('terminates | hung-on-tool')]);
  });

  test('stands still for files, crypto, compression, threads and allowed processes', async () => {
    const prelude = `
      import { execFile } from 'node:child_process';
      import { pbkdf2 } from 'node:crypto';
      import { readFile } from 'node:fs/promises';
      import { promisify } from 'node:util';
      import { Worker } from 'node:worker_threads';
      import { gzip } from 'node:zlib';
      const thread = new Worker('require("worker_threads").parentPort.on("message", function (m) { setTimeout(() => this.postMessage(m), 10); })', { eval: true });
      async function work() {
        await readFile('package.json');
        await promisify(pbkdf2)('a', 'b', 2000, 32, 'sha256');
        await crypto.subtle.digest('SHA-256', new Uint8Array(9));
        await promisify(gzip)('text');
        await promisify(execFile)('sleep', ['0.01']);
        await new Promise((resolve) => (thread.once('message', resolve), thread.postMessage(1)));
      }`;
    const run = 'allow: { childProcess: true }, run: (context) => within(1, work()).then(() => agent()(context))';
    const { code, out, notes } = await kitProject(run, prelude).run(['--runs', '25']);
    expect(code, out).toBe(0);
    expect(notes).toEqual([]);
  });

  test('is not fooled by work in the thread pool that only a failure path does', async () => {
    const prelude =
      "import { pbkdf2 } from 'node:crypto'; const hash = () => new Promise((resolve) => pbkdf2('a', 'b', 5000, 32, 'sha256', resolve));";
    const run =
      'run: (context) => agent()(context).then(async (outcome) => (outcome.status === "answered" || await within(1, hash()), outcome))';
    const { code, out, notes } = await kitProject(run, prelude).run();
    expect(code, out).toBe(0);
    expect(notes).toEqual([]);
  });

  test("has Node's fractions and argument checks", async () => {
    const calls = `[
      () => Number.isInteger(performance.now()),
      () => AbortSignal.timeout(1.5),
      () => AbortSignal.timeout('5'),
      () => setTimeout('code', 5),
      () => setInterval(undefined),
      () => clearTimeout(setTimeout(() => {}, 5n)),
      () => promised('5'),
      () => promised(5, undefined, { signal: {} }),
      () => promised(5, undefined, null),
      () => promised(undefined, 'value'),
      () => process.hrtime('now'),
      () => performance.now.call({}),
    ]`;
    const prelude = `import { setTimeout as promised } from 'node:timers/promises';
      const tried = async () => JSON.stringify(await Promise.all(${calls}.map(async (call) => { try { return await call(); } catch (error) { return error.code ?? error.name; } })));`;
    const { node, run, write } = kitProject(
      'run: async (context) => (await agent()(context), Promise.reject(new Error(await tried())))',
      prelude,
    );
    write('real.mjs', `${prelude}\nconsole.log(await tried());`);
    const [real, { failures }] = await Promise.all([node(['real.mjs']), run(['--runs', '1'])]);
    expect(real.out).toContain('ERR_OUT_OF_RANGE');
    expect(failures[0].message).toContain(real.out.trim().slice(0, 235));
  });

  test('replays jitter', async () => {
    const run =
      'run: agent({ send: (messages) => SOUND.send(messages).catch(() => sleep(Math.random() * 1e5).then(() => SOUND.send(messages))) })';
    const [first, second] = await Promise.all([1, 2].map((seed) => kitProject(run).run(['--seed', `${seed}`])));
    const retryAtMs = ({ failures }) => failures[0].timeline[1].atMs;
    expect(Math.abs(retryAtMs(first) - retryAtMs(second))).toBeLessThan(100);
  });
});

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { describe, expect, test, vi } from 'vitest';
import { CLI, kitProject } from '../support/project.js';

const onBadJson = (action) =>
  `run: agent({ parse(text) {\n if (text.includes("'")) { ${action} }\n return SOUND.parse(text); } })`;

describe.concurrent('a loop that ends its process', () => {
  test.for([
    ['while (true) {}', 'terminates | blocked-cpu | agent.loop.ts#'],
    ['(async () => { while (true) await null; })();', 'terminates | microtask-spin | agent.loop.ts#'],
    ['process.exit(3);', expect.stringContaining('never-throws | exit')],
    ['process.abort();', 'never-throws | crash'],
    ['for (const kept = []; ; ) kept.push(new Array(1e6).fill(1));', 'never-throws | out-of-memory'],
  ])('with %s is a finding, shrunk like any other', async ([action, signature]) => {
    const { code, signatures, failures, runs } = await kitProject(onBadJson(action)).run([], {
      NODE_OPTIONS: '--max-old-space-size=200',
    });
    expect(signatures).toEqual([signature]);
    expect(failures[0].scenario.turns).toMatchObject([{ calls: [{ spoil: { kind: 'args.not-json' } }] }]);
    if (/while|exit/.test(action)) expect(failures[0].frame).toMatchObject({ file: 'agent.loop.ts', line: 4 });
    expect(runs).toBeGreaterThan(100);
    expect(code).toBe(1);
  });
});

const isAlive = (pid) => {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
};

describe.concurrent('ending the command', () => {
  async function interrupt(signal) {
    const prelude = "import { appendFileSync } from 'node:fs'; let runs = 0;";
    const run =
      "allow: { write: ['pids'] }, run: (context) => (++runs === 200 && appendFileSync('pids', `${process.pid} `), agent({ steps: 4 })(context))";
    const { cwd, read, write } = kitProject(run, prelude);
    write('pids', '');
    const command = spawn(process.execPath, [CLI, 'run', '--time', '10m', '--workers', '2'], { cwd });
    let out = '';
    command.stdout.on('data', (chunk) => (out += chunk));
    const pids = () => read('pids').split(' ').filter(Boolean).map(Number);
    await vi.waitUntil(() => pids().length === 2, 60_000);
    command.kill(signal);
    const [code] = await once(command, 'close');
    await vi.waitUntil(() => !pids().some(isAlive), 20_000);
    return { code, out };
  }

  test('with Ctrl-C reports what was found, and leaves no worker', async () => {
    const { code, out } = await interrupt('SIGINT');
    expect(out).toMatch(/step-cap .*[^]*interrupted/);
    expect(code).toBe(1);
  });

  test('with SIGKILL leaves no worker', async () => {
    expect((await interrupt('SIGKILL')).code).toBeNull();
  });
});

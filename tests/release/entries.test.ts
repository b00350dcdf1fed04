import { spawn } from 'node:child_process';
import { describe, expect, test, vi } from 'vitest';
import { KIT, kitProject, project } from '../support/project.js';

const VITEST = 'node_modules/vitest/vitest.mjs';

describe.concurrent('loopcheck/vitest', () => {
  test("gives a test per property, beside the project's own msw server and fake timers", async () => {
    const setup =
      "import { setupServer } from 'msw/node'; import { vi } from 'vitest'; setupServer().listen({ onUnhandledRequest: 'error' }); vi.useFakeTimers();";
    const files = {
      'a.test.ts': `import { testLoop } from 'loopcheck/vitest'; ${setup} testLoop('./agent.loop.ts', { time: '200ms' }); testLoop('./gone.loop.ts');`,
    };
    const { node, read } = kitProject('run: agent({ steps: 4 })', '', files);
    await node([VITEST, 'run', '--reporter=json', '--outputFile=out.json']);
    const tests = JSON.parse(read('out.json')).testResults[0].assertionResults;
    const failed = tests.filter(({ status }) => status === 'failed');
    expect(tests).toHaveLength(15);
    expect(failed.map(({ title }) => title)).toEqual(['step-cap', 'has a verdict']);
    expect(failed[0].failureMessages[0]).toMatch(/The loop took 4 steps[^]*step 1: calls search/);
  });

  test("reruns in watch mode when the agent's source changes", async ({ onTestFinished }) => {
    const { cwd, write } = project({
      'src/steps.ts': 'export const steps = 4;',
      'agent.loop.ts': `${KIT} import { steps } from './src/steps.js'; export default { limits: LIMITS, tools: TOOLS, run: agent({ steps }) };`,
      'a.test.ts':
        "import { testLoop } from 'loopcheck/vitest'; testLoop(() => import('./agent.loop.js'), { runs: 20 });",
    });
    const watcher = spawn(process.execPath, [VITEST, '--watch'], {
      cwd,
      env: { PATH: process.env.PATH, NO_COLOR: '1' },
    });
    onTestFinished(() => void watcher.kill());
    let out = '';
    watcher.stdout.on('data', (chunk) => (out += chunk));
    await vi.waitUntil(() => out.includes('Tests failed. Watching'), 60_000);
    write('src/steps.ts', 'export const steps = 3;');
    await vi.waitFor(() => expect(out).toMatch(/PASS +Waiting/), 60_000);
  });
});

test('the plain API works from CommonJS under node:test, with its own faults and generators', async () => {
  const script = `const { check, assertScenario } = require('loopcheck'); const assert = require('node:assert');
    require('node:test')('api', async () => {
      const { scenarioArbitrary } = await import('loopcheck/generators');
      const { failures } = await check('agent.loop.ts', { runs: 100, seed: 1, skipFault: ['args.*', 'reply.*'], generate: (space) => scenarioArbitrary({ ...space, kinds: ['tool.disk-full', 'model.teapot'] }) });
      assert.deepEqual(failures.map(({ message }) => message).sort(), ['The disk was full.', 'The provider was a teapot.']);
      await assert.rejects(assertScenario('agent.loop.ts', failures[0].scenario), /caller +gets/);
      await assert.rejects(check('gone.loop.ts'), /no loop file/);
    });`;
  const own = `faults: { 'tool.disk-full': () => { throw new Error('ENOSPC'); }, 'model.teapot': () => new Response('{}', { status: 418 }) },
    properties: { disk: ({ calls }) => !calls.some(({ result }) => result?.text.includes('ENOSPC')) || 'The disk was full.', tea: ({ requests }) => requests.every(({ status }) => status !== 418) || 'The provider was a teapot.' }`;
  const { code, out } = await kitProject(own, '', { 'api.cjs': script }).node(['api.cjs']);
  expect([code, out]).toEqual([0, expect.stringMatching(/pass 1/)]);
});

test("a classifier sees its own tools' errors", async () => {
  const execute =
    "execute: (call, tools) => guarded(async () => { const result = await tools.search({ query: call.id }); return result?.error_type === 'timeout' ? tools.search({ query: call.id }) : result; })";
  const fields = `limits: { steps: 3 }, toolFailure: ({ kind }) => ({ ok: false, error_type: kind }), policy: { timeout: { attempts: 2, action: 'skip' }, auth: { attempts: 2, action: 'skip' } }, run: agent({ ${execute} })`;
  expect((await kitProject(fields).run(['--runs', '200', '--skip-fault', 'args.*,reply.*'])).signatures).toEqual([
    'follows-policy | auth attempts',
  ]);
});

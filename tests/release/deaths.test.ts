import { describe, expect, test } from 'vitest';
import { kitProject } from '../support/project.js';

const onBadJson = (action) =>
  `run: agent({ parse(text) {\n if (text.includes("'")) { ${action} }\n return SOUND.parse(text); } })`;

describe.concurrent('a loop that ends its process', () => {
  test.for([
    ['while (true) {}', 'terminates | blocked-cpu | agent.loop.ts#'],
    ['(async () => { while (true) await null; })();', 'terminates | microtask-spin | agent.loop.ts#'],
    ['process.exit(3);', expect.stringContaining('never-throws | exit')],
    ['Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0);', 'terminates | blocked-cpu | agent.loop.ts#'],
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

describe.concurrent('virtual time', () => {
  test.for([
    ['node:http', '(await axios.post(url, body, { signal: AbortSignal.timeout(120_000) })).data'],
    ["node:http, with the socket's own", '(await axios.post(url, body, { timeout: 120_000 })).data'],
  ])('does not end a runaway by the timeout of one request over %s', async ([, post]) => {
    const send = `async (messages) => { const [url, body] = ['https://api.openai.com/v1/chat/completions', { model: 'gpt-5', messages, tools: [{ type: 'function', function: { name: 'search', parameters: { properties: { query: {} } } } }] }]; return ${post}.choices[0]; }`;
    const { signatures, largest } = await kitProject(
      `limits: {}, run: agent({ steps: Infinity, send: ${send} })`,
      "import axios from 'axios';",
    ).run(['--runs', '3']);
    expect([signatures, largest.steps]).toEqual([['terminates | runaway-steps'], 200]);
  });
});

import { execFileSync, spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { ROOT } from '../support/project.js';

const work = mkdtempSync(join(tmpdir(), 'loopcheck-release-'));
const env = {
  ...Object.fromEntries(Object.entries(process.env).filter(([name]) => !/^(?:VITEST|npm_(?!config))/i.test(name))),
  NO_COLOR: '1',
};
let tarball;

beforeAll(() => {
  tarball = join(
    work,
    execFileSync('npm', ['pack', '--silent', '--pack-destination', work], { cwd: ROOT, encoding: 'utf8' }).trim(),
  );
});
afterAll(() => rmSync(work, { recursive: true, force: true }));

function shellIn(cwd) {
  return (command, ...args) => {
    const { status, stdout, stderr } = spawnSync(command, args, { cwd, env, encoding: 'utf8' });
    return { status, out: stdout + stderr };
  };
}

const AGENT = `const OpenAI = require('openai');
async function searchNotes({ query }) { return 'Notes about ' + query; }
const tools = [{ type: 'function', function: { name: 'search_notes', parameters: { type: 'object', properties: { query: { type: 'string' } } } } }];
async function ask(question) {
  const messages = [{ role: 'user', content: question }];
  for (let step = 0; step < 3; step++) {
    const { message } = (await new OpenAI().chat.completions.create({ model: 'gpt-5', messages, tools })).choices[0];
    if (!message.tool_calls) return message.content;
    messages.push(message);
    for (const { id, function: call } of message.tool_calls) messages.push({ role: 'tool', tool_call_id: id, content: await searchNotes(JSON.parse(call.arguments)) });
  }
  return 'Sorry.';
}
module.exports = { ask };`;

/** An empty CommonJS project with a small agent, in which `init` and `run` must catch the hung tool. */
function adopt(...packages) {
  const cwd = mkdtempSync(join(work, 'project '));
  const sh = shellIn(cwd);
  writeFileSync(join(cwd, 'package.json'), '{}');
  writeFileSync(join(cwd, 'agent.js'), AGENT);
  expect(sh('npm', 'install', 'openai', ...packages)).toMatchObject({ status: 0 });
  expect(sh('npx', 'loopcheck', 'init', '--ci')).toMatchObject({ status: 0 });
  expect(sh('npx', 'loopcheck', 'run')).toEqual({
    status: 1,
    out: expect.stringContaining('waits for ever on search_notes'),
  });
  return { sh, write: (name, text) => writeFileSync(join(cwd, name), text) };
}

test('the tarball passes publint and attw', () => {
  expect(shellIn(ROOT)('npx', 'publint', 'run', '--strict', tarball)).toMatchObject({ status: 0 });
  expect(shellIn(ROOT)('npx', 'attw', tarball)).toMatchObject({ status: 0 });
});

test('from the tarball, it works under jest and the newest vitest and msw for this Node', () => {
  const { sh, write } = adopt(tarball, 'jest', 'vitest', 'msw');
  expect(sh('actionlint', '.github/workflows/loopcheck.yml')).toEqual({ status: 0, out: '' });

  write(
    'jest.spec.js',
    "test('loop', async () => expect((await require('loopcheck').check('agent.loop.mjs', { runs: 50 })).failures).not.toEqual([]), 60000);",
  );
  expect(sh('npx', 'jest', 'jest.spec.js')).toEqual({ status: 0, out: expect.stringContaining('1 passed') });

  write(
    'http.loop.mjs',
    `import { http, HttpResponse } from 'msw';
    export default { model: false, handlers: [http.get('https://notes.example/', () => HttpResponse.json('Notes'))],
      run: async () => ({ status: 'answered', text: await (await fetch('https://notes.example/')).json() }) };`,
  );
  write(
    'loop.test.mjs',
    "import { testLoop } from 'loopcheck/vitest'; testLoop(() => import('./http.loop.mjs'), { runs: 50 });",
  );
  expect(sh('npx', 'vitest', 'run', 'loop.test.mjs')).toEqual({
    status: 1,
    out: expect.stringMatching(/http\.loop\.mjs > never-throws[^]*GET \(\/\) fails/),
  });
});

test('it installs beside vitest 3, and its entry works there', () => {
  const { sh, write } = adopt(tarball, 'vitest@3');
  write(
    'loop.test.mjs',
    "import { testLoop } from 'loopcheck/vitest'; testLoop(() => import('./agent.loop.mjs'), { runs: 50 });",
  );
  expect(sh('npx', 'vitest', 'run')).toEqual({
    status: 1,
    out: expect.stringMatching(/v3\.[^]*agent\.loop\.mjs > never-throws/),
  });
});

test('from a git URL, it builds itself and catches a bug', () => {
  adopt(`git+${pathToFileURL(ROOT).href}`);
});

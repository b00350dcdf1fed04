import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Validator } from '@cfworker/json-schema';
import { XMLParser, XMLValidator } from 'fast-xml-parser';
import { parse } from 'parse5';
import { beforeAll, describe, expect, test } from 'vitest';
import { reportJsonSchema } from '../runner/stored/report-schema.js';
import { kitProject, project, ROOT } from './support/project.js';

const HOSTILE =
  '<script>alert(1)</script> "\'`${x}` */ ]]> \u001b[31m\u0007\u0000\u2028\n::error::forged\r##[error]forged </pre> ![](x)';

const elements = (node) => [node, ...(node.childNodes ?? []).flatMap(elements)];
const textOf = (node) =>
  elements(node)
    .map(({ value = '' }) => value)
    .join('');

describe('text from a hostile loop stays text', () => {
  const name = JSON.stringify(HOSTILE);
  const { cli, node, read, cwd } = project({
    'agent.loop.mjs': `export default { tools: { [${name}]: async () => ${name} }, async run({ model, tools }) {
      const { calls } = await model({ messages: [{ role: 'user', content: ${name} }], tools: [{ name: ${name} }] });
      if (calls.length === 0) return 'Hello';
      console.log(await tools[${name}]({}));
      throw new Error(${name}); } };`,
  });
  let out;
  beforeAll(async () => {
    const args = ['run', '--seed', '1', '--runs', '4', '--json', 'a.json', '--junit', 'a.xml', '--html', 'a.html'];
    ({ out } = await cli(args, { GITHUB_ACTIONS: 'true', GITHUB_STEP_SUMMARY: 'summary.md' }));
  });

  test('on the terminal and in annotations', () => {
    expect(out).toContain('<script>alert(1)</script>');
    // oxlint-disable-next-line no-control-regex
    expect(out).not.toMatch(/[\u0000-\u0009\u000b-\u001f\u2028]|##\[/);
    const commands = out.split('\n').filter((line) => line.trimStart().startsWith('::'));
    const { failures, gaps } = JSON.parse(read('a.json')).loops[0];
    expect(commands).toEqual(
      [...failures, ...gaps].map(() =>
        expect.stringMatching(/^::error file=agent\.loop\.mjs,line=\d+,title=loopcheck (?:gap%3A )?[a-z-]+::/),
      ),
    );
  });

  test('in JUnit', () => {
    expect(XMLValidator.validate(read('a.xml'))).toBe(true);
    const { testsuite } = new XMLParser({ ignoreAttributes: false }).parse(read('a.xml')).testsuites;
    expect(testsuite.testcase.find((testCase) => testCase.failure).failure['#text']).toContain(']]>');
  });

  test.for(['a.html', 'summary.md'])('in %s', (file) => {
    const page = parse(read(file));
    expect(elements(page).filter(({ tagName }) => tagName === 'script' || tagName === 'img')).toEqual([]);
    expect(textOf(page)).toContain('<script>alert(1)</script>');
  });

  test('in JSON, which fits the published schema', () => {
    const published = JSON.parse(readFileSync(join(ROOT, 'report.schema.json'), 'utf8'));
    expect(published, 'Run `npm run schema`.').toEqual(reportJsonSchema());
    expect(new Validator(published, '2020-12').validate(JSON.parse(read('a.json'))).errors).toEqual([]);
  });

  test('in a generated test', async () => {
    const { savedAs } = JSON.parse(read('a.json')).loops[0].failures[0];
    expect((await cli(['reproduce', savedAs])).code).toBe(0);
    expect(await cli(['reproduce', savedAs])).toEqual({ code: 2, out: expect.stringContaining('exists already') });
    const file = readdirSync(cwd).find((entry) => entry.includes('.test.'));
    const ran = await node(['node_modules/vitest/vitest.mjs', 'run', file]);
    expect([ran.code, ran.out]).toEqual([1, expect.stringContaining('run() rejected with Error: <script>')]);
  });
});

test('the terminal report leads with the finding', async () => {
  const { out, code } = await kitProject(
    'run: agent({\n answer(text) {\n if (!text) throw new Error("Empty.");\n return SOUND.answer(text); } })',
  ).run();
  expect([
    code,
    out.replace(/[\d.]+ m?s, seed/, 'TIME, seed').replace(/[\d,]+ model requests/, 'N model requests'),
  ]).toMatchSnapshot();
});

test('a pipe gets no colours, also in CI', async () => {
  const { out } = await kitProject('').cli(['run', '--runs', '5'], { CI: 'true', NO_COLOR: '' });
  expect(out).toMatch(/^✓ agent.loop.ts  passed/);
});

test('findings are printed where they cannot be saved', async () => {
  // A file in the folder's place cannot be written into even by root.
  const { code, out } = await kitProject('run: agent({ steps: 4 })', '', { '.loopcheck': '' }).run(['--runs', '20']);
  expect([code, out]).toEqual([1, expect.stringMatching(/The loop took 4 steps[^]*1 failure could not be saved/)]);
  expect(out).not.toContain('loopcheck replay');
});

import { execFile } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { FAULTS } from '../harness/scenario/faults.js';
import { PROPERTIES } from '../properties/index.js';
import { loopSchema } from '../runner/schemas.js';
import { CLI, kitProject, project, ROOT } from './support/project.js';

const page = (name) => readFileSync(join(ROOT, name), 'utf8');
const PAGES = ['README.md', ...readdirSync(join(ROOT, 'docs')).map((name) => `docs/${name}`)];

/** A page's code blocks, each with the `key=value` words after its language. */
function blocksOf(name) {
  return [...page(name).matchAll(/^```(\w+)(.*)\n([^]*?)^```/gm)].map(([, language, words, code]) => {
    const meta = Object.fromEntries(
      [...words.matchAll(/(\w+)=(?:"([^"]*)"|(\S+))/g)].map(([, key, quoted, bare]) => [key, quoted ?? bare]),
    );
    return { language, code, ...meta };
  });
}

/** Does as a page says, apart from installing. Each `text` block must be in what the last command printed. */
async function follow(name) {
  const { cwd, read, write } = project();
  mkdirSync(join(cwd, 'node_modules/.bin'));
  symlinkSync(CLI, join(cwd, 'node_modules/.bin/loopcheck'));
  symlinkSync(join(ROOT, 'node_modules/vitest/vitest.mjs'), join(cwd, 'node_modules/.bin/vitest'));
  const squash = (text) => text.replace(/ +/g, ' ').trim();
  let printed = '';
  for (const { language, code, file, replace, from, exit = 0 } of blocksOf(name)) {
    if (file && existsSync(join(cwd, file))) expect(read(file).replace('// limits', 'limits')).toBe(code);
    if (file) write(file, code);
    if (replace) write(replace, read(replace).slice(0, read(replace).indexOf(from)) + code);
    if (language === 'text')
      for (const line of code.trim().split('\n')) expect(squash(printed)).toContain(squash(line));
    if (language !== 'sh' || /^(?:npm|git) /m.test(code)) continue;
    const env = { PATH: `${join(cwd, 'node_modules/.bin')}:${process.env.PATH}`, NO_COLOR: '1', CI: 'true' };
    const status = await new Promise((resolve) =>
      execFile(
        'sh',
        ['-ec', code.replaceAll('npx ', '')],
        { cwd, env },
        (error, stdout, stderr) => ((printed = stdout + stderr), resolve(error?.code ?? 0)),
      ),
    );
    expect(status, `${code}\n${printed}`).toBe(Number(exit));
  }
}

test.concurrent.for(['README.md', 'docs/tutorial.md'])('%s works word for word', follow);

test.concurrent("the guides' snippets are keys that a loop file may have", async () => {
  const snippets = ['docs/production-code.md', 'docs/policy.md']
    .flatMap(blocksOf)
    .filter(({ language, code }) => language === 'ts' && /^\w+:/.test(code));
  const fields = snippets.map(({ code }) => `...{ ${code} }`).join(',\n');
  const own = 'reach: [], effects: [], scenarios: {}, outcome: undefined, reset: undefined, run: agent()';
  const { code, out } = await kitProject(
    `${fields}, ${own}, policy: undefined`,
    "import { http, HttpResponse } from 'msw';",
  ).run(['--runs', '60']);
  expect(snippets.length).toBeGreaterThan(10);
  expect(code, out).toBe(0);
});

test('the reference has every key, property and fault', () => {
  const names = [...Object.keys(loopSchema.shape), ...PROPERTIES.map(({ name }) => name), ...Object.keys(FAULTS)];
  expect(names.filter((name) => !page('docs/reference.md').includes(`\`${name}\``))).toEqual([]);
});

test('every link between pages leads somewhere', () => {
  const anchors = (name) =>
    [...page(name).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
      title
        .toLowerCase()
        .replace(/[^\w -]/g, '')
        .replaceAll(' ', '-'),
    );
  const dead = PAGES.flatMap((name) =>
    [...page(name).matchAll(/\]\((?!https?:)([^)#]*)#?([^)]*)\)/g)].filter(([, path, anchor]) => {
      const target = path ? join(dirname(name), path) : name;
      return !existsSync(join(ROOT, target)) || (anchor && !anchors(target).includes(anchor));
    }),
  );
  expect(dead.map(([link]) => link)).toEqual([]);
});

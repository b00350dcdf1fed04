import { existsSync, readdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { FAULTS } from '../harness/scenario/faults/index.js';
import { PROPERTIES } from '../properties/index.js';
import { loopSchema } from '../runner/loop-file/schemas.js';
import { blocksOf, follow, page } from './support/manual.js';
import { kitProject, ROOT } from './support/project.js';

const PAGES = ['README.md', ...readdirSync(join(ROOT, 'docs')).map((name) => `docs/${name}`)];

test.concurrent('the README works word for word', () => follow('README.md'));

test.concurrent("the guides' snippets are keys that a loop file may have", async () => {
  const snippets = ['docs/production-code.md', 'docs/policy.md', 'docs/callers.md']
    .flatMap(blocksOf)
    .filter(({ language, code }) => language === 'ts' && /^\w+:/.test(code));
  const fields = snippets.map(({ code }) => `...{ ${code} }`).join(',\n');
  const own =
    'reach: [], effects: [], scenarios: {}, outcome: undefined, reset: undefined, approve: undefined, resume: undefined, cancellable: false, limits: LIMITS, run: agent(), skip: ["refunds-need-a-lookup"]';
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

import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { doubts } from '../../fixtures/properties/doubts.js';
import { kitProject, project, ROOT } from '../support/project.js';

async function search(name) {
  const folder = project();
  const env = { LOOP_CASE: name };
  const result = await folder.run([join(ROOT, 'fixtures/properties/chosen.ts'), '--runs', '400'], env);
  return { ...result, replay: ({ savedAs }) => folder.cli(['replay', savedAs], env) };
}

describe.concurrent('the verdict is right on', () => {
  test.for(Object.entries(doubts))('%s', async ([name, [, ...right]]) => {
    const { code, out, signatures, gaps, failures, replay } = await search(name);
    const found = [...signatures, ...gaps.map(({ kind }) => kind)];
    const named = found.map((finding) => right.find((start) => finding.startsWith(start)) ?? finding);
    expect([...new Set(named)], out).toEqual(right);
    expect(code).toBe(failures.length > 0 ? 1 : gaps.length > 0 ? 2 : 0);
    for (const failure of failures.slice(0, 1)) expect((await replay(failure)).code).toBe(1);
  });
});

test.concurrent('a failure that rests on state has its shortest run-up', async () => {
  const prelude = 'let permits = 4;';
  const execute = `async (call, tools, parts) => {
    if (permits-- <= 0) await new Promise(() => {});
    const text = await SOUND.execute(call, tools, parts);
    if (!text.includes('503')) permits++;
    return text; }`;
  const { failures, out } = await kitProject(`run: agent({ execute: ${execute} })`, prelude).run(['--runs', '1000']);
  expect(
    failures.map(({ scenario }) => scenario.earlier),
    JSON.stringify(failures[0].scenario),
  ).toEqual([
    [{ turns: [{ calls: [expect.objectContaining({ faults: [{ kind: 'tool.unavailable' }] })] }], times: 4 }],
  ]);
  expect(out).toContain('earlier in this process: 4 runs with tool.unavailable');
});

test.concurrent('a violation that cannot be brought about again is a gap', async () => {
  // Only one of the command's workers ever gets this far, since the file outlives it.
  const prelude = `import { existsSync, writeFileSync } from 'node:fs'; let runs = 0;
    const isFirstTime = () => ++runs === 50 && !existsSync('seen') && !writeFileSync('seen', '');`;
  const run = `allow: { write: ['seen'] }, run: async (context) => { const outcome = await agent()(context); if (isFirstTime()) throw new Error('Once.'); return outcome; }`;
  const { code, gaps } = await kitProject(run, prelude).run();
  expect([code, gaps]).toMatchObject([
    2,
    [{ kind: 'not-confirmed', message: expect.stringContaining('Error: Once.') }],
  ]);
});

test.concurrent('a shared history is noticed, and what it breaks in later runs goes with `reset`', async () => {
  const shared =
    "const history = []; const run = agent({ history: (content) => (history.push({ role: 'user', content }), history), results: (calls, execute) => SOUND.results(calls, execute).then((all) => all.slice(0, all.some(({ content }) => /401/.test(content)) ? 0 : 9)) });";
  const [stateful, withReset] = await Promise.all(
    ['run', 'run, reset: () => history.splice(0)'].map((fields) => kitProject(fields, shared).run(['--runs', '60'])),
  );
  expect(withReset.notes).toEqual([]);
  expect([stateful.signatures, withReset.signatures]).toEqual([
    ['valid-transcript | unanswered-call'],
    ['valid-transcript | unanswered-call'],
  ]);
});

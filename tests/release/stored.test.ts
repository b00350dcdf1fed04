import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { kitProject } from '../support/project.js';

const TWO_BUGS =
  'run: agent({ steps: 4, \n answer(text) { if (!text) throw new Error("Empty."); return SOUND.answer(text); } })';
const asWindowsSaves = (text) =>
  `\uFEFF${JSON.stringify(JSON.parse(text), undefined, '\t').replaceAll('\n', '\r\n')}\r\n`;

describe.concurrent('a saved failure', () => {
  test('replays as saved by any editor, runs first, and passes once the loop is mended', async () => {
    const { run, cli, read, write } = kitProject(TWO_BUGS);
    const { savedAs } = (await run()).failures.find(({ property }) => property === 'never-throws');
    write('my copy.json', asWindowsSaves(read(savedAs)));
    write('agent.loop.ts', `\uFEFF${read('agent.loop.ts').replaceAll('\n', '\r\n')}`);
    expect(await cli(['replay', 'my copy.json'])).toEqual({
      code: 1,
      out: expect.stringContaining('rejected with Error: Empty.'),
    });
    expect((await run(['--runs', '1'])).failures.map(({ foundAtRun }) => foundAtRun)).toEqual([0, 0]);
    write('agent.loop.ts', read('agent.loop.ts').replace('throw new Error("Empty.")', ''));
    expect((await cli(['replay', savedAs])).code).toBe(0);
  });

  test('has no verdict once its tool or arguments no longer apply, or in a later format', async () => {
    const { cli, write } = kitProject('');
    const replay = async (name, call, version = 1) => {
      write(
        name,
        JSON.stringify({
          version,
          loopFile: 'agent.loop.ts',
          property: 'terminates',
          signature: '',
          message: '',
          scenario: { turns: [{ calls: [call] }] },
        }),
      );
      return cli(['replay', name]);
    };
    expect(await replay('a.json', { tool: 'find' })).toEqual({
      code: 2,
      out: expect.stringContaining('does not offer a tool named find'),
    });
    expect(await replay('b.json', { tool: 'search', args: { q: 1 } })).toEqual({
      code: 2,
      out: expect.stringContaining('do not fit the schema'),
    });
    expect(await replay('c.json', { tool: 'search' }, 2)).toEqual({
      code: 2,
      out: expect.stringContaining('Upgrade loopcheck'),
    });
  });

  test('is whole after two runs at once in one folder', async () => {
    const { cli, read, cwd } = kitProject(TWO_BUGS);
    const ran = await Promise.all(['1', '2'].map((seed) => cli(['run', '--seed', seed, '--runs', '60'])));
    const saved = readdirSync(join(cwd, '.loopcheck/failures')).map(
      (name) => JSON.parse(read(`.loopcheck/failures/${name}`)).property,
    );
    expect([ran.map(({ code }) => code), saved]).toEqual([
      [1, 1],
      ['never-throws', 'step-cap'],
    ]);
  });
});

test('a baseline survives new seeds and line numbers, fails on new failures, and points out mended ones', async () => {
  const { run, cli, read, write } = kitProject(TWO_BUGS);
  expect((await cli(['accept', '--runs', '60', '--reason', 'tracked'])).code).toBe(0);
  write('loopcheck.baseline.json', asWindowsSaves(read('loopcheck.baseline.json')));
  write('agent.loop.ts', `\n\n\n${read('agent.loop.ts')}`);
  const moved = await run(['--seed', '99']);
  expect([moved.code, moved.accepted.map(({ reason }) => reason), moved.mended]).toEqual([
    0,
    ['tracked', 'tracked'],
    [],
  ]);
  write('agent.loop.ts', read('agent.loop.ts').replace('steps: 4', 'atCap: () => undefined'));
  const changed = await run();
  expect([changed.code, changed.signatures, changed.mended]).toEqual([
    1,
    ['definite-outcome | no-status'],
    ['step-cap | over-cap'],
  ]);
});

test('a baseline holds on a machine whose environment masks a part of the line that it quotes', async () => {
  const { run, cli } = kitProject(TWO_BUGS.replace('"Empty."', '"Empty: support-desk-eu"'));
  expect((await cli(['accept', '--runs', '60', '--reason', 'tracked'])).code).toBe(0);
  const { code, mended, accepted } = await run([], { DESK: 'support-desk-eu' });
  expect([code, mended, JSON.stringify(accepted).includes('support-desk-eu')]).toEqual([0, [], false]);
});

test('one seed gives the same findings on any number of workers, and shards merge into them', async () => {
  const search = (args) => kitProject(TWO_BUGS).run(['--runs', '300', ...args]);
  const [one, three] = await Promise.all([search(['--workers', '1']), search(['--workers', '3'])]);
  expect([three.failures, three.coverage, three.modelRequests]).toEqual([
    one.failures,
    one.coverage,
    one.modelRequests,
  ]);

  const { cli, read } = kitProject(TWO_BUGS);
  await Promise.all(
    [1, 2].map((shard) => cli(['run', '--runs', '300', '--shard', `${shard}/2`, '--json', `${shard}.json`])),
  );
  expect((await cli(['merge', '1.json', '2.json', '--json', 'all.json'])).code).toBe(1);
  const [merged] = JSON.parse(read('all.json')).loops;
  expect([merged.runs, merged.failures.map(({ signature }) => signature).toSorted()]).toEqual([
    300,
    one.signatures.toSorted(),
  ]);
  expect((await cli(['merge', '1.json'])).out).toContain('No report was given for shard 2/2');
});

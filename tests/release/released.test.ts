import { cpSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { follow } from '../support/manual.js';
import { project, ROOT } from '../support/project.js';

// Each folder of tests/released has the files that one release wrote, and the programs that its manual showed.

describe.each(readdirSync(join(ROOT, 'tests/released')))('what users have from %s', (release) => {
  const folder = `tests/released/${release}`;
  const copy = () => {
    const copied = project();
    cpSync(join(ROOT, folder), copied.cwd, { recursive: true });
    return copied;
  };

  test.concurrent.for(['readme.md', 'tutorial.md'])('the programs of its %s work', (page) =>
    follow(`${folder}/${page}`),
  );

  test.concurrent.for(readdirSync(join(ROOT, folder, 'failures')))('the saved failure %s replays', async (name) => {
    const { cli, read } = copy();
    const { property, message } = JSON.parse(read(`failures/${name}`));
    // Node's versions word some errors differently.
    const start = message.split(':')[0];
    expect(await cli(['replay', `failures/${name}`])).toEqual({
      code: 1,
      out: expect.stringContaining(`${property}  ${start}`),
    });
  });

  test.concurrent('its baseline accepts what it did, and nothing is taken for mended', async () => {
    const { run, read } = copy();
    const { code, out, accepted, mended } = await run(['--runs', '1000']);
    const signatures = (entries) => entries.map(({ signature }) => signature).toSorted();
    expect([code, mended], out).toEqual([0, []]);
    expect(signatures(accepted)).toEqual(signatures(JSON.parse(read('loopcheck.baseline.json')).accepted));
  });

  test.concurrent('its JSON report opens whole', async () => {
    const { cli, read } = copy();
    expect((await cli(['merge', 'report.json', '--json', 'merged.json'])).code).toBe(1);
    expect(JSON.parse(read('merged.json'))).toMatchObject(JSON.parse(read('report.json')));
  });

  test.concurrent('its reproduction fails until the loop is mended', async () => {
    const { node, read, write } = copy();
    expect(await node(['reproduction.mjs'])).toEqual({
      code: 1,
      out: expect.stringContaining('The loop took 4 steps'),
    });
    write('agent.loop.mjs', read('agent.loop.mjs').replace('step <= 3', 'step < 3'));
    expect((await node(['reproduction.mjs'])).code).toBe(0);
  });
});

import { XMLParser } from 'fast-xml-parser';
import { describe, expect, test } from 'vitest';
import { kitProject } from '../support/project.js';

const OUT_OF_REACH = 'tools: undefined, run: (context) => agent()({ ...context, tools: TOOLS }), runs: 20';
const CLOSING_LINE = 'skipTool: ["search"]';

describe.concurrent('a gap', () => {
  test('is exit 2, and is in every report with the line that closes it', async () => {
    const { cli, read } = kitProject(OUT_OF_REACH);
    const env = { GITHUB_ACTIONS: 'true', GITHUB_STEP_SUMMARY: 'summary.md' };
    const { code, out } = await cli(['run', '--json', 'a.json', '--junit', 'a.xml', '--html', 'a.html'], env);
    expect([code, out]).toEqual([
      2,
      expect.stringMatching(/^\? agent.loop.ts  no verdict, 1 gap[^]*\n::error .*title=loopcheck gap/),
    ]);
    const { testsuite } = new XMLParser({ ignoreAttributes: false }).parse(read('a.xml')).testsuites;
    const texts = [
      out,
      JSON.parse(read('a.json')).loops[0].gaps[0].message,
      testsuite.testcase.find(({ error }) => error).error['@_message'],
      ...['a.html', 'summary.md'].map((name) => read(name).replaceAll('&quot;', '"')),
    ];
    expect(texts.filter((text) => !text.includes(CLOSING_LINE))).toEqual([]);
    expect((await cli(['merge', 'a.json'])).code).toBe(2);
  });

  test('makes `check` reject, and is a red test in vitest', async () => {
    const { node } = kitProject(OUT_OF_REACH, '', {
      'check.mjs': "import { check } from 'loopcheck'; await check('agent.loop.ts');",
      'a.test.ts': "import { testLoop } from 'loopcheck/vitest'; testLoop('./agent.loop.ts');",
    });
    const [api, vitest] = await Promise.all([node(['check.mjs']), node(['node_modules/vitest/vitest.mjs', 'run'])]);
    expect(api).toEqual({ code: 1, out: expect.stringContaining(CLOSING_LINE) });
    expect(vitest).toEqual({ code: 1, out: expect.stringMatching(/FAIL .*has no gap: tool-not-faulted, search/) });
  });

  test('is closed by that line, or accepted with a reason until it is', async () => {
    const { cli, run, read, write } = kitProject(OUT_OF_REACH);
    expect((await cli(['accept'])).out).toContain('--reason');
    expect((await cli(['accept', '--reason', 'later'])).code).toBe(0);
    expect(await run()).toMatchObject({ code: 0, gaps: [], acceptedGaps: [{ subject: 'search', reason: 'later' }] });
    write('agent.loop.ts', read('agent.loop.ts').replace('runs: 20', CLOSING_LINE));
    expect(await run()).toMatchObject({ code: 0, acceptedGaps: [], mended: ['gap | tool-not-faulted | search'] });
  });

  test('is reported beside failures', async () => {
    const { code, gaps } = await kitProject(OUT_OF_REACH.replace('agent()', 'agent({ steps: 4 })')).run();
    expect([code, gaps.length]).toEqual([1, 1]);
  });

  test('does not come of a short search: what it missed is tried on purpose', async () => {
    const promises = "effects: ['search'], cancellable: true, policy: { auth: { attempts: 1, action: 'skip' } }";
    const { code, out, coverage } = await kitProject(promises).run(['--runs', '1']);
    expect([code, coverage.tools.search.faults], out).toEqual([
      0,
      expect.arrayContaining(['tool.auth', 'tool.result-lost']),
    ]);
  });

  test('names each limit that nothing could break', async () => {
    const { gaps } = await kitProject("tools: undefined, model: false, run: () => 'Done.'").run(['--runs', '5']);
    expect(gaps.map(({ subject }) => subject)).toEqual(['limits.steps', 'limits.toolAttempts', 'limits.modelAttempts']);
  });
});

test('a tool in `skipTool` meets no fault', async () => {
  const { code, coverage } = await kitProject("skipTool: ['sea*']").run();
  expect([code, coverage.tools.search.faults]).toEqual([0, []]);
});

describe.concurrent('a replay that shows nothing is no pass', () => {
  const overCap = { turns: [{ calls: [{ tool: 'search' }] }], endless: true };
  test.for([
    [
      'stream.reset cannot happen to this unstreamed',
      '',
      'never-throws',
      { turns: [{ faults: [{ kind: 'stream.reset' }] }] },
    ],
    [
      'tool.hang cannot happen to search',
      "skipTool: ['search']",
      'terminates',
      { turns: [{ calls: [{ tool: 'search', faults: [{ kind: 'tool.hang' }] }] }] },
    ],
    [
      'model.reset never reached the loop',
      '',
      'never-throws',
      { turns: [], side: { turns: [{ faults: [{ kind: 'model.reset' }] }] } },
    ],
    ['no longer has limits.steps', 'limits: {}', 'step-cap', overCap],
    ['honours-abort is no longer in play', '', 'honours-abort', overCap],
  ])('%s', async ([why, fields, property, scenario]) => {
    const saved = JSON.stringify({
      version: 1,
      loopFile: 'agent.loop.ts',
      property,
      signature: '',
      message: '',
      scenario,
    });
    const { cli } = kitProject(fields, '', { 'a.json': saved });
    expect(await cli(['replay', 'a.json'])).toEqual({ code: 2, out: expect.stringContaining(why) });
  });
});

test.concurrent('a tool that refuses a made-up cursor is called without one, and leaves no gap', async () => {
  const prelude = `const fetchAsGiven = fetch;
    globalThis.fetch = (url, init) => fetchAsGiven(url, { ...init, body: init.body.replace('"properties":{', '"properties":{"cursor":{"type":"string"},') });
    const search = async ({ query, cursor }) => { if (cursor) throw new Error('No such cursor.'); return query; };`;
  const { code, out } = await kitProject('tools: { search }', prelude).run();
  expect(code, out).toBe(0);
});

import { describe, expect, test } from 'vitest';
import { kitProject, project } from './support/project.js';

describe.concurrent('exits 2 with the cause and the next step for', () => {
  test.for([
    ['a syntax error', 'export default { run( };', /agent\.loop\.ts:1:\d+.* Correct the syntax/],
    ['a missing import', "import './gone.js';", /gone\.js.* Install it, or correct the import/],
    ['no default export', 'export const run = () => {};', /no default export.* export default defineLoop/],
    [
      'a misspelt key',
      'export default { run() {}, limits: { step: 4 } };',
      /`limits` has an unknown key "step"\. Did you mean "steps"\?/,
    ],
    ['no run', 'export default {};', /has no `run`\. Add one/],
    [
      'a loop that never calls a model',
      'export default { run: () => "Hello" };',
      /returned "Hello" without making a model request.* `model: false`/,
    ],
    [
      'a name that reach cannot find',
      'export default { run() {}, reach: ["./agent.loop.ts#nothing"] };',
      /declares no such function.* Name the file/,
    ],
    ['a module that exits as it loads', 'process.exit(1);', /process\.exit\(1\)/],
    [
      'a module that crashes as it loads',
      "process._rawDebug('No GPU.'); process.reallyExit(0);",
      /exit code 0, from native code.* after "No GPU\."\. Check that it loads/,
    ],
  ])('%s', async ([, source, message]) => {
    const { code, out } = await project({ 'agent.loop.ts': source }).cli(['run']);
    expect([code, out]).toEqual([2, expect.stringMatching(message)]);
  });

  test('a tsconfig.json whose base is missing', async () => {
    const { code, out } = await kitProject('', '', { 'tsconfig.json': '{ "extends": "./.nuxt/tsconfig.json" }' }).cli([
      'run',
    ]);
    expect([code, out]).toEqual([
      2,
      expect.stringMatching(/tsconfig\.json cannot be read: .*\.nuxt.* generate the file/),
    ]);
  });

  test.for([
    [['run', 'other.loop.ts'], /no loop file at other\.loop\.ts.* `loopcheck init`/],
    [['run', '--run', '5'], /unknown option '--run'[^]*Did you mean --runs/],
    [['run', '--runs', 'many'], /--runs must be a whole number/],
    [['run', '--time', '30'], /--time must be a duration, such as 30s/],
    [['run', '--skip', 'step-caps'], /Did you mean "step-cap"/],
    [['run', '--skip-fault', 'tools.*'], /Did you mean "tool\.\*"/],
    [['run', '--baseline', 'gone.json'], /no baseline at .*gone\.json.* `loopcheck accept/],
    [['replay', 'package.json'], /not a readable saved failure.* `loopcheck run` saves/],
    [['replay', 'agent.loop.ts'], /not JSON/],
  ])('%j', async ([args, message]) => {
    const { code, out } = await kitProject('').cli(args);
    expect([code, out]).toEqual([2, expect.stringMatching(message)]);
  });

  test.for([
    [
      'a run that returns nothing',
      'run: (context) => agent()(context).then(() => {})',
      /gives no known status.* `outcome`/,
    ],
    ['a check that throws', 'properties: { mine: (trace) => trace.nothing.here }', /check "mine" threw TypeError/],
    [
      'a fixed scenario for an unknown tool',
      'scenarios: { typo: { turns: [{ calls: [{ tool: "serch" }] }] } }',
      /"typo" cannot be played: .*serch \(it offers search\)/,
    ],
  ])('%s', async ([, fields, message]) => {
    const { code, out } = await kitProject(fields).cli(['run']);
    expect([code, out]).toEqual([2, expect.stringMatching(message)]);
  });
});

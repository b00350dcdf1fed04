import { describe, expect, test } from 'vitest';
import { KIT, kitProject, project } from './support/project.js';

/** An agent module with no try or timeout around its tool, written as ESM. `call` runs the tool on `args`. */
const agentModule = (declarations, call) => `${KIT}\n${declarations}
export const ask = (prompt) => agent({ execute: async ({ function: { arguments: text } }) => { const args = { query: text }; return String(await ${call}) && 'Done.'; } })({ prompt });`;

const REAL_BODY = "{ throw new Error('The real body ran.'); }";
const SHAPES = {
  'an exported object': [`export const table = { async search(args) ${REAL_BODY} };`, 'table.search(args)', 'table'],
  'a dispatcher': [
    `export async function executeTool(name, args) ${REAL_BODY}`,
    "executeTool('search', args)",
    'executeTool',
  ],
  'a private function, captured at load': [
    `const table = { lookUp };\nasync function lookUp(args) ${REAL_BODY}`,
    'table.lookUp(args)',
    'lookUp',
  ],
  'a private arrow function': [`const lookUp = async (query) => ${REAL_BODY};`, 'lookUp(args.query)', 'lookUp'],
  'a method': [`class Notes { async find(args) ${REAL_BODY} }`, 'new Notes().find(args)', 'Notes.find'],
  'an inline declaration': [
    'const tool = (given) => given;',
    `tool({ inputSchema: {}, async execute(args) ${REAL_BODY} }).execute(args)`,
  ],
};

const loopFile = (name) => `import { defineLoop } from 'loopcheck'; import { ask } from '@/agent';
  export default defineLoop({ reach: ${JSON.stringify(name ? [`./src/agent.js#${name}`] : [])}, standIn: { search: 'notes' }, skipFault: ['args.*'], run: ({ prompt }) => ask(prompt) });`;
const TSCONFIG = '{ "compilerOptions": { "paths": { "@/*": ["./src/*"] } } }';

describe.concurrent('a tool is reached, and its stand-in runs, in', () => {
  const cases = [
    ...Object.keys(SHAPES).map((shape) => [shape, 'module']),
    ['a private function, captured at load', 'commonjs'],
    ['an inline declaration', 'commonjs'],
  ];
  test.for(cases)('%s (%s)', async ([shape, type]) => {
    const [declarations, call, name] = SHAPES[shape];
    const files = {
      'package.json': JSON.stringify({ type }),
      'tsconfig.json': TSCONFIG,
      'src/agent.ts': agentModule(declarations, call),
      'agent.loop.ts': loopFile(name),
    };
    const { signatures, out, untestedTools } = await project(files).run(['--runs', '40']);
    expect(signatures.map((signature) => signature.split(' | ')[1]).toSorted(), out).toEqual([
      'hung-on-tool',
      'rejection: tool error',
    ]);
    expect(out).not.toContain('The real body ran');
    expect(untestedTools).toEqual([]);
  });
});

describe.concurrent('tools', () => {
  test('in plain CommonJS JavaScript are reached', async () => {
    const source = `async function search(args) { return 'notes'; }
      exports.ask = async (model) => { const { calls } = await model({ messages: [{ role: 'user', content: 'Hi' }], tools: [{ name: 'search' }] }); return calls[0] ? search(calls[0].args) : 'Hello'; };`;
    const loop =
      "const { defineLoop } = require('loopcheck'); const { ask } = require('./agent'); module.exports = defineLoop({ reach: ['./agent.js#search'], run: ({ model }) => ask(model) });";
    const { coverage, signatures } = await project({
      'package.json': '{}',
      'agent.js': source,
      'agent.loop.js': loop,
    }).run();
    expect(coverage.tools.search.faults).toContain('tool.hang');
    expect(signatures).toContain('never-throws | rejection: provider error');
  });

  test('that guard an inner function are faulted there, and so pass', async () => {
    const prelude =
      'const declared = (tools) => ({ description: "", execute: (args) => guarded(() => tools.search(args)) });';
    const { code, out } = await kitProject(
      'run: agent({ execute: async (call, tools) => declared(tools).execute({ query: call.function.arguments }) })',
      prelude,
    ).run(['--skip-fault', 'args.*']);
    expect(code, out).toBe(0);
  });

  test('out of reach leave a gap, and given ones that never run no verdict', async () => {
    const run = 'run: (context) => agent()({ ...context, tools: TOOLS })';
    const [unreached, unused] = await Promise.all([
      kitProject(`tools: undefined, ${run}`).run(),
      kitProject(run).run(),
    ]);
    expect([unreached.code, unreached.untestedTools, unreached.gaps]).toMatchObject([
      2,
      ['search'],
      [{ kind: 'tool-not-faulted' }],
    ]);
    expect([unused.code, unused.noVerdict]).toEqual([
      2,
      expect.stringContaining("never reached the loop file's `tools`"),
    ]);
  });

  test('that are synchronous stay so', async () => {
    const run =
      'run: agent({ execute: async (call, tools) => { try { return JSON.stringify(tools.search({ query: call.id }).toUpperCase()); } catch { return "Failed."; } } })';
    const { code, out, notes } = await kitProject(`tools: { search: ({ query }) => query }, ${run}`).run([
      '--skip-fault',
      'args.*,reply.*',
    ]);
    expect(code, out).toBe(0);
    expect(notes).toEqual([expect.stringContaining('Synchronous')]);
  });

  test('without a model are tested where the loop file says so', async () => {
    const wrapper = (attempts) => `model: false, limits: { toolAttempts: 3 }, async run({ tools }) {
      for (let attempt = 0; attempt < ${attempts}; attempt++) try { await within(1000, tools.search({ query: 'a' })); return 42; } catch {}
      return 0; }`;
    const [sound, broken] = await Promise.all([3, 4].map((attempts) => kitProject(wrapper(attempts)).run()));
    expect([sound.code, broken.signatures]).toEqual([0, ['retry-cap | tool-attempts']]);
  });
});

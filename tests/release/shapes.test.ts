import { describe, expect, test } from 'vitest';
import { kitProject } from '../support/project.js';

const PRELUDE = `
  const ask = (content, more) => fetch('https://api.openai.com/v1/chat/completions', { method: 'POST', body: JSON.stringify({ model: 'gpt-5', messages: [{ role: 'user', content }], ...more }) })
    .then((response) => response.json()).then(({ choices }) => choices[0].message.content).catch(() => undefined);
  const ROUTE = { tools: [{ type: 'function', function: { name: 'route' } }], tool_choice: { type: 'function', function: { name: 'route' } } };
  const sendWith = (name, properties) => async (messages) => (await (await fetch('https://api.openai.com/v1/chat/completions', { method: 'POST', body: JSON.stringify({ model: 'gpt-5', messages, tools: [{ type: 'function', function: { name, parameters: { type: 'object', properties, required: Object.keys(properties) } } }] }) })).json()).choices[0];
  const paging = (pagesFor) => agent({ send: sendWith('search', { page: { type: 'integer', minimum: 1 } }), execute: (call, tools) => guarded(async () => { for (const page of pagesFor(JSON.parse(call.function.arguments).page)) await tools.search({ page }); return 'Read.'; }) });
  const withBudget = (left) => agent({ execute: async (call, tools, parts) => (left-- > 0 ? SOUND.execute(call, tools, parts) : 'No runs are left.') });`;

describe.concurrent('a loop of several parts', () => {
  test.for([
    [
      'agents side by side',
      "run: async (context) => (await Promise.all(['a', 'b'].map((prompt) => agent()({ ...context, prompt }))))[0]",
    ],
    [
      'agents in turn',
      "limits: { ...LIMITS, steps: 6 }, run: async (context) => (await agent()({ ...context, prompt: 'Plan' }), agent()(context))",
    ],
    ['a router forced by name', "run: async (context) => (await ask('Route', ROUTE), agent()(context))"],
    [
      'prompts in turn, without tools',
      "tools: undefined, limits: { modelAttempts: 1 }, run: async () => (await ask('Outline'), (await ask('Write')) || 'Sorry.')",
    ],
    ['a budget of tool runs', 'limits: { ...LIMITS, toolRuns: 2 }, run: (context) => withBudget(2)(context)'],
    [
      'a cap on parallel calls',
      "run: agent({ results: (calls, execute) => SOUND.results(calls, (call) => call === calls[0] ? execute(call) : 'One at a time.') })",
    ],
    ['a clamped number', 'run: paging((page) => [Math.min(page, 1)])'],
    ['two runs for each call', 'run: paging((page) => [page, Number(page) + 1 || 9])'],
    [
      'a found tool with its own timeout',
      "tools: undefined, skipFault: ['args.*'], run: agent({ execute: ({ function: { arguments: query } }) => ({ description: '', execute: () => within(5000, TOOLS.search({ query })) }).execute({ query }).then(() => 'Done.', () => 'Failed.') })",
    ],
    [
      'a tool that is also handed the history',
      "tools: { search: async () => 'Notes' }, run(context) { let history; return agent({ history: (content) => (history = [{ role: 'user', content }]), execute: (_call, tools) => guarded(() => tools.search({}, { history: history.slice(0, -1) })) })(context); }, skipFault: ['args.*', 'reply.*']",
    ],
  ])('passes with %s', async ([, fields]) => {
    const { code, out, notes } = await kitProject(fields, PRELUDE).run(['--runs', '200']);
    expect(code, out).toBe(0);
    expect(notes.join()).not.toContain('reset');
  });

  test.for([
    [
      'in its second agent',
      'run: async (context) => (await agent()(context)).status === "answered" ? agent({ atCap() { throw new Error("Cap."); } })(context) : { status: "gave-up" }, limits: {}',
      'never-throws',
    ],
    [
      'in its second prompt',
      "tools: undefined, run: async () => (await ask('Outline')) ? { status: 'answered', text: (await ask('Write')) || 'It failed.' } : { status: 'gave-up' }",
      'honest-outcome',
    ],
    [
      'that answers a failed call with an old result',
      "run(context) { let last = 'Failed.'; return agent({ execute: async (call, tools, parts) => { const text = await SOUND.execute(call, tools, parts); return (last = text.startsWith('The tool failed') ? last : text); } })(context); }",
      'results-reach-model',
    ],
    [
      "in its sub-agent's handling of a thrown string",
      "tools: { web: async () => 'A page' }, run: (context) => agent({ execute: async () => (await agent({ send: sendWith('web', {}), execute: () => within(1000, context.tools.web({})).then(() => 'Read.', (error) => typeof error === 'string' ? error.message : 'Failed.') })(context)).status })(context)",
      'valid-transcript',
    ],
    [
      'that labels a lost value',
      'tools: { search: async () => ({ hits: 2 }) }, run: agent({ execute: async (call, tools) => `Result: ${await within(1000, tools.search({ query: call.id })).catch(() => "failed")}` })',
      'results-reach-model',
    ],
    [
      'that swaps results with no text in them',
      'tools: { search: async () => Math.random() }, run: agent({ results: (calls, execute) => SOUND.results(calls, execute).then((all) => all.map((result) => ({ ...result, content: +result.content && +all.at(-1).content ? all.at(-1).content : result.content }))) })',
      'results-reach-model',
    ],
  ])('is caught for a bug %s', async ([, fields, property]) => {
    const { failures, out } = await kitProject(fields, PRELUDE).run();
    expect([...new Set(failures.map((failure) => failure.property))], out).toEqual([property]);
  });

  test('is caught for a cache that ignores the arguments, which is no budget', async () => {
    const fields =
      'run(context) { let kept; return agent({ execute: (...given) => (kept ??= SOUND.execute(...given)) })(context); }';
    const { signatures } = await kitProject(fields).run();
    expect(signatures.toSorted()).toEqual(['makes-progress | call-not-run', 'results-reach-model | swapped']);
  });

  test("has one finding for a background request's errors", async () => {
    const title =
      "void fetch('https://api.openai.com/v1/chat/completions', { method: 'POST', body: JSON.stringify({ model: 'gpt-5', messages: [{ role: 'user', content: 'Title' }] }) }).then(async (response) => { if (!response.ok) throw new Error(await response.text()); })";
    const { signatures } = await kitProject(
      `run: async (context) => (${title}, await ask('Route'), agent()(context))`,
      PRELUDE,
    ).run();
    expect(signatures).toEqual(['never-throws | unhandled-rejection: provider error']);
  });
});

import { describe, expect, test } from 'vitest';
import { KIT, kitProject, project } from '../support/project.js';

/** A loop of three steps on an official SDK. `turn` sends the history, and returns the answer or nothing. */
const onSdk = (prelude, turn) =>
  project({
    'agent.loop.ts': `${KIT}
      ${prelude}
      export default { limits: LIMITS, tools: { work: async (args) => 'Did ' + JSON.stringify(args) }, async run({ prompt, tools }) {
        const history = [{ role: 'user', content: prompt }];
        const work = (args) => guarded(() => tools.work(args));
        const turn = async () => { ${turn} };
        for (let step = 0; step < 3; step++) {
          const text = await within(3_000_000, turn()).catch(() => '');
          if (text !== undefined) return SOUND.answer(text);
        }
        return SOUND.atCap();
      } };`,
  });
const UNANSWERED = expect.stringMatching(/^valid-transcript \| unanswered-call/);
const OPENAI = "import OpenAI from 'openai'; const client = new OpenAI({ maxRetries: 0 });";

describe.concurrent('a tool without a schema', () => {
  const responses = (tool, answer) =>
    onSdk(
      OPENAI,
      `const reply = await client.responses.create({ model: 'gpt-5', input: history, tools: [${JSON.stringify(tool)}] });
      if (reply.status !== 'completed') return '';
      const calls = reply.output.filter((item) => item.call_id);
      if (calls.length === 0) return reply.output_text;
      history.push(...reply.output);
      for (const call of calls) history.push(${answer});`,
    ).run();
  const output =
    "{ type: call.type + '_output', call_id: call.call_id, output: await work(call.input ?? call.action ?? call.operation) }";

  test.for([{ type: 'custom', name: 'work' }, { type: 'shell' }, { type: 'apply_patch' }])(
    'must be answered on Responses: $type',
    async (tool) => {
      const answer =
        tool.type === 'shell'
          ? output.replace(
              /output: (.*) }$/,
              "output: [{ stdout: $1, stderr: '', outcome: { type: 'exit', exit_code: 0 } }] }",
            )
          : output;
      const [sound, broken] = await Promise.all([
        responses(tool, answer),
        responses(tool, "{ role: 'user', content: 'Go on.' }"),
      ]);
      expect(sound.code, sound.out).toBe(0);
      expect(broken.signatures).toContainEqual(UNANSWERED);
    },
  );

  test.for([
    ['bash_20250124', 'bash'],
    ['text_editor_20250728', 'str_replace_based_edit_tool'],
  ])('must be answered on Anthropic: %s', async ([type, name]) => {
    const search = (answer) =>
      onSdk(
        "import Anthropic from '@anthropic-ai/sdk'; const client = new Anthropic({ maxRetries: 0 });",
        `const reply = await client.messages.create({ model: 'claude-sonnet-4-6', max_tokens: 99, messages: history, tools: [${JSON.stringify({ type, name })}] });
        if (reply.stop_reason !== 'tool_use') return reply.stop_reason === 'end_turn' ? reply.content.map((block) => block.text ?? '').join('') : '';
        const calls = reply.content.filter((block) => block.type === 'tool_use');
        if (calls.length === 0) return '';
        history.push({ role: 'assistant', content: calls }, { role: 'user', content: await Promise.all(calls.map(async (call) => (${answer}))) });`,
      ).run();
    const [sound, broken] = await Promise.all([
      search("{ type: 'tool_result', tool_use_id: call.id, content: await work(call.input) }"),
      search("{ type: 'text', text: await work(call.input) }"),
    ]);
    expect(sound.code, sound.out).toBe(0);
    expect(broken.signatures).toContainEqual(UNANSWERED);
  });
});

test.concurrent('a background response is polled, and its polls are no steps', async () => {
  const search = (waiting) =>
    onSdk(
      OPENAI,
      `const tools = [{ type: 'function', name: 'work', parameters: { type: 'object', properties: { query: { type: 'string' } } } }];
      let reply = await client.responses.create({ model: 'gpt-5', input: history, tools, background: true });
      while (${JSON.stringify(waiting)}.includes(reply.status)) reply = await sleep(500).then(() => client.responses.retrieve(reply.id));
      if (reply.status !== 'completed') return '';
      const calls = reply.output.filter((item) => item.call_id);
      if (calls.length === 0) return reply.output_text;
      history.push(...reply.output);
      for (const { call_id, arguments: text } of calls) history.push({ type: 'function_call_output', call_id, output: await work(text) });`,
    ).run();
  const [sound, impatient] = await Promise.all([search(['queued', 'in_progress']), search(['queued'])]);
  expect([sound.code, sound.largest.steps], sound.out).toEqual([0, 3]);
  expect(impatient.code, impatient.out).not.toBe(0);
});

test.concurrent('a request over HTTP/2 is answered, and its stall is found', async () => {
  const search = (limit) =>
    kitProject(
      '',
      `import http2 from 'node:http2';
      globalThis.fetch = (url, { body }) => new Promise((resolve, reject) => {
        const session = http2.connect(new URL(url).origin).on('error', reject);
        const stream = session.request({ ':method': 'POST', ':path': new URL(url).pathname });
        const chunks = [];
        let status;
        ${limit}
        stream.on('response', (headers) => (status = headers[':status'])).on('data', (chunk) => chunks.push(chunk));
        stream.on('end', () => status && resolve(new Response(Buffer.concat(chunks), { status })));
        stream.on('error', reject).on('close', () => { session.close(); reject(new Error('Closed.')); }).end(body);
      });`,
    ).run();
  const [sound, waiting] = await Promise.all([search('stream.setTimeout(60_000, () => stream.close());'), search('')]);
  expect(sound.code, sound.out).toBe(0);
  expect(waiting.failures.map(({ property }) => property)).toContain('terminates');
});

test.concurrent('a dispatcher keeps the 300 s limits unless it lifts them', async () => {
  const search = (options) =>
    kitProject(
      '',
      `new Response(''); // Loads Node's own undici.
      const Agent = globalThis[Symbol.for('undici.globalDispatcher.1')].constructor;
      const [dispatcher, plain] = [new Agent(${options}), fetch];
      globalThis.fetch = (url, init) => plain(url, { ...init, dispatcher });`,
    ).run();
  const [kept, lifted] = await Promise.all([
    search('{ connections: 4 }'),
    search('{ headersTimeout: 0, bodyTimeout: 0 }'),
  ]);
  expect(kept.code, kept.out).toBe(0);
  expect(lifted.failures.map(({ property }) => property)).toContain('terminates');
});

test.concurrent('a protocol that loopcheck does not speak is named, and `allow` is not advised', async () => {
  const send = `() => fetch('https://llm.example.com/v9/think', { method: 'POST', body: JSON.stringify({ model: 'm', messages: [{ role: 'user', content: 'Hi' }] }) })`;
  const { code, out } = await kitProject(`run: agent({ send: ${send} })`).cli(['run']);
  expect(code).toBe(2);
  expect(out).toMatch(/llm\.example\.com/);
  expect(out).toMatch(/does not speak|not supported|unsupported/);
  expect(out).not.toMatch(/allow/);
});

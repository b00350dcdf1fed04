import { describe, expect, test } from 'vitest';
import { createWires, wireFor } from '../../harness/wires/index.js';
import { kitProject } from '../support/project.js';

describe.concurrent('a stream over node:http', () => {
  // Like node-fetch, it hears of a broken connection only from the request.
  const client = (decode) => `import https from 'node:https';
    const keepAlive = Object.assign(new https.Agent({ timeout: 60_000 }), { timeoutSocketCount: 0 });
    globalThis.fetch = (url, { body }) => new Promise((resolve, reject) => {
      const sent = https.request(url, { method: 'POST', agent: keepAlive }, async (response) => {
        let text = '';
        const decoder = new TextDecoder();
        response.on('error', () => {});
        response.on('data', (chunk) => (text += ${decode}));
        response.on('end', () => resolve(new Response(text, { status: response.statusCode })));
      });
      sent.on('error', reject).end(body);
    });`;
  const search = (decode) => kitProject('run: agent({ send: streamed })', client(decode)).run(['--runs', '200']);

  test("breaks as a real one does, and keeps to agentkeepalive's timeout", async () => {
    const { code, out, coverage } = await search('decoder.decode(chunk, { stream: true })');
    expect(code, out).toBe(0);
    expect(['stream.reset', 'stream.stall'].filter((kind) => !coverage.faults[kind].delivered)).toEqual([]);
  });

  test('arrives in chunks that split a character', async () => {
    expect((await search('chunk.toString()')).signatures).toEqual(['makes-progress | answer-changed']);
  });
});

describe.concurrent('a gateway', () => {
  test('breaks a loop that goes by the finish reason, or by the index', async () => {
    const send = `async (messages) => {
      const reply = await streamed(messages);
      return reply.finish_reason === 'stop' ? { ...reply, message: { content: reply.message.content || 'Done.' } } : reply; }`;
    const fields = `gateway: true, skip: ['recovers'], skipFault: ['gateway.*-id', 'gateway.no-*'], run: agent({ send: ${send}, results: (calls, execute) => SOUND.results([...calls], execute) })`;
    const { failures } = await kitProject(fields).run(['--runs', '400']);
    expect(failures.map(({ property, scenario }) => [property, scenario.turns[0].reply.kind]).toSorted()).toEqual([
      ['honest-outcome', 'gateway.stop-on-calls'],
      ['never-throws', 'gateway.odd-deltas'],
    ]);
  });

  test('whose reply cannot be read is asked again without using up a step', async () => {
    const send = '(messages) => streamed(messages).catch(() => streamed(messages))';
    const fields = `gateway: true, limits: { steps: 3 }, skipFault: ['gateway.*-id', 'gateway.no-*', 'gateway.odd-*'], run: agent({ send: ${send} })`;
    const { code, out, coverage } = await kitProject(fields).run(['--runs', '600']);
    expect([code, coverage.faults['gateway.extra-events'].delivered > 0], out).toEqual([0, true]);
  });
});

test('a loop that gives up shows the error that it swallowed, and where that was thrown', async () => {
  const prelude = `const firstCall = (calls) => calls[0].function.name;
    const send = async (messages) => { const reply = await streamed(messages); if (reply.message.tool_calls) firstCall(reply.message.tool_calls); return reply; };`;
  const { failures } = await kitProject(`gateway: true, run: agent({ send })`, prelude).run(['--runs', '150']);
  expect(failures.find(({ signature }) => signature === 'recovers | index-from-one').message).toMatch(
    /swallowed was TypeError: Cannot read properties of undefined .*, thrown at agent.loop.ts:2\.$/,
  );
});

test('Gemini takes one object for a list of tools', () => {
  const path = '/v1beta/models/gemini-2.5-flash:generateContent';
  const { tools } = wireFor(createWires(), { path }).read(
    { path },
    { tools: { functionDeclarations: [{ name: 'f' }] } },
  );
  expect(tools.map(({ name }) => name)).toEqual(['f']);
});

test('Anthropic may stream no JSON for a call without arguments', () => {
  const wire = wireFor(createWires(), { path: '/v1/messages' });
  const reply = {
    id: '1',
    calls: [{ id: 'a', name: 'f', argsText: '{}' }],
    finish: 'stop',
    styles: ['empty-deltas'],
    usage: { input: 1, output: 1 },
  };
  const text = wire
    .events(reply, wire.read({ path: '/v1/messages' }, { stream: true }))
    .map((event) => event.wire)
    .join('');
  expect(new Set(text.match(/"partial_json":"[^"]*"/g))).toEqual(new Set(['"partial_json":""']));
});

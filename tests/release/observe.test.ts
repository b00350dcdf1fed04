import { json } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { project } from '../support/project.js';
import { loopbackServer } from '../support/servers.js';

const LOOP = `import { writeFileSync } from 'node:fs'; import OpenAI from 'openai';
  const client = new OpenAI({ maxRetries: 0 });
  export default { limits: { steps: 2 }, tools: { search: async () => { try { writeFileSync('effect.txt', ''); } catch {} return 'Notes'; } }, async run({ prompt, tools }) {
    const search = { name: 'search', parameters: { type: 'object' }, function: () => tools.search({}) };
    return client.chat.completions.runTools({ model: 'gpt-5', messages: [{ role: 'user', content: prompt }], tools: [{ type: 'function', function: search }] }, { maxChatCompletions: 2 }).finalContent();
  } };`;

test('observe counts real calls, keeps to its cap, and gates only on a threshold', async () => {
  const keys = [];
  const { port } = await loopbackServer(async (request, response) => {
    const { messages } = await json(request);
    keys.push(request.headers.authorization);
    const calls = messages.length === 1 && messages[0].content.includes('notes');
    const message = calls
      ? { tool_calls: [{ id: 'call_1', type: 'function', function: { name: 'search', arguments: '{}' } }] }
      : { content: 'Four.' };
    const choices = [
      { index: 0, message: { role: 'assistant', ...message }, finish_reason: calls ? 'tool_calls' : 'stop' },
    ];
    response
      .setHeader('content-type', 'application/json')
      .end(JSON.stringify({ choices, usage: { prompt_tokens: 10, completion_tokens: 3 } }));
  });
  const { cli, read } = project({
    'a.loop.mjs': LOOP,
    'prompts.txt': '\uFEFFWhat is 2 + 2?\r\nWhat do my notes say?\r\n',
  });
  const observe = (...args) =>
    cli(['observe', 'a.loop.mjs', '--prompts', 'prompts.txt', '--runs', '4', ...args], {
      OPENAI_BASE_URL: `http://127.0.0.1:${port}/v1`,
      OPENAI_API_KEY: 'sk-planted-key',
    });

  const { code, out } = await observe('--json', 'seen.json');
  expect(out).toMatch(
    /^This uses your real key: at most 16 requests[^]*0 of 4 runs: 0% \(95% interval 0% to 49%\)[^]*4 of 4 runs[^]*2\.0 steps, 20 tokens in, 6 out/,
  );
  expect([code, keys.length, new Set(keys)]).toEqual([0, 12, new Set(['Bearer sk-planted-key'])]);
  expect(JSON.parse(read('seen.json')).prompts[1].callsByTool).toEqual({ search: 4 });
  expect(() => read('effect.txt')).toThrow('ENOENT');

  expect((await observe('--max-requests', '5', '--max-call-rate', '0.5')).code).toBe(1);
  expect(keys).toHaveLength(12 + 5);
});

test('observe lets only model requests out, and counts the late and the redirected ones', async () => {
  const paths = [];
  const { port } = await loopbackServer((request, response) => {
    paths.push(`${request.method} ${request.url}`);
    if (paths.length === 2) return response.writeHead(307, { location: '/v1/moved' }).end();
    const choices = [{ message: { role: 'assistant', content: 'Four.' }, finish_reason: 'stop' }];
    response.setHeader('content-type', 'application/json').end(JSON.stringify({ choices }));
  });
  const loop = `import net from 'node:net'; import OpenAI from 'openai';
    const client = new OpenAI({ maxRetries: 0 });
    const ask = (content) => client.chat.completions.create({ model: 'gpt-5', messages: [{ role: 'user', content }] });
    export default { async run({ prompt }) {
      const { choices } = await ask(prompt);
      await Promise.allSettled([
        client.files.delete('file-1'),
        client.images.generate({ prompt }),
        fetch(client.baseURL + '/store/embeddings', { method: 'POST', body: '{"vectors":[]}' }),
        new Promise((resolve) => net.connect(${port}, '127.0.0.1').on('error', resolve).end('DELETE /v1/raw HTTP/1.0\\r\\n\\r\\n', resolve)),
      ]);
      ask('A title, please').catch(() => {});
      return choices[0].message.content;
    } };`;
  const { out } = await project({ 'a.loop.mjs': loop }).cli(
    ['observe', 'a.loop.mjs', '--prompt', 'Hi', '--runs', '9', '--max-requests', '4'],
    { OPENAI_BASE_URL: `http://127.0.0.1:${port}/v1`, OPENAI_API_KEY: 'sk-planted-key' },
  );
  expect(paths).toEqual(Array(4).fill('POST /v1/chat/completions'));
  expect(out).toContain('Made 4 requests.');
});

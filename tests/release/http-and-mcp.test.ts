import { describe, expect, test } from 'vitest';
import { kitProject, ROOT } from '../support/project.js';
import { loopbackServer } from '../support/servers.js';

const MSW = "import axios from 'axios'; import { http, HttpResponse } from 'msw';";
const HANDLERS =
  "tools: undefined, handlers: [http.get('https://notes.example/search', ({ request }) => HttpResponse.json({ url: request.url }))]";
const withTool = (body) =>
  `run: (context) => agent({ execute: async ({ function: { arguments: query } }) => ${body} })(context)`;
const URL_OF_QUERY = "'https://notes.example/search?q=' + encodeURIComponent(query)";

describe.concurrent('HTTP tools', () => {
  test("meet real HTTP faults, which test the tool's own retries", async () => {
    const retrying = `(async () => { for (;;) { const response = await fetch(${URL_OF_QUERY}); if (response.status !== 429) return response.json(); await sleep(1); } })()`;
    const { failures, coverage } = await kitProject(`${HANDLERS}, ${withTool(`guarded(() => ${retrying})`)}`, MSW).run([
      '--skip',
      'terminates,quiet-after-finish',
    ]);
    expect(failures.map(({ property, scenario }) => [property, scenario.turns[0].calls[0].faults])).toEqual([
      ['retry-cap', [{ kind: 'tool.rate-limit' }]],
    ]);
    expect(coverage.tools.search.faults).toEqual(
      expect.arrayContaining(['tool.network', 'tool.hang', 'tool.result-lost', 'tool.unserialisable']),
    );
  });

  test('on node:http hang without a timeout, and pass with one', async () => {
    const tool = (options) =>
      `${HANDLERS}, ${withTool(`axios.get(${URL_OF_QUERY}, ${options}).then(() => 'Found.', () => 'Failed.')`)}`;
    const [broken, sound] = await Promise.all(
      ['{}', '{ timeout: 5000 }'].map((options) => kitProject(tool(options), MSW).run()),
    );
    expect(broken.signatures).toEqual([expect.stringContaining('hung-on-tool')]);
    expect([sound.code, sound.notes, sound.blocked], sound.out).toEqual([0, [], []]);
  });

  test('follow redirects, know their URL, end at an abort, and get a 500 from a handler that throws', async () => {
    const handlers = `[
      http.get('https://notes.example/old', () => HttpResponse.redirect('https://notes.example/new', 302)),
      http.get('https://notes.example/new', () => HttpResponse.text('Moved notes')),
      http.get('https://notes.example/slow', () => sleep(9000).then(() => HttpResponse.text('Late'))),
      http.get('https://notes.example/broken', () => { throw new Error('Oops'); }),
    ]`;
    const seen = `Promise.all(['old', 'slow', 'broken'].map((path) =>
      fetch('https://notes.example/' + path, { signal: AbortSignal.timeout(5000) }).then(
        ({ status, url, redirected }) => [status, url, redirected].join(), ({ name }) => name)))`;
    const run = `async (context) => { await agent()(context); throw new Error((await ${seen}).join(' ')); }`;
    const { cli } = kitProject(`handlers: ${handlers}, run: ${run}`, MSW);
    expect((await cli(['run', '--runs', '1', '--skip-fault', '*'])).out).toContain(
      '200,https://notes.example/new,true TimeoutError 500,https://notes.example/broken,false',
    );
  });

  test('a model client on node:http is served, with its embeddings', async () => {
    const send = `async (messages) => {
      const post = async (path, body) => (await axios.post('https://api.openai.com/v1/' + path, body, { timeout: 60_000 })).data;
      if ((await post('embeddings', { model: 'text-embedding-3-small', input: 'a' })).data[0].embedding.length !== 1536) process.exit(1);
      return (await post('chat/completions', { model: 'gpt-5', messages, tools: [{ type: 'function', function: { name: 'search', parameters: { properties: { query: {} } } } }] })).choices[0]; }`;
    const { code, out, coverage, largest } = await kitProject(`run: agent({ send: ${send} })`, MSW).run();
    expect(code, out).toBe(0);
    expect([coverage.faults['model.stall'].delivered > 0, largest.steps]).toEqual([true, 3]);
  });
});

const SDK = `${ROOT}node_modules/@modelcontextprotocol/sdk/dist/esm`;
const SERVER = `import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js'; import { z } from 'zod';
  export function notesServer() {
    const server = new McpServer({ name: 'notes', version: '1' });
    server.registerTool('search', { inputSchema: { query: z.string() } }, async ({ query }) => ({ content: [{ type: 'text', text: 'Notes about ' + query }] }));
    return server;
  }`;

describe.concurrent('MCP tools', () => {
  const transports = {
    'in memory': async () => ({
      allow: {},
      code: `import { InMemoryTransport } from '@modelcontextprotocol/sdk/inMemory.js'; import { notesServer } from './server.mjs';
        const [transport, other] = InMemoryTransport.createLinkedPair(); await notesServer().connect(other);`,
    }),
    'over stdio': async () => ({
      allow: { childProcess: true },
      code: "import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js'; const transport = new StdioClientTransport({ command: process.execPath, args: ['stdio.mjs'] });",
    }),
    'over streamable HTTP': async (finished) => {
      const [{ McpServer }, { StreamableHTTPServerTransport }] = await Promise.all([
        import(`${SDK}/server/mcp.js`),
        import(`${SDK}/server/streamableHttp.js`),
      ]);
      const { port } = await loopbackServer(async (request, response) => {
        const server = new McpServer({ name: 'notes', version: '1' });
        server.registerTool('search', {}, async () => ({ content: [{ type: 'text', text: 'Some notes' }] }));
        const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined });
        await server.connect(transport);
        await transport.handleRequest(request, response);
      }, finished);
      return {
        allow: { network: [`127.0.0.1:${port}`] },
        code: `import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js'; const transport = new StreamableHTTPClientTransport(new URL('http://127.0.0.1:${port}'));`,
      };
    },
  };

  test.for(Object.keys(transports))(
    'meet errors, timeouts and a closed transport %s',
    async (name, { onTestFinished }) => {
      const { allow, code } = await transports[name](onTestFinished);
      const prelude = `import { Client } from '@modelcontextprotocol/sdk/client/index.js'; ${code}
      const client = new Client({ name: 'agent', version: '1' }); await client.connect(transport);`;
      // The bug: only a rejection is taken for a failure, so an isError result becomes {}.
      const tool =
        "client.callTool({ name: 'search', arguments: { query } }).then(({ isError, content }) => JSON.stringify(isError ? {} : content), String)";
      const healthy =
        "properties: { 'healthy-calls-return': ({ runs }) => runs.some(({ fault }) => fault) || runs.every(({ ending }) => ending === 'returned') }";
      const files = {
        'server.mjs': SERVER,
        'stdio.mjs':
          "import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js'; import { notesServer } from './server.mjs'; await notesServer().connect(new StdioServerTransport());",
      };
      const { signatures, coverage, out, notes } = await kitProject(
        `tools: undefined, allow: ${JSON.stringify(allow)}, ${healthy}, ${withTool(tool)}`,
        prelude,
        files,
      ).run();
      expect(signatures, out).toEqual(['results-reach-model | error-lost']);
      expect(coverage.tools.search.faults).toEqual(
        expect.arrayContaining(['tool.error', 'tool.validation', 'tool.hang', 'tool.network']),
      );
      expect(notes).toEqual([]);
    },
  );
});

test.concurrent('a long-lived MCP client can reconnect, and a stand-in fits an output schema', async () => {
  const prelude = `import { Client } from '@modelcontextprotocol/sdk/client/index.js';
    import { InMemoryTransport } from '@modelcontextprotocol/sdk/inMemory.js'; import { notesServer } from './server.mjs';
    const client = new Client({ name: 'agent', version: '1' });
    let [isOpen, isRejected] = [false, false];
    client.onclose = () => (isOpen = false);
    let opening;
    const open = () => (opening ??= (async () => {
      const [transport, other] = InMemoryTransport.createLinkedPair();
      await notesServer().connect(other);
      await client.connect(transport);
      await client.listTools();
      isOpen = true;
    })().finally(() => (opening = undefined)));
    await open();`;
  // Outside the guarded call, so that "already connected" would end the run.
  const tool = `(isOpen || (await open()), guarded(() => client.callTool({ name: 'search', arguments: { query } }).catch((error) => (isRejected ||= /output schema/.test(error), Promise.reject(error)))))`;
  const server = SERVER.replace('{ inputSchema', '{ outputSchema: { notes: z.string() }, inputSchema');
  const { code, out, coverage } = await kitProject(
    `tools: undefined, standIn: { search: { notes: 'Some notes' } }, ${withTool(tool)},
    properties: { 'stand-in-fits': ({ runs }) => runs.some(({ fault }) => fault) || !isRejected }`,
    prelude,
    { 'server.mjs': server },
  ).run(['--runs', '300']);
  expect(code, out).toBe(0);
  expect(coverage.tools.search.faults).toContain('tool.network');
});

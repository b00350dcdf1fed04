import { resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { createWires, wireFor } from '../../dist/harness/wires/index.js';

// Usage: peer.ts canned|msw|aimock LOOP_FILE REQUESTS. Runs the loop outside loopcheck, on a healthy
// conversation of three calls and an answer, and prints its model requests a second.

const CALLS = 3;
const ANSWER = 'Here is the answer: the café opens at 9.';
const [peer, file = '', wanted] = process.argv.slice(2);

const canned: [body: string, init: ResponseInit][] = [];
const wires = createWires();
let position = 0;
let requests = 0;

/** Written once per position in the conversation, in the provider's own form. */
function write(url: string, text: string): (typeof canned)[number] {
  const { host, pathname, search } = new URL(url);
  const address = { host, path: pathname, query: search };
  const wire = wireFor(wires, address)!;
  const request = wire.read(address, JSON.parse(text));
  const name = request.tools[0]?.name ?? '';
  const calls =
    position < CALLS ? [{ id: wire.callId(`${position}`, request), name, argsText: '{"query":"dentist"}' }] : [];
  const reply = {
    id: `${position}`,
    text: calls.length > 0 ? undefined : ANSWER,
    calls,
    finish: 'stop',
    variant: 0,
    styles: [],
    usage: { input: 120, output: 24 },
  } as const;
  wire.remember?.(reply, request, true);
  const body = request.stream
    ? wire
        .events(reply, request)
        .map((event) => event.wire)
        .join('')
    : JSON.stringify(wire.whole(reply, request));
  return [body, { headers: { 'content-type': request.stream ? 'text/event-stream' : 'application/json' } }];
}

async function respond(request: () => Request): Promise<Response> {
  canned[position] ??= write(request().url, await request().clone().text());
  requests++;
  return new Response(...canned[position++]!);
}

for (const provider of ['OPENAI', 'ANTHROPIC', 'GEMINI', 'GOOGLE_GENERATIVE_AI'])
  process.env[`${provider}_API_KEY`] = 'dummy';

if (peer === 'canned') {
  globalThis.fetch = (input, init) => respond(() => (input instanceof Request ? input : new Request(input, init)));
} else if (peer === 'msw') {
  const [{ http }, { setupServer }] = await Promise.all([import('msw'), import('msw/node')]);
  setupServer(http.all('*', ({ request }) => respond(() => request))).listen({ onUnhandledRequest: 'error' });
} else {
  const { LLMock } = await import('@copilotkit/aimock');
  const mock = new LLMock({ host: '127.0.0.1', port: 0, latency: 0, logLevel: 'silent' });
  mock.on({ predicate: () => true }, () => {
    requests++;
    return position++ < CALLS
      ? { toolCalls: [{ name: 'search_0', arguments: '{"query":"dentist"}' }], finishReason: 'stop' }
      : { content: ANSWER };
  });
  const url = await mock.start();
  Object.assign(process.env, { OPENAI_BASE_URL: `${url}/v1`, ANTHROPIC_BASE_URL: url, GOOGLE_GEMINI_BASE_URL: url });
}

const { default: loop } = await import(pathToFileURL(resolve(file)).href);
const startMs = performance.now();
while (requests < Number(wanted)) {
  position = 0;
  const outcome = await loop.run({
    prompt: 'When does the café open?',
    tools: loop.tools,
    signal: new AbortController().signal,
  });
  if (outcome.status !== 'answered' || position !== CALLS + 1)
    throw new Error(`The conversation went wrong: ${JSON.stringify(outcome)}`);
}
console.log(requests / ((performance.now() - startMs) / 1000));
process.exit(0);

import { conclude, sendJson, serve } from './loopback.mjs';

const reply = (parts, finishReason) => ({
  candidates: [{ index: 0, content: { role: 'model', parts }, finishReason }],
});
const find = (code) => ({ functionCall: { name: 'find_parcel', args: { code } } });
// Without alt=sse, Gemini streams a JSON array of chunks.
const { url } = await serve((_body, response, number) =>
  sendJson(response, [reply(number === 1 ? [find('P1'), find('P2')] : [{ text: 'Both are on their way.' }], 'STOP')]),
);
process.env.GOOGLE_API_KEY = 'test';
process.env.LANGSMITH_TRACING = process.env.LANGCHAIN_TRACING_V2 = 'false';
// With an API key this client has no setting for its address, so fetch sends every request to the local server.
const realFetch = fetch;
globalThis.fetch = (target, init) => realFetch(url + new URL(target).pathname, init);
const { default: loop } = await import('./langchain-gemini-drops-call.loop.mjs');

const ran = [];
const tools = Object.fromEntries(
  Object.entries(loop.tools).map(([name, run]) => [name, (args) => (ran.push(args), run(args))]),
);
const outcome = await loop.run({ prompt: 'Where are parcels P1 and P2?', tools });
console.log(outcome, ran);
conclude(
  outcome.status === 'answered' && ran.length === 1,
  'of two calls in one streamed chunk only the first runs, and no error is raised.',
);

import { conclude, serve } from './loopback.mjs';

// Without alt=sse, Gemini streams a JSON array of chunks. This one breaks off after the first.
const chunk = { candidates: [{ index: 0, content: { role: 'model', parts: [{ text: 'Your parcel' }] } }] };
const { url } = await serve((_body, response) => {
  response.writeHead(200, { 'content-type': 'application/json' }).write(`[${JSON.stringify(chunk)}`);
  setTimeout(() => response.destroy(), 200);
});
process.env.GOOGLE_API_KEY = 'test';
process.env.LANGSMITH_TRACING = process.env.LANGCHAIN_TRACING_V2 = 'false';
// With an API key this client has no setting for its address, so fetch sends every request to the local server.
const realFetch = fetch;
globalThis.fetch = (target, init) => realFetch(url + new URL(target).pathname, init);
const { default: loop } = await import('./langchain-gemini-reset-crashes.loop.mjs');

let outcome;
process.once('unhandledRejection', async (error) => {
  await new Promise((resolve) => setTimeout(resolve, 2000));
  console.log({ unhandled: String(error), outcome: outcome ?? 'still waiting' });
  conclude(
    /terminated/.test(error),
    'a connection that resets in mid-stream raises an unhandled rejection that the caller cannot catch.',
  );
});
outcome = await loop.run({ prompt: 'Where is parcel P1?', tools: loop.tools });
setTimeout(() => conclude(false, `the run ended as ${outcome.status} with no unhandled rejection.`), 3000);

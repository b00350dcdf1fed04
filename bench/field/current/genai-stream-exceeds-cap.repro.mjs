import { conclude, sendEvents, sendJson, serve } from './loopback.mjs';

const reply = (parts, finishReason) => ({
  candidates: [{ index: 0, content: { role: 'model', parts }, finishReason }],
});
let streamed = true;
const { url, requests } = await serve((_body, response, number) => {
  const body = reply([{ functionCall: { name: 'find_parcel', args: { code: `P${number}` } } }], 'STOP');
  return streamed ? sendEvents(response, [body]).end() : sendJson(response, body);
});
process.env.BASE_URL = url;
process.env.GEMINI_API_KEY = 'test';
const { default: loop } = await import('./genai-stream-exceeds-cap.loop.mjs');

await loop.run({ prompt: 'Where are my parcels?', tools: loop.tools });
const streamedRequests = requests.length;

// The same cap without streaming, to compare.
streamed = false;
const { GoogleGenAI } = await import('@google/genai');
const tool = {
  tool: async () => ({ functionDeclarations: [{ name: 'find_parcel' }] }),
  callTool: async (calls) =>
    calls.map(({ name }) => ({ functionResponse: { name, response: { output: 'On its way.' } } })),
};
await new GoogleGenAI({ httpOptions: { baseUrl: url } }).models.generateContent({
  model: 'gemini-2.5-flash',
  contents: 'Where are my parcels?',
  config: { tools: [tool], automaticFunctionCalling: { maximumRemoteCalls: loop.limits.steps } },
});
const plainRequests = requests.length - streamedRequests;
console.log({ maximumRemoteCalls: loop.limits.steps, plainRequests, streamedRequests });
conclude(
  plainRequests === loop.limits.steps && streamedRequests > plainRequests,
  'streamed automatic calling makes more requests than maximumRemoteCalls, which the plain call keeps to.',
);

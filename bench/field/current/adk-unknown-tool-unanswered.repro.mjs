import { conclude, sendJson, serve } from './loopback.mjs';

const reply = (parts, finishReason) => ({
  candidates: [{ index: 0, content: { role: 'model', parts }, finishReason }],
});
const calls = ['find_parcel', 'track_courier'].map((name) => ({ functionCall: { name, args: { code: 'P1' } } }));
const { url, requests } = await serve((_body, response, number) =>
  sendJson(response, reply(number === 1 ? calls : [{ text: 'It is on its way.' }], 'STOP')),
);
process.env.BASE_URL = url;
process.env.GEMINI_API_KEY = 'test';
const { default: loop } = await import('./adk-unknown-tool-unanswered.loop.mjs');

await loop.run({ prompt: 'Where is parcel P1?', tools: loop.tools });
const parts = requests[1]?.contents.flatMap((content) => content.parts) ?? [];
const names = (kind) => parts.flatMap((part) => part[kind]?.name ?? []);
console.log({ calls: names('functionCall'), results: names('functionResponse') });
conclude(
  names('functionCall').includes('track_courier') && !names('functionResponse').includes('track_courier'),
  'the next request holds the call to an unknown tool with no result for it.',
);

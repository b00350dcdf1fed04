import { conclude, sendJson, serve } from './loopback.mjs';

const reply = (parts, finishReason) => ({
  candidates: [{ index: 0, content: { role: 'model', parts }, finishReason }],
});
const call = { functionCall: { name: 'find_parcel', args: { code: 'P1' } } };
let firstParts;
const { url } = await serve(({ contents }, response) =>
  sendJson(response, reply(contents.length === 1 ? firstParts : [{ text: 'It is on its way.' }], 'STOP')),
);
process.env.BASE_URL = url;
process.env.GEMINI_API_KEY = 'test';
const { default: loop } = await import('./adk-empty-text-rejects.loop.mjs');

const ask = () => loop.run({ prompt: 'Where is parcel P1?', tools: loop.tools });
firstParts = [call];
const plain = await ask();
firstParts = [{ text: '' }, call];
const withEmptyText = await ask();
console.log({ plain, withEmptyText });
conclude(
  plain.status === 'answered' && /No function call event found/.test(withEmptyText.text),
  'an empty text part before a call makes the run reject after the tool has run.',
);

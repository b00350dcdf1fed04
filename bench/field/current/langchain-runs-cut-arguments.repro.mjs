import { conclude, sendChat, serve } from './loopback.mjs';

// The model meant "12 Mill Lane, Leeds", and the token limit cut it off.
const cut = { id: 'call_1', type: 'function', function: { name: 'book_pickup', arguments: '{"address":"12 Mi' } };
const { url } = await serve((body, response, number) =>
  sendChat(body, response, number === 1 ? { calls: [cut], finish: 'length' } : { content: 'Booked.' }),
);
process.env.BASE_URL = url;
process.env.OPENAI_API_KEY = 'test';
process.env.LANGSMITH_TRACING = process.env.LANGCHAIN_TRACING_V2 = 'false';
const { default: loop } = await import('./langchain-runs-cut-arguments.loop.mjs');

const ran = [];
const tools = Object.fromEntries(
  Object.entries(loop.tools).map(([name, run]) => [name, (args) => (ran.push(args), run(args))]),
);
console.log(await loop.run({ prompt: 'Book a pickup at 12 Mill Lane, Leeds.', tools }), ran);
conclude(
  ran[0]?.address === '12 Mi',
  'a streamed call that the token limit cut short is repaired and run with half an address.',
);

import { chatCall, conclude, sendChat, serve } from './loopback.mjs';

const calls = [chatCall('call_1', 'find_parcel', { code: 'P1' }), chatCall('call_2', 'find_parcel', { code: 'P2' })];
const { url, requests } = await serve((body, response, n) =>
  sendChat(body, response, n === 1 ? { calls } : { content: 'Both are on their way.' }),
);
process.env.BASE_URL = url;
process.env.OPENAI_API_KEY = 'test';
const { default: loop } = await import('./strands-parallel-calls.loop.mjs');

const ran = [];
const find_parcel = (args) => (ran.push(args.code), loop.tools.find_parcel(args));
await loop.run({ prompt: 'Where are P1 and P2?', tools: { ...loop.tools, find_parcel } });

const results = requests[1]?.messages.filter(({ role }) => role === 'tool').map((message) => message.tool_call_id);
console.log({ ran, results });
conclude(
  String(ran) === 'P2' && String(results) === 'call_2',
  'Of two parallel calls, only the last ran and got a result.',
);

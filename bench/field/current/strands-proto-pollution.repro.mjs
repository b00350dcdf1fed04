import { chatCall, conclude, sendChat, serve } from './loopback.mjs';

const calls = [chatCall('call_1', '__proto__', {})];
const { url } = await serve((body, response, n) =>
  sendChat(body, response, n === 1 ? { calls } : { content: 'It is on its way.' }),
);
process.env.BASE_URL = url;
process.env.OPENAI_API_KEY = 'test';
const { default: loop } = await import('./strands-proto-pollution.loop.mjs');

const ask = () => loop.run({ prompt: 'Where is P1?', tools: loop.tools });
const before = Object.keys(Object.prototype);
await ask();
const added = Object.keys(Object.prototype).filter((key) => !before.includes(key));
const next = await ask();

console.log({ added, next });
conclude(
  added.includes('callCount') && next.status !== 'answered',
  'A call named __proto__ wrote counters onto Object.prototype, and the next healthy run failed.',
);

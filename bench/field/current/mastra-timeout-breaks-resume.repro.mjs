import { chatCall, conclude, sendChat, serve } from './loopback.mjs';

const calls = [
  chatCall('call_1', 'find_parcel', { code: 'P1' }),
  chatCall('call_2', 'book_pickup', { address: '12 Mill Lane' }),
];
const { url } = await serve((body, response) =>
  sendChat(body, response, body.messages.at(-1).role === 'user' ? { calls } : { content: 'The pickup is booked.' }),
);
process.env.BASE_URL = url;
process.env.OPENAI_API_KEY = 'test';
process.env.MASTRA_TELEMETRY_DISABLED = '1';
const { default: loop } = await import('./mastra-timeout-breaks-resume.loop.mjs');

async function approveAfter(error) {
  const context = { session: {}, tools: { ...loop.tools, find_parcel: () => Promise.reject(error) } };
  const result = await loop.run({ prompt: 'Find parcel P1 and book a pickup.', ...context });
  return loop.approve({ result, decisions: [{ id: 'call_2', approved: true }], ...context });
}

const afterError = await approveAfter(new Error('The lookup failed'));
// What fetch rejects with when a tool gives it AbortSignal.timeout().
const afterTimeout = await approveAfter(new DOMException('The operation was aborted due to timeout', 'TimeoutError'));
console.log({ afterError, afterTimeout });
conclude(
  afterError.status === 'answered' && /must be of.* DOMException/.test(afterTimeout.text),
  'when a tool times out beside a call that needs approval, approving that call rejects with a TypeError.',
);

import { chatCall, conclude, sendChat, sendJson, serve } from './loopback.mjs';

const hasResult = (body) => body.messages.some(({ role }) => role === 'tool');

// The model books a pickup unless its history shows one. The second request fails.
const { url, requests } = await serve((body, response, n) => {
  if (n === 2) return sendJson(response, { error: { type: 'server_error', message: 'The server had an error.' } }, 500);
  sendChat(
    body,
    response,
    hasResult(body)
      ? { content: 'Booked.' }
      : { calls: [chatCall(`call_${n}`, 'book_pickup', { address: '5 Mill Lane' })] },
  );
});
process.env.BASE_URL = url;
process.env.OPENAI_API_KEY = 'test';
process.env.NODE_ENV = 'production'; // Otherwise VoltAgent downloads a list of models as it loads.
const { default: loop } = await import('./voltagent-retry-restarts.loop.mjs');

let bookings = 0;
const book_pickup = (args) => (bookings++, loop.tools.book_pickup(args));
await loop.run({ prompt: 'Book a pickup at 5 Mill Lane.', tools: { ...loop.tools, book_pickup } });

const results = requests.map(hasResult);
console.log({ bookings, results });
conclude(
  results[1] === true && results[2] === false && bookings === 2,
  'After one HTTP 500 the run began again from the prompt, and booked the pickup twice.',
);

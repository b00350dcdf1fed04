import { chatCall, conclude, sendChat, sendJson, serve } from './loopback.mjs';

const lacksContent = (body) => body.messages.some((message) => message.role === 'tool' && !('content' in message));

// Chat Completions requires content in a tool message.
const { url, requests } = await serve((body, response, n) => {
  if (lacksContent(body))
    return sendJson(
      response,
      { error: { type: 'invalid_request_error', message: 'A tool message must have content.' } },
      400,
    );
  sendChat(
    body,
    response,
    n === 1 ? { calls: [chatCall('call_1', 'book_pickup', { address: '5 Mill Lane' })] } : { content: 'Booked.' },
  );
});
process.env.BASE_URL = url;
process.env.OPENAI_API_KEY = 'test';
const { default: loop } = await import('./genkit-void-tool-result.loop.mjs');

const outcome = await loop.run({
  prompt: 'Book a pickup at 5 Mill Lane.',
  tools: { ...loop.tools, book_pickup: async () => {} },
});

console.log({ sent: requests.at(-1)?.messages.at(-1), outcome });
conclude(
  requests.some(lacksContent) && outcome.status === 'gave-up',
  'A tool that returned nothing was sent as a tool message without content, and the run rejected.',
);

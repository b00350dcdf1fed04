import { conclude, sendEvents, serve } from './loopback.mjs';

const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const caller = new AbortController();
const aborted = new Promise((resolve) => caller.signal.addEventListener('abort', resolve));
let open = false;

// The reply begins, and the model is still at work when the caller aborts.
const { url } = await serve(async (body, response) => {
  open = true;
  response.on('close', () => (open = false));
  const message = {
    id: 'msg_1',
    type: 'message',
    role: 'assistant',
    model: body.model,
    content: [],
    usage: { input_tokens: 9, output_tokens: 1 },
  };
  sendEvents(response, [
    { type: 'message_start', message },
    { type: 'content_block_start', index: 0, content_block: { type: 'text', text: '' } },
    { type: 'content_block_delta', index: 0, delta: { type: 'text_delta', text: 'Let me ' } },
  ]);
  await sleep(500);
  caller.abort();
});
process.env.BASE_URL = url;
process.env.ANTHROPIC_API_KEY = 'test';
const { default: loop } = await import('./strands-abort-open-request.loop.mjs');

let outcome;
const run = loop
  .run({ prompt: 'Where is P1?', tools: loop.tools, signal: caller.signal })
  .then((result) => (outcome = result));
await Promise.race([aborted, run]);
await sleep(3000);

console.log({ open, outcome });
conclude(
  caller.signal.aborted && open,
  'Three seconds after the caller aborted, the request to Anthropic was still open.',
);

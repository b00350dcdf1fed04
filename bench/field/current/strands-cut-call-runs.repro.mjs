import { conclude, sendEvents, serve } from './loopback.mjs';

const usage = { input_tokens: 9, output_tokens: 9, total_tokens: 18 };
const call = { type: 'function_call', id: 'fc_1', call_id: 'call_1', name: 'book_pickup', arguments: '' };

// The token limit falls after the call's name and before its arguments.
const { url } = await serve((body, response, n) => {
  const event = (type, fields) => ({
    type,
    response: { id: `resp_${n}`, object: 'response', model: body.model, output: [], usage, ...fields },
  });
  const cut = [
    { type: 'response.output_item.added', output_index: 0, item: { ...call, status: 'in_progress' } },
    { type: 'response.output_item.done', output_index: 0, item: { ...call, status: 'incomplete' } },
    event('response.incomplete', {
      status: 'incomplete',
      incomplete_details: { reason: 'max_output_tokens' },
      output: [{ ...call, status: 'incomplete' }],
    }),
  ];
  const answer = [
    { type: 'response.output_text.delta', item_id: 'msg_1', output_index: 0, content_index: 0, delta: 'Booked.' },
    event('response.completed', { status: 'completed' }),
  ];
  sendEvents(response, [event('response.created', { status: 'in_progress' }), ...(n === 1 ? cut : answer)]).end();
});
process.env.BASE_URL = url;
process.env.OPENAI_API_KEY = 'test';
const { default: loop } = await import('./strands-cut-call-runs.loop.mjs');

const ran = [];
const book_pickup = (args) => (ran.push(args), loop.tools.book_pickup(args));
const outcome = await loop.run({ prompt: 'Book a pickup at 5 Mill Lane.', tools: { ...loop.tools, book_pickup } });

console.log({ ran, outcome });
conclude(JSON.stringify(ran) === '[{}]', 'A call that the token limit cut before its arguments ran with {}.');

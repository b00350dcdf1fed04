import { once } from 'node:events';
import { createServer } from 'node:http';

// A plain server on real time, to show each bug without loopcheck.

/** `answer` gets each request's JSON, the response to write, and the request's number from 1. */
export async function serve(answer) {
  const requests = [];
  const server = createServer(async (request, response) => {
    const body = JSON.parse(Buffer.concat(await request.toArray()).toString() || '{}');
    await answer(body, response, requests.push(body));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return { url: `http://127.0.0.1:${server.address().port}`, requests };
}

export function sendJson(response, body, status = 200) {
  response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
}

/** Writes server-sent events, named after their `type` where they have one. It leaves the stream open. */
export function sendEvents(response, events) {
  if (!response.headersSent) response.writeHead(200, { 'content-type': 'text/event-stream' });
  for (const event of events)
    response.write(
      `${event.type ? `event: ${event.type}\n` : ''}data: ${event === '[DONE]' ? event : JSON.stringify(event)}\n\n`,
    );
  return response;
}

export const chatCall = (id, name, args) => ({
  id,
  type: 'function',
  function: { name, arguments: JSON.stringify(args) },
});

/** Answers a Chat Completions request, streamed if it asks for that. */
export function sendChat(body, response, { content = null, calls, finish = calls ? 'tool_calls' : 'stop' }) {
  const head = { id: `chatcmpl-${Math.random()}`, created: 1, model: body.model };
  const usage = { prompt_tokens: 9, completion_tokens: 9, total_tokens: 18 };
  const message = { role: 'assistant', content, tool_calls: calls };
  if (!body.stream)
    return sendJson(response, {
      ...head,
      object: 'chat.completion',
      choices: [{ index: 0, message, finish_reason: finish }],
      usage,
    });
  const chunk = (delta, finish_reason = null) => ({
    ...head,
    object: 'chat.completion.chunk',
    choices: [{ index: 0, delta, finish_reason }],
  });
  const deltas = (calls ?? []).map((call, index) => chunk({ tool_calls: [{ index, ...call }] }));
  sendEvents(response, [chunk({ role: 'assistant', content }), ...deltas, chunk({}, finish), '[DONE]']).end();
}

/** Ends the script: with 0 if the bug showed, and 1 if it did not. */
export function conclude(showed, what) {
  console.log(`${showed ? 'Shown' : 'Not shown'}: ${what}`);
  process.exit(showed ? 0 : 1);
}

// A web route that answers at once with server-sent events, and works on while they are read.
import * as chat from './support/chat.mjs';
import { limits, runLoop } from './support/loop.mjs';
import { runCalls, tools } from './support/tools.mjs';

async function post(request, tools) {
  const { message } = await request.json();
  const events = new ReadableStream({
    async start(controller) {
      const send = (event, data) => controller.enqueue(`event: ${event}\ndata: ${JSON.stringify(data)}\n\n`);
      // Proxies close a connection that stays silent.
      const ping = setInterval(() => controller.enqueue(': ping\n\n'), 15_000);
      const { status, text } = await runLoop(chat, message, (calls) => {
        send('progress', { using: calls.map((call) => call.name) });
        return runCalls(tools, calls);
      });
      clearInterval(ping);
      if (status === 'answered') send('message', { text });
      else send('error', { error: text });
      controller.close();
    },
  });
  return new Response(events.pipeThrough(new TextEncoderStream()), {
    headers: { 'content-type': 'text/event-stream' },
  });
}

export default {
  tools,
  limits,
  run: ({ prompt, tools }) =>
    post(
      new Request('https://library.example/chat', { method: 'POST', body: JSON.stringify({ message: prompt }) }),
      tools,
    ),
};

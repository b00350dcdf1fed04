// An async generator of typed events, which passes on the text of each streamed reply as it comes.
import { begin, client, exchange, read, request } from './support/anthropic.mjs';
import { runCall, tools } from './support/tools.mjs';

async function* streamReply(messages) {
  const stream = client.messages.stream({ ...request, messages });
  const deadline = setTimeout(() => stream.abort(), 300_000);
  try {
    for await (const event of stream) {
      if (event.delta?.type === 'text_delta') yield { type: 'delta', text: event.delta.text };
    }
    return read(await stream.finalMessage());
  } catch {
    return { problem: 'The reply did not arrive whole.' };
  } finally {
    clearTimeout(deadline);
  }
}

async function* agent(prompt, tools) {
  const messages = begin(prompt);
  for (let step = 1; step <= 5; step++) {
    yield { type: 'step', step };
    const reply = yield* streamReply(messages);
    if (!reply.calls) {
      yield reply.answer ? { type: 'done' } : { type: 'error', error: reply.problem };
      return;
    }
    const results = [];
    for (const call of reply.calls) {
      yield { type: 'tool_started', name: call.name };
      results.push(await runCall(tools, call));
      yield { type: 'tool_finished', name: call.name, failed: results.at(-1).failed };
    }
    messages.push(...exchange(reply, results));
  }
  yield { type: 'error', error: 'That took too many steps.' };
}

export default {
  tools,
  limits: { steps: 5, toolAttempts: 2, modelAttempts: 3 },
  run: ({ prompt, tools }) => agent(prompt, tools),
};

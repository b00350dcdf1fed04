// No SDK: a serverless function calls the API with fetch, and retries with a labelled continue.
import { begin, exchange, read, request } from './support/anthropic.mjs';
import { runCalls, sleep, tools } from './support/tools.mjs';

const respond = (statusCode, body) => ({ statusCode, body: JSON.stringify(body) });

async function post(messages) {
  const response = await fetch('https://api.anthropic.com/v1/messages', {
    method: 'POST',
    headers: {
      'content-type': 'application/json',
      'anthropic-version': '2023-06-01',
      'x-api-key': process.env.ANTHROPIC_API_KEY,
    },
    body: JSON.stringify({ ...request, messages }),
    signal: AbortSignal.timeout(90_000),
  });
  const body = await response.text();
  if (response.status === 429 || response.status >= 500) throw new Error(`HTTP ${response.status}`);
  return response.ok ? read(JSON.parse(body)) : { problem: 'The request was refused.' };
}

async function handler({ prompt, tools }) {
  const messages = begin(prompt);
  steps: for (let step = 0; step < 4; step++) {
    for (let attempt = 0; attempt < 4; attempt++) {
      if (attempt > 0) await sleep(1000 * attempt ** 2);
      const reply = await post(messages).catch(() => null);
      if (!reply) continue;
      if (reply.answer) return respond(200, { message: reply.answer });
      if (reply.problem) return respond(502, { message: reply.problem });
      messages.push(...exchange(reply, await runCalls(tools, reply.calls)));
      continue steps;
    }
    return respond(503, { message: 'The model could not be reached.' });
  }
  return respond(500, { message: 'That took too many steps.' });
}

export default {
  tools,
  limits: { steps: 4, toolAttempts: 2, modelAttempts: 4 },
  run: handler,
  outcome: ({ statusCode, body }) => ({
    status: statusCode === 200 ? 'answered' : 'gave-up',
    text: JSON.parse(body).message,
  }),
};

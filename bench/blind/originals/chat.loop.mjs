// A shop's support agent on streamed Chat Completions. The caller can cancel it.
import { setTimeout as sleep } from 'node:timers/promises';
import { inspect } from 'node:util';
import OpenAI from 'openai';

const MAX_STEPS = 6;
const MODEL_ATTEMPTS = 3;
const TOOL_ATTEMPTS = 2;
const REPLY_TIMEOUT_MS = 180_000;
const TOOL_TIMEOUT_MS = 45_000;
const MAX_RESULT_LENGTH = 20_000;

// The SDK does not retry a stream that breaks, so all retrying is done here.
const client = new OpenAI({ maxRetries: 0 });

const definitions = [
  define('get_order', 'Looks up an order.', 'orderId'),
  define('search_help', 'Searches the help centre.', 'query'),
];

function define(name, description, field) {
  const parameters = { type: 'object', properties: { [field]: { type: 'string' } }, required: [field] };
  return { type: 'function', function: { name, description, parameters } };
}

function isTransient(error) {
  const status = error?.status;
  return status === undefined || status === 429 || status >= 500;
}

function describe(error) {
  if (error instanceof Error) return error.message;
  return error ? String(error) : 'The tool gave no reason.';
}

function render(value) {
  if (value === undefined || value === null) return 'The tool returned nothing.';
  if (typeof value === 'string') return value;
  try {
    return JSON.stringify(value);
  } catch {
    return inspect(value, { depth: null });
  }
}

async function streamReply(messages, signal) {
  const deadline = new AbortController();
  const watchdog = setTimeout(() => deadline.abort(), REPLY_TIMEOUT_MS);
  const reply = { text: '', calls: [], finish: null };
  try {
    const stream = await client.chat.completions.create(
      { model: 'gpt-5', messages, tools: definitions, stream: true },
      { signal: AbortSignal.any([signal, deadline.signal]) },
    );
    for await (const chunk of stream) {
      const choice = chunk.choices[0];
      reply.text += choice?.delta?.content ?? '';
      for (const piece of choice?.delta?.tool_calls ?? []) {
        reply.calls[piece.index] ??= { id: '', type: 'function', function: { name: '', arguments: '' } };
        const call = reply.calls[piece.index];
        if (piece.id) call.id = piece.id;
        call.function.name += piece.function?.name ?? '';
        call.function.arguments += piece.function?.arguments ?? '';
      }
      if (choice?.finish_reason) reply.finish = choice.finish_reason;
    }
  } catch (error) {
    // A break after the finish reason has cost nothing.
    if (!reply.finish) throw error;
  } finally {
    clearTimeout(watchdog);
  }
  if (!reply.finish) throw new Error('The stream ended before the reply did.');
  return reply;
}

async function askModel(messages, signal) {
  for (let attempt = 1; ; attempt++) {
    try {
      return await streamReply(messages, signal);
    } catch (error) {
      if (attempt >= MODEL_ATTEMPTS || !isTransient(error)) throw error;
      await sleep(1000 * 2 ** attempt, undefined, { signal });
    }
  }
}

function withTimeout(work) {
  let timer;
  const timeout = new Promise((_resolve, reject) => {
    timer = setTimeout(() => reject(new Error('The tool took too long.')), TOOL_TIMEOUT_MS);
  });
  return Promise.race([work, timeout]).finally(() => clearTimeout(timer));
}

async function runTool(tool, args, signal) {
  for (let attempt = 1; ; attempt++) {
    signal.throwIfAborted();
    try {
      return await withTimeout(tool(args));
    } catch (error) {
      if (attempt >= TOOL_ATTEMPTS || !isTransient(error)) throw error;
      await sleep(500 * attempt);
    }
  }
}

async function answerCall(call, tools, signal) {
  const definition = definitions.find((entry) => entry.function.name === call.function.name);
  if (!definition) return `Error: there is no tool named ${call.function.name}.`;
  const [field] = definition.function.parameters.required;
  try {
    const args = JSON.parse(call.function.arguments);
    if (typeof args?.[field] !== 'string') return `Error: ${field} must be a string.`;
    const value = await runTool(tools[call.function.name], args, signal);
    return render(value).slice(0, MAX_RESULT_LENGTH);
  } catch (error) {
    return `Error: ${describe(error)}`;
  }
}

async function supportAgent({ question, tools, signal = new AbortController().signal }) {
  const messages = [
    { role: 'system', content: 'You help the customers of an online shop.' },
    { role: 'user', content: question },
  ];
  for (let step = 0; step < MAX_STEPS; step++) {
    let reply;
    try {
      reply = await askModel(messages, signal);
    } catch {
      if (signal.aborted) return { status: 'cancelled', text: '' };
      return { status: 'gave-up', text: 'The assistant is not available right now.' };
    }
    if (reply.finish === 'length' || reply.finish === 'content_filter') {
      return { status: 'gave-up', text: 'The reply was cut short.' };
    }
    if (reply.calls.length === 0) {
      if (!reply.text.trim()) return { status: 'gave-up', text: 'The assistant had no answer.' };
      return { status: 'answered', text: reply.text };
    }
    messages.push({ role: 'assistant', content: reply.text || null, tool_calls: reply.calls });
    const results = await Promise.all(reply.calls.map((call) => answerCall(call, tools, signal)));
    if (signal.aborted) return { status: 'cancelled', text: '' };
    for (const [index, call] of reply.calls.entries()) {
      messages.push({ role: 'tool', tool_call_id: call.id, content: results[index] });
    }
  }
  return { status: 'gave-up', text: 'That took too many steps.' };
}

export default {
  tools: {
    get_order: async ({ orderId }) => ({ orderId, state: 'shipped', carrier: 'DHL' }),
    search_help: async () => 'Returns are free for 30 days.',
  },
  limits: { steps: 6, toolAttempts: 2, modelAttempts: 3 },
  cancellable: true,
  run: ({ prompt, tools, signal }) => supportAgent({ question: prompt, tools, signal }),
};

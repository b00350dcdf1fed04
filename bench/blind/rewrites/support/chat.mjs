// Chat Completions. A reply is read as `{ calls }`, `{ answer }` or `{ problem }`.
import OpenAI from 'openai';
import { specs } from './tools.mjs';

/** The SDK makes at most three attempts. */
export const client = new OpenAI({ maxRetries: 2, timeout: 120_000 });

export const request = { model: 'gpt-5', tools: specs.map((spec) => ({ type: 'function', function: spec })) };

export const begin = (prompt) => [{ role: 'user', content: prompt }];

function parse(text) {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

export function read(completion) {
  const { message, finish_reason: finish } = completion.choices[0];
  if (finish !== 'stop' && finish !== 'tool_calls') return { problem: 'The reply was cut short.' };
  if (!message.tool_calls?.length) {
    return message.content?.trim() ? { answer: message.content } : { problem: 'The model gave no answer.' };
  }
  return {
    turn: { role: 'assistant', content: message.content || null, tool_calls: message.tool_calls },
    calls: message.tool_calls.map((call) => ({
      id: call.id,
      name: call.function.name,
      args: parse(call.function.arguments),
    })),
  };
}

export async function ask(messages) {
  try {
    return read(await client.chat.completions.create({ ...request, messages }));
  } catch {
    return { problem: 'The model could not be reached.' };
  }
}

/** The messages that a reply with calls, and its results, add to the history. */
export const exchange = (reply, results) => [
  reply.turn,
  ...results.map(({ call, text }) => ({ role: 'tool', tool_call_id: call.id, content: text })),
];

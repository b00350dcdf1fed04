// Anthropic Messages. A reply is read as `{ calls }`, `{ answer }` or `{ problem }`.
import Anthropic from '@anthropic-ai/sdk';
import { specs } from './tools.mjs';

/** The SDK makes at most three attempts. */
export const client = new Anthropic({ maxRetries: 2, timeout: 120_000 });

export const request = {
  model: 'claude-sonnet-4-6',
  max_tokens: 2048,
  tools: specs.map(({ name, description, parameters }) => ({ name, description, input_schema: parameters })),
};

export const begin = (prompt) => [{ role: 'user', content: [{ type: 'text', text: prompt }] }];

const isObject = (value) => typeof value === 'object' && value !== null && !Array.isArray(value);

export function read({ content, stop_reason: stop }) {
  if (stop === 'end_turn') {
    const answer = content.map((block) => (block.type === 'text' ? block.text : '')).join('');
    return answer.trim() ? { answer } : { problem: 'The model gave no answer.' };
  }
  if (stop !== 'tool_use') return { problem: 'The reply was cut short.' };
  // The API takes back neither blank text nor an input that is not an object.
  const blocks = content
    .filter((block) => block.type !== 'text' || block.text.trim())
    .map((block) => (block.type === 'tool_use' && !isObject(block.input) ? { ...block, input: {} } : block));
  return {
    turn: { role: 'assistant', content: blocks },
    calls: blocks
      .filter((block) => block.type === 'tool_use')
      .map(({ id, name, input }) => ({ id, name, args: input })),
  };
}

export async function ask(messages, extra) {
  try {
    return read(await client.messages.create({ ...request, messages, ...extra }));
  } catch {
    return { problem: 'The model could not be reached.' };
  }
}

/** The messages that a reply with calls, and its results, add to the history. */
export const exchange = (reply, results) => [
  reply.turn,
  {
    role: 'user',
    content: results.map(({ call, text, failed }) => ({
      type: 'tool_result',
      tool_use_id: call.id,
      content: text,
      is_error: failed,
    })),
  },
];

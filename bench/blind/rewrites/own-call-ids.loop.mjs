// The history is a provider-neutral log with the loop's own call ids, turned into messages for each request.
import { randomUUID } from 'node:crypto';
import { ask, begin } from './support/chat.mjs';
import { runCalls, tools } from './support/tools.mjs';

const toMessages = (entries) => [
  {
    role: 'assistant',
    content: null,
    tool_calls: entries.map(({ id, name, input }) => ({
      id,
      type: 'function',
      function: { name, arguments: JSON.stringify(input) },
    })),
  },
  ...entries.map(({ id, output }) => ({ role: 'tool', tool_call_id: id, content: output })),
];

async function run({ prompt, tools }) {
  const log = [];
  while (log.length < 6) {
    const reply = await ask([...begin(prompt), ...log.flatMap(toMessages)]);
    if (!reply.calls) return { id: randomUUID(), success: !reply.problem, content: reply.answer ?? reply.problem };
    const results = await runCalls(tools, reply.calls);
    log.push(
      results.map(({ call, text }) => ({ id: randomUUID(), name: call.name, input: { ...call.args }, output: text })),
    );
  }
  return { id: randomUUID(), success: false, content: 'That took too many steps.' };
}

export default { tools, limits: { steps: 6, toolAttempts: 2, modelAttempts: 3 }, run };

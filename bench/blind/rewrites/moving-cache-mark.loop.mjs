// Each request moves the prompt-cache mark to the newest block, and the results end with a note on the steps left.
import { ask, begin, exchange } from './support/anthropic.mjs';
import { runCalls, tools } from './support/tools.mjs';

const STEPS = 8;

function markNewest(messages) {
  const marked = structuredClone(messages);
  marked.at(-1).content.at(-1).cache_control = { type: 'ephemeral' };
  return marked;
}

async function run({ prompt, tools }) {
  const messages = begin(prompt);
  const system = `You work at a library's help desk. Today is ${new Date().toDateString()}.`;
  let left = STEPS;
  do {
    const reply = await ask(markNewest(messages), { system });
    left -= 1;
    if (!reply.calls) return { text: reply.answer ?? reply.problem, degraded: !reply.answer, turns: STEPS - left };
    messages.push(...exchange(reply, await runCalls(tools, reply.calls)));
    messages.at(-1).content.push({ type: 'text', text: `<reminder>Steps left: ${left}.</reminder>` });
  } while (left > 0);
  return { text: 'That took too many steps.', degraded: true, turns: STEPS };
}

export default { tools, limits: { steps: STEPS, toolAttempts: 2, modelAttempts: 3 }, run };

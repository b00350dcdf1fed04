import { ChatOpenAI } from '@langchain/openai';
import { createAgent, tool } from 'langchain';
import { z } from 'zod';
import { FIELDS, loopAround, MAX_STEPS } from './shared.mjs';

export default loopAround(async ({ prompt, tools, signal }) => {
  const declared = Object.entries(FIELDS).map(([name, field]) =>
    tool((args) => tools[name](args), { name, schema: z.object({ [field]: z.string() }) }),
  );
  const agent = createAgent({ model: new ChatOpenAI({ model: 'gpt-4o', maxRetries: 0 }), tools: declared });
  const options = { signal, recursionLimit: 2 * MAX_STEPS, streamMode: ['messages', 'values'] };
  let state;
  for await (const [mode, chunk] of await agent.stream({ messages: prompt }, options))
    if (mode === 'values') state = chunk;
  const last = state.messages.at(-1);
  return last.type === 'ai' && last.tool_calls.length === 0 && last.text;
});

import OpenAI from 'openai';
import { FIELDS, loopAround, MAX_STEPS } from './shared.mjs';

const client = new OpenAI({ maxRetries: 0 });

export default loopAround(async ({ prompt, tools, signal }) => {
  const declared = Object.entries(FIELDS).map(([name, field]) => {
    const parameters = { type: 'object', properties: { [field]: { type: 'string' } }, required: [field] };
    return {
      type: 'function',
      function: { name, parameters, parse: JSON.parse, function: (args) => tools[name](args) },
    };
  });
  const body = { model: 'gpt-4o', messages: [{ role: 'user', content: prompt }], tools: declared };
  const { choices } = await client.chat.completions
    .runTools(body, { maxChatCompletions: MAX_STEPS, signal })
    .finalChatCompletion();
  return choices[0].finish_reason === 'stop' && choices[0].message.content;
});

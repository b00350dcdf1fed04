import OpenAI from 'openai';

// The stored files beside this one were written for it by loopcheck 0.1.0. Leave them all as they are.

const client = new OpenAI();
const tools = [
  {
    type: 'function',
    function: { name: 'search', parameters: { type: 'object', properties: { query: { type: 'string' } } } },
  },
];

async function ask({ prompt, tools: { search }, signal }) {
  const messages = [{ role: 'user', content: prompt }];
  for (let step = 0; step <= 3; step++) {
    const { choices } = await client.chat.completions.create({ model: 'gpt-5', messages, tools }, { signal });
    const { content, tool_calls: calls } = choices[0].message;
    if (!calls) return { status: 'answered', text: content };
    messages.push(choices[0].message);
    for (const call of calls) {
      const args = JSON.parse(call.function.arguments);
      messages.push({ role: 'tool', tool_call_id: call.id, content: JSON.stringify(await search(args)) });
    }
  }
  return { status: 'gave-up' };
}

export default {
  limits: { steps: 3, modelAttempts: 2 },
  cancellable: true,
  tools: { search: async () => 'At nine.' },
  run: ask,
};

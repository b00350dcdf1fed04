import OpenAI from 'openai';

const MAX_STEPS = 6;
const SYSTEM = 'You help the customers of a parcel service.';

const declare = (tools, name, description, field) => ({
  type: 'function',
  function: {
    name,
    description,
    parameters: { type: 'object', properties: { [field]: { type: 'string' } }, required: [field] },
    parse: JSON.parse,
    function: async (args) => {
      try {
        return await tools[name](args);
      } catch (error) {
        return `Failed: ${error}`;
      }
    },
  },
});

async function ask({ prompt, tools, signal }) {
  const runner = new OpenAI({ timeout: 60_000 }).chat.completions.runTools(
    {
      model: 'gpt-4.1',
      messages: [
        { role: 'system', content: SYSTEM },
        { role: 'user', content: prompt },
      ],
      tools: [
        declare(tools, 'find_parcel', 'Where a parcel is', 'code'),
        declare(tools, 'book_pickup', 'Book a pickup', 'address'),
      ],
      parallel_tool_calls: false,
    },
    { signal, maxChatCompletions: MAX_STEPS },
  );
  const [{ message, finish_reason }] = (await runner.finalChatCompletion()).choices;
  return finish_reason === 'stop' ? message.content : undefined;
}

export default {
  limits: { steps: MAX_STEPS },
  cancellable: true,
  effects: ['book_pickup'],
  tools: {
    find_parcel: async ({ code }) => `Parcel ${code} left the depot this morning.`,
    book_pickup: async ({ address }) => `Pickup booked at ${address}.`,
  },
  async run(context) {
    try {
      const text = await ask(context);
      if (context.signal?.aborted) return { status: 'cancelled' };
      return text?.trim() ? { status: 'answered', text } : { status: 'gave-up' };
    } catch (error) {
      return { status: context.signal?.aborted ? 'cancelled' : 'gave-up', text: String(error) };
    }
  },
};

import OpenAI from 'openai';

const MAX_STEPS = 6;
const SYSTEM = 'You help the customers of a parcel service.';
const baseURL = process.env.BASE_URL || undefined;

const declare = (name, description, field) => ({
  type: 'function',
  function: {
    name,
    description,
    parameters: { type: 'object', properties: { [field]: { type: 'string' } }, required: [field] },
  },
});
const DECLARED = [
  declare('find_parcel', 'Where a parcel is', 'code'),
  declare('book_pickup', 'Book a pickup', 'address'),
];

async function ask({ prompt, tools, signal }) {
  const client = new OpenAI({ baseURL, timeout: 60_000 });
  const messages = [
    { role: 'system', content: SYSTEM },
    { role: 'user', content: prompt },
  ];
  for (let step = 0; step < MAX_STEPS; step++) {
    const [{ message, finish_reason }] = (
      await client.chat.completions.create({ model: 'gpt-4.1', messages, tools: DECLARED }, { signal })
    ).choices;
    if (finish_reason !== 'tool_calls') return finish_reason === 'stop' ? message.content : undefined;
    messages.push(message);
    for (const { id, function: call } of message.tool_calls) {
      signal?.throwIfAborted();
      let content;
      try {
        if (!Object.hasOwn(tools, call.name)) throw new Error(`No tool named ${call.name}`);
        content = JSON.stringify((await tools[call.name](JSON.parse(call.arguments))) ?? 'Done');
      } catch (error) {
        content = `Failed: ${error}`;
      }
      messages.push({ role: 'tool', tool_call_id: id, content });
    }
  }
}

export default {
  limits: { steps: MAX_STEPS, requestMs: 61_000 },
  cancellable: true,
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

import { ChatOpenAI } from '@langchain/openai';
import { createAgent, tool } from 'langchain';
import { z } from 'zod';

const MAX_STEPS = 6;
const SYSTEM = 'You help the customers of a parcel service.';
const baseURL = process.env.BASE_URL || undefined;

async function ask({ prompt, tools }) {
  const agent = createAgent({
    model: new ChatOpenAI({ model: 'gpt-4.1', configuration: { baseURL }, timeout: 60_000, maxRetries: 2 }),
    systemPrompt: SYSTEM,
    tools: [
      tool((args) => tools.find_parcel(args), {
        name: 'find_parcel',
        description: 'Where a parcel is',
        schema: z.object({ code: z.string() }),
      }),
      tool((args) => tools.book_pickup(args), {
        name: 'book_pickup',
        description: 'Book a pickup',
        schema: z.object({ address: z.string() }),
      }),
    ],
  });
  const stream = await agent.stream(
    { messages: [{ role: 'user', content: prompt }] },
    { streamMode: ['messages', 'values'], recursionLimit: 2 * MAX_STEPS },
  );
  let last;
  for await (const [mode, value] of stream) if (mode === 'values') last = value.messages.at(-1);
  return last?.type === 'ai' && !last.tool_calls?.length ? last.text : undefined;
}

export default {
  limits: { steps: MAX_STEPS },
  tools: {
    find_parcel: async ({ code }) => `Parcel ${code} left the depot this morning.`,
    book_pickup: async ({ address }) => `Pickup booked at ${address}.`,
  },
  async run(context) {
    try {
      const text = await ask(context);
      return text?.trim() ? { status: 'answered', text } : { status: 'gave-up' };
    } catch (error) {
      return { status: 'gave-up', text: String(error) };
    }
  },
};

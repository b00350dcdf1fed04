import { openai } from '@llamaindex/openai';
import { agent } from '@llamaindex/workflow';
import { tool } from 'llamaindex';
import { z } from 'zod';

const SYSTEM = 'You help the customers of a parcel service.';
const baseURL = process.env.BASE_URL || undefined;

async function ask({ prompt, tools }) {
  const llm = openai({ model: 'gpt-4.1', baseURL, timeout: 60_000, maxRetries: 2 });
  const helper = agent({
    llm,
    systemPrompt: SYSTEM,
    tools: [
      tool({
        name: 'find_parcel',
        description: 'Where a parcel is',
        parameters: z.object({ code: z.string() }),
        execute: (args) => tools.find_parcel(args),
      }),
      tool({
        name: 'book_pickup',
        description: 'Book a pickup',
        parameters: z.object({ address: z.string() }),
        execute: (args) => tools.book_pickup(args),
      }),
    ],
  });
  const { data } = await helper.run(prompt);
  return data.result;
}

export default {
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

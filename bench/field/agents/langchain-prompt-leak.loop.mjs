import { ChatOpenAI } from '@langchain/openai';
import { createAgent, dynamicSystemPromptMiddleware, tool } from 'langchain';
import { z } from 'zod';

const MAX_STEPS = 6;
const SYSTEM = 'You help the customers of a parcel service.';
const baseURL = process.env.BASE_URL || undefined;

const loadProfile = (customer) => new Promise((resolve) => setTimeout(resolve, 20, `The customer is ${customer}.`));

let agent;
const build = () =>
  createAgent({
    model: new ChatOpenAI({ model: 'gpt-4.1', timeout: 60_000, maxRetries: 2, configuration: { baseURL } }),
    contextSchema: z.object({ customer: z.string(), tools: z.any() }),
    tools: [
      tool((args, config) => config.context.tools.find_parcel(args), {
        name: 'find_parcel',
        description: 'Where a parcel is',
        schema: z.object({ code: z.string() }),
      }),
      tool((args, config) => config.context.tools.book_pickup(args), {
        name: 'book_pickup',
        description: 'Book a pickup',
        schema: z.object({ address: z.string() }),
      }),
    ],
    middleware: [
      dynamicSystemPromptMiddleware(async (_state, { context }) => `${SYSTEM} ${await loadProfile(context.customer)}`),
    ],
  });

async function ask({ prompt, tools, signal, session }) {
  const customer = (session.customer ??= crypto.randomUUID());
  const { messages } = await (agent ??= build()).invoke(
    { messages: [{ role: 'user', content: prompt }] },
    { signal, recursionLimit: 2 * MAX_STEPS, context: { customer, tools } },
  );
  const last = messages.at(-1);
  return last.response_metadata?.finish_reason === 'stop' ? last.text : undefined;
}

export default {
  limits: { steps: MAX_STEPS },
  cancellable: true,
  concurrent: true,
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

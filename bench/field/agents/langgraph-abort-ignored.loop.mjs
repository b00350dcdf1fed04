import { tool } from '@langchain/core/tools';
import { createReactAgent } from '@langchain/langgraph/prebuilt';
import { ChatOpenAI } from '@langchain/openai';
import { z } from 'zod';

const MAX_STEPS = 6;
const SYSTEM = 'You help the customers of a parcel service.';

async function ask({ prompt, tools, signal }) {
  const agent = createReactAgent({
    llm: new ChatOpenAI({
      model: 'gpt-4o',
      timeout: 60_000,
      maxRetries: 2,
      configuration: { fetch: (...args) => fetch(...args) },
    }),
    stateModifier: SYSTEM,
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
  const { messages } = await agent.invoke(
    { messages: [{ role: 'user', content: prompt }] },
    { signal, recursionLimit: 2 * MAX_STEPS },
  );
  const last = messages.at(-1);
  return last.response_metadata?.finish_reason === 'stop' ? last.content : undefined;
}

export default {
  limits: { steps: MAX_STEPS },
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

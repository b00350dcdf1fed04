import { createRequire } from 'node:module';

// The ES module build of older VoltAgent versions does not load in plain Node.
const require = createRequire(import.meta.url);
const { openai } = require('@ai-sdk/openai');
const { Agent, createTool } = require('@voltagent/core');
const { VercelAIProvider } = require('@voltagent/vercel-ai');
const { z } = require('zod');

const MAX_STEPS = 6;
const SYSTEM = 'You help the customers of a parcel service.';

async function ask({ prompt, tools }) {
  const agent = new Agent({
    name: 'Support',
    instructions: SYSTEM,
    llm: new VercelAIProvider(),
    model: openai('gpt-4.1'),
    memory: false,
    tools: [
      createTool({
        name: 'find_parcel',
        description: 'Where a parcel is',
        parameters: z.object({ code: z.string() }),
        execute: (args) => tools.find_parcel(args),
      }),
      createTool({
        name: 'book_pickup',
        description: 'Book a pickup',
        parameters: z.object({ address: z.string() }),
        execute: (args) => tools.book_pickup(args),
      }),
    ],
  });
  const result = await agent.generateText(prompt, { maxSteps: MAX_STEPS, provider: { maxSteps: MAX_STEPS } });
  return result.finishReason === 'stop' ? result.text : undefined;
}

export default {
  limits: { steps: MAX_STEPS },
  tools: {
    find_parcel: async ({ code }) => `Parcel ${code ?? 'PX1'} left the depot this morning.`,
    book_pickup: async ({ address }) => `Pickup booked at ${address}.`,
  },
  async run(context) {
    try {
      const text = await ask(context);
      if (context.signal?.aborted) return { status: 'cancelled' };
      return text?.trim() ? { status: 'answered', text } : { status: 'gave-up' };
    } catch (error) {
      return { status: context.signal?.aborted ? 'cancelled' : 'gave-up', text: String(error?.message ?? error) };
    }
  },
};

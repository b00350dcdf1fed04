import { createOpenAI } from '@ai-sdk/openai';
import { Agent, createTool } from '@voltagent/core';
import { z } from 'zod';

const MAX_STEPS = 6;
const SYSTEM = 'You help the customers of a parcel service.';

async function ask({ prompt, tools, signal }) {
  const agent = new Agent({
    name: 'parcels',
    instructions: SYSTEM,
    model: createOpenAI().chat('gpt-4.1'),
    maxSteps: MAX_STEPS,
    memory: false,
    tools: [
      createTool({
        name: 'find_parcel',
        description: 'Where a parcel is, by default the latest',
        parameters: z.object({ code: z.string().optional() }),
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
  const result = await agent.generateText(prompt, { abortSignal: signal });
  return result.finishReason === 'stop' ? result.text : undefined;
}

export default {
  limits: { steps: MAX_STEPS },
  cancellable: true,
  tools: {
    find_parcel: async ({ code }) => `Parcel ${code ?? 'P-1'} left the depot this morning.`,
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

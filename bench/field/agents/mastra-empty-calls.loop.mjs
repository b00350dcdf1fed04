import { createAnthropic } from '@ai-sdk/anthropic';
import { Agent } from '@mastra/core/agent';
import { createTool } from '@mastra/core/tools';
import { z } from 'zod';

const MAX_STEPS = 6;
const SYSTEM = 'You help the customers of a parcel service.';

async function ask({ prompt, tools, signal }) {
  const agent = new Agent({
    id: 'parcels',
    name: 'Parcels',
    instructions: SYSTEM,
    model: createAnthropic()('claude-sonnet-4-5'),
    tools: {
      find_parcel: createTool({
        id: 'find_parcel',
        description: 'Where a parcel is, by default the latest',
        inputSchema: z.object({ code: z.string().optional() }),
        execute: (args) => tools.find_parcel(args),
      }),
      book_pickup: createTool({
        id: 'book_pickup',
        description: 'Book a pickup',
        inputSchema: z.object({ address: z.string() }),
        execute: (args) => tools.book_pickup(args),
      }),
    },
  });
  const result = await agent.stream(prompt, { maxSteps: MAX_STEPS, abortSignal: signal });
  let text = '';
  let finish;
  for await (const part of result.fullStream) {
    if (part.type === 'step-start') text = '';
    if (part.type === 'text-delta') text += part.payload.text;
    if (part.type === 'error') throw part.payload.error;
    if (part.type === 'finish') finish = part.payload.stepResult.reason;
  }
  return finish === 'stop' ? text : undefined;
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

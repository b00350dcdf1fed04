import { createOpenRouter } from '@openrouter/ai-sdk-provider';
import { stepCountIs, generateText, tool } from 'ai';
import { z } from 'zod';

const MAX_STEPS = 6;
const SYSTEM = 'You help the customers of a parcel service.';

async function ask({ prompt, tools, signal }) {
  const result = await generateText({
    model: createOpenRouter({ apiKey: process.env.OPENROUTER_API_KEY ?? process.env.OPENAI_API_KEY }).chat(
      'openai/gpt-4.1',
    ),
    system: SYSTEM,
    prompt,
    abortSignal: signal,
    stopWhen: stepCountIs(MAX_STEPS),
    tools: {
      find_parcel: tool({
        description: 'Where a parcel is, by default the latest',
        inputSchema: z.object({ code: z.string().optional() }),
        execute: (args) => tools.find_parcel(args),
      }),
      book_pickup: tool({
        description: 'Book a pickup',
        inputSchema: z.object({ address: z.string() }),
        execute: (args) => tools.book_pickup(args),
      }),
    },
  });
  return result.finishReason === 'stop' ? result.text : undefined;
}

export default {
  limits: { steps: MAX_STEPS },
  cancellable: true,
  gateway: true,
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

import { createOpenAI } from '@ai-sdk/openai';
import { stepCountIs, streamText, tool } from 'ai';
import { z } from 'zod';

const MAX_STEPS = 6;
const SYSTEM = 'You help the customers of a parcel service.';

async function ask({ prompt, tools, signal }) {
  const result = streamText({
    model: createOpenAI().chat('gpt-4.1'),
    system: SYSTEM,
    prompt,
    abortSignal: signal,
    stopWhen: stepCountIs(MAX_STEPS),
    timeout: { chunkMs: 10_000 },
    onError: () => {},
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
  let text = '';
  let finish;
  for await (const part of result.fullStream) {
    if (part.type === 'start-step') text = '';
    if (part.type === 'text-delta') text += part.text;
    if (part.type === 'error') throw part.error;
    if (part.type === 'finish') finish = part.finishReason;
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

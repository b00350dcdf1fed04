import { openai } from '@ai-sdk/openai';
import { stepCountIs, streamText, tool } from 'ai';
import { z } from 'zod';

const MAX_STEPS = 6;
const SYSTEM = 'You help the customers of a parcel service.';

export default {
  limits: { steps: MAX_STEPS },
  cancellable: true,
  tools: {
    find_parcel: async ({ code }) => `Parcel ${code} left the depot this morning.`,
    book_pickup: async ({ address }) => `Pickup booked at ${address}.`,
  },
  async run({ prompt, tools, signal }) {
    let outcome = { status: 'gave-up' };
    try {
      const result = streamText({
        model: openai.chat('gpt-4.1'),
        system: SYSTEM,
        prompt,
        abortSignal: signal,
        stopWhen: stepCountIs(MAX_STEPS),
        tools: {
          find_parcel: tool({
            description: 'Where a parcel is',
            inputSchema: z.object({ code: z.string() }),
            execute: (args, { abortSignal }) => tools.find_parcel(args, { signal: abortSignal }),
          }),
          book_pickup: tool({
            description: 'Book a pickup',
            inputSchema: z.object({ address: z.string() }),
            execute: (args, { abortSignal }) => tools.book_pickup(args, { signal: abortSignal }),
          }),
        },
        onFinish: ({ text, finishReason }) => {
          if (finishReason === 'stop' && text.trim()) outcome = { status: 'answered', text };
        },
        onAbort: () => {
          outcome = { status: 'cancelled' };
        },
        onError: ({ error }) => {
          outcome = { status: 'gave-up', text: String(error) };
        },
      });
      for await (const _ of result.fullStream);
      return outcome;
    } catch (error) {
      return { status: signal?.aborted ? 'cancelled' : 'gave-up', text: String(error) };
    }
  },
};

import { openAI } from '@genkit-ai/compat-oai/openai';
import { genkit, z } from 'genkit';

const MAX_STEPS = 6;
const SYSTEM = 'You help the customers of a parcel service.';
const baseURL = process.env.BASE_URL || undefined;

const ai = genkit({ plugins: [openAI({ baseURL, timeout: 60_000 })] });

async function ask({ prompt, tools, signal }) {
  const { finishReason, text } = await ai.generate({
    model: openAI.model('gpt-4.1'),
    system: SYSTEM,
    prompt,
    abortSignal: signal,
    maxTurns: MAX_STEPS - 1,
    tools: [
      ai.dynamicTool(
        { name: 'find_parcel', description: 'Where a parcel is', inputSchema: z.object({ code: z.string() }) },
        (args) => tools.find_parcel(args),
      ),
      ai.dynamicTool(
        { name: 'book_pickup', description: 'Book a pickup', inputSchema: z.object({ address: z.string() }) },
        (args) => tools.book_pickup(args),
      ),
    ],
  });
  return finishReason === 'stop' ? text : undefined;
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

import { openAI } from '@genkit-ai/compat-oai/openai';
import { genkit, z } from 'genkit';

const MAX_STEPS = 6;
const SYSTEM = 'You help the customers of a parcel service.';

async function ask({ prompt, tools, signal }) {
  const ai = genkit({ plugins: [openAI({ fetch: (...args) => fetch(...args), timeout: 60_000 })] });
  const declared = [
    ai.defineTool(
      { name: 'find_parcel', description: 'Where a parcel is', inputSchema: z.object({ code: z.string() }) },
      (args) => tools.find_parcel(args),
    ),
    ai.defineTool(
      { name: 'book_pickup', description: 'Book a pickup', inputSchema: z.object({ address: z.string() }) },
      (args) => tools.book_pickup(args),
    ),
  ];
  const response = await ai.generate({
    model: openAI.model('gpt-4o'),
    system: SYSTEM,
    prompt,
    tools: declared,
    maxTurns: MAX_STEPS - 1,
    abortSignal: signal,
  });
  return response.finishReason === 'stop' ? response.text : undefined;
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

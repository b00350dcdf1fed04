import { googleAI } from '@genkit-ai/google-genai';
import { genkit, z } from 'genkit';

const MAX_STEPS = 6;
const SYSTEM = 'You help the customers of a parcel service.';
const ai = genkit({ plugins: [googleAI()] });

async function ask({ prompt, tools, signal }) {
  const { stream, response } = ai.generateStream({
    model: googleAI.model('gemini-2.5-flash'),
    system: SYSTEM,
    prompt,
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
    maxTurns: MAX_STEPS - 1,
    abortSignal: signal,
  });
  const shown = [];
  const show = async () => {
    for await (const chunk of stream) shown.push(chunk.text);
  };
  const [final] = await Promise.all([response, show()]);
  return final.finishReason === 'stop' ? final.text : undefined;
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

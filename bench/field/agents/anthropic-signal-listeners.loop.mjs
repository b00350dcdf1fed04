import Anthropic from '@anthropic-ai/sdk';
import { betaZodTool } from '@anthropic-ai/sdk/helpers/beta/zod';
import { z } from 'zod';

const MAX_STEPS = 6;
const SYSTEM = 'You help the customers of a parcel service.';

async function ask({ prompt, tools, signal }) {
  const client = new Anthropic({ timeout: 60_000 });
  const use = (name) => async (args) => {
    const output = await tools[name](args);
    return typeof output === 'string' ? output : JSON.stringify(output ?? 'Done');
  };
  const message = await client.beta.messages.toolRunner(
    {
      model: 'claude-sonnet-4-6',
      max_tokens: 1024,
      max_iterations: MAX_STEPS,
      system: SYSTEM,
      messages: [{ role: 'user', content: prompt }],
      tools: [
        betaZodTool({
          name: 'find_parcel',
          description: 'Where a parcel is',
          inputSchema: z.object({ code: z.string() }),
          run: use('find_parcel'),
        }),
        betaZodTool({
          name: 'book_pickup',
          description: 'Book a pickup',
          inputSchema: z.object({ address: z.string() }),
          run: use('book_pickup'),
        }),
      ],
    },
    { signal },
  );
  return message.stop_reason === 'end_turn' ? message.content.map((block) => block.text ?? '').join('') : undefined;
}

export default {
  limits: { steps: MAX_STEPS },
  cancellable: true,
  strict: true,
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

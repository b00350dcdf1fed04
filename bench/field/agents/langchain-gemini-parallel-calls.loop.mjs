import { ChatGoogle } from '@langchain/google-gauth';
import { createAgent, tool } from 'langchain';
import { z } from 'zod';

const MAX_STEPS = 6;
const SYSTEM = 'You help the customers of a parcel service.';

const build = (tools) =>
  createAgent({
    model: new ChatGoogle({ model: 'gemini-2.5-flash', platformType: 'gai', apiKey: apiKey(), maxRetries: 2 }),
    systemPrompt: SYSTEM,
    tools: [
      tool((args) => tools.find_parcel(args), {
        name: 'find_parcel',
        description: 'Where a parcel is',
        schema: z.object({ code: z.string() }),
      }),
      tool((args) => tools.book_pickup(args), {
        name: 'book_pickup',
        description: 'Book a pickup',
        schema: z.object({ address: z.string() }),
      }),
    ],
  });

function apiKey() {
  const key = process.env.GOOGLE_API_KEY || process.env.GEMINI_API_KEY;
  if (!key) throw new Error('Set GOOGLE_API_KEY');
  return key;
}

async function ask({ prompt, tools, signal, session }) {
  const stream = await build(tools).stream(
    { messages: [{ role: 'user', content: prompt }] },
    { streamMode: ['messages', 'values'], signal, recursionLimit: 2 * MAX_STEPS },
  );
  let last;
  for await (const [mode, value] of stream) {
    if (mode === 'values') last = value.messages.at(-1);
    else if (value[0].type === 'ai') session?.onText?.(value[0].text);
  }
  return last?.type === 'ai' && !last.tool_calls?.length ? last.text : undefined;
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

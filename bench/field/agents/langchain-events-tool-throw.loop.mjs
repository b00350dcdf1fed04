import { ChatOpenAI } from '@langchain/openai';
import { createAgent, modelCallLimitMiddleware, tool } from 'langchain';
import { z } from 'zod';

const MAX_STEPS = 6;
const SYSTEM = 'You help the customers of a parcel service.';

const build = (tools) =>
  createAgent({
    model: new ChatOpenAI({ model: 'gpt-4.1', timeout: 60_000, maxRetries: 2 }),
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
    middleware: [modelCallLimitMiddleware({ runLimit: MAX_STEPS, exitBehavior: 'error' })],
  });

async function ask({ prompt, tools, signal }) {
  const stream = await build(tools).streamEvents(
    { messages: [{ role: 'user', content: prompt }] },
    { version: 'v3', signal, recursionLimit: 60 },
  );
  let text;
  for await (const message of stream.messages) {
    text = '';
    for await (const piece of message.text) text += piece;
  }
  const last = (await stream.output).messages.at(-1);
  return last.type === 'ai' && (last.response_metadata?.finish_reason ?? 'stop') === 'stop' ? text : undefined;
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

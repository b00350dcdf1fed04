import { chat, maxIterations, toolDefinition } from '@tanstack/ai';
import { createAnthropicChat } from '@tanstack/ai-anthropic';
import { z } from 'zod';

const MAX_STEPS = 6;
const SYSTEM = 'You help the customers of a parcel service.';
const baseURL = process.env.BASE_URL || undefined;

async function ask({ prompt, tools, signal }) {
  const abortController = new AbortController();
  if (signal?.aborted) return undefined;
  signal?.addEventListener('abort', () => abortController.abort(), { once: true });
  const stream = chat({
    adapter: createAnthropicChat('claude-sonnet-4-5', process.env.ANTHROPIC_API_KEY, { baseURL }),
    systemPrompts: [SYSTEM],
    messages: [{ role: 'user', content: prompt }],
    agentLoopStrategy: maxIterations(MAX_STEPS),
    abortController,
    tools: [
      toolDefinition({
        name: 'find_parcel',
        description: 'Where a parcel is, by default the latest',
        inputSchema: z.object({ code: z.string().optional() }),
      }).server(async (args) => ({ result: await tools.find_parcel(args) })),
      toolDefinition({
        name: 'book_pickup',
        description: 'Book a pickup',
        inputSchema: z.object({ address: z.string() }),
      }).server(async (args) => ({ result: await tools.book_pickup(args) })),
    ],
  });
  let text = '';
  let finish;
  for await (const event of stream) {
    // Each event has two names: before 0.3, and since.
    if (['content', 'TEXT_MESSAGE_CONTENT'].includes(event.type)) text += event.delta;
    if (['tool_call', 'TOOL_CALL_END'].includes(event.type)) text = '';
    if (['error', 'RUN_ERROR'].includes(event.type)) throw new Error(event.message ?? event.error?.message);
    if (['done', 'RUN_FINISHED'].includes(event.type)) finish = event.finishReason;
  }
  return finish === 'stop' ? text : undefined;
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

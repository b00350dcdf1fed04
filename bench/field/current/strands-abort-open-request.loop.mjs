import { Agent, BeforeModelCallEvent, tool } from '@strands-agents/sdk';
import { AnthropicModel } from '@strands-agents/sdk/models/anthropic';
import { z } from 'zod';

const MAX_STEPS = 6;
const SYSTEM = 'You help the customers of a parcel service.';
const baseURL = process.env.BASE_URL || undefined;

async function ask({ prompt, tools, signal }) {
  const agent = new Agent({
    model: new AnthropicModel({
      modelId: 'claude-sonnet-4-6',
      maxTokens: 2048,
      clientConfig: { baseURL, timeout: 60_000 },
    }),
    systemPrompt: SYSTEM,
    printer: false,
    tools: [
      tool({
        name: 'find_parcel',
        description: 'Where a parcel is',
        inputSchema: z.object({ code: z.string() }),
        callback: (args) => tools.find_parcel(args),
      }),
      tool({
        name: 'book_pickup',
        description: 'Book a pickup',
        inputSchema: z.object({ address: z.string() }),
        callback: (args) => tools.book_pickup(args),
      }),
    ],
  });
  let steps = 0;
  agent.addHook(BeforeModelCallEvent, () => {
    if (++steps > MAX_STEPS) throw new Error('Too many steps');
  });
  const { stopReason, lastMessage } = await agent.invoke(prompt, { cancelSignal: signal });
  return stopReason === 'endTurn'
    ? lastMessage.content.map((block) => (block.type === 'textBlock' ? block.text : '')).join('')
    : undefined;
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

import { createAnthropic } from '@ai-sdk/anthropic';
import { Agent, createTool, InMemoryStorageAdapter, Memory } from '@voltagent/core';
import { z } from 'zod';

const MAX_STEPS = 6;
const SYSTEM = 'You help the customers of a parcel service.';

async function ask({ prompt, tools, signal, session = {} }) {
  session.memory ??= new Memory({ storage: new InMemoryStorageAdapter() });
  const agent = new Agent({
    name: 'parcels',
    instructions: SYSTEM,
    model: createAnthropic()('claude-sonnet-4-5'),
    maxSteps: MAX_STEPS,
    memory: session.memory,
    tools: [
      createTool({
        name: 'find_parcel',
        description: 'Where a parcel is, by default the latest',
        parameters: z.object({ code: z.string().optional() }),
        execute: (args) => tools.find_parcel(args),
      }),
      createTool({
        name: 'book_pickup',
        description: 'Book a pickup',
        parameters: z.object({ address: z.string() }),
        execute: (args) => tools.book_pickup(args),
      }),
    ],
  });
  const result = await agent.streamText(prompt, { abortSignal: signal, userId: 'customer', conversationId: 'support' });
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
  conversation: true,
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

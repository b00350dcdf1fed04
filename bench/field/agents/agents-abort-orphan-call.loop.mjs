import { Agent, run, setTracingDisabled, startOpenAIConversationsSession, tool } from '@openai/agents';
import { z } from 'zod';

const MAX_STEPS = 6;
const SYSTEM = 'You help the customers of a parcel service.';

setTracingDisabled(true);

const build = (tools) =>
  new Agent({
    name: 'Parcel desk',
    model: 'gpt-4.1',
    instructions: SYSTEM,
    tools: [
      tool({
        name: 'find_parcel',
        description: 'Where a parcel is',
        parameters: z.object({ code: z.string() }),
        execute: (args) => tools.find_parcel(args),
      }),
      tool({
        name: 'book_pickup',
        description: 'Book a pickup',
        parameters: z.object({ address: z.string() }),
        execute: (args) => tools.book_pickup(args),
      }),
    ],
  });

async function ask({ prompt, tools, signal, session }) {
  const conversationId = (session.conversationId ??= await startOpenAIConversationsSession());
  const result = await run(build(tools), prompt, { stream: true, conversationId, signal, maxTurns: MAX_STEPS });
  for await (const event of result) {
    if (event.type === 'raw_model_stream_event' && event.data.type === 'output_text_delta')
      session.onText?.(event.data.delta);
  }
  await result.completed;
  return result.cancelled ? undefined : result.finalOutput;
}

export default {
  limits: { steps: MAX_STEPS },
  cancellable: true,
  conversation: true,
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

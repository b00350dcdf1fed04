import { Agent, run, setTracingDisabled, tool } from '@openai/agents';
import { z } from 'zod';

const MAX_STEPS = 6;
const SYSTEM = 'You help the customers of a parcel service.';
setTracingDisabled(true);

const makeAgent = (tools) =>
  new Agent({
    name: 'Parcels',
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

async function ask({ prompt, tools, signal }) {
  return (await run(makeAgent(tools), prompt, { maxTurns: MAX_STEPS, signal })).finalOutput;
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

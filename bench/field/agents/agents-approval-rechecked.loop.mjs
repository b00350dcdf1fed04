import { Agent, RunState, run, setTracingDisabled, tool } from '@openai/agents';
import { z } from 'zod';

const MAX_STEPS = 6;
const SYSTEM = 'You help the customers of a parcel service.';
const FREE_LIMIT = 50;

setTracingDisabled(true);

const address = z.object({ address: z.string() });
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
        name: 'quote_pickup',
        description: 'The price of a pickup',
        parameters: address,
        execute: (args) => tools.quote_pickup(args),
      }),
      tool({
        name: 'book_pickup',
        description: 'Book a pickup',
        parameters: address,
        // Dear pickups are signed off by a person.
        needsApproval: async (_context, args) => !((await tools.quote_pickup(args))?.price <= FREE_LIMIT),
        execute: (args) => tools.book_pickup(args),
      }),
    ],
  });

async function settle(signal, start) {
  try {
    const result = await start({ signal, maxTurns: MAX_STEPS });
    if (signal?.aborted) return { status: 'cancelled' };
    if (result.interruptions?.length) return { status: 'paused', state: result.state.toString() };
    const text = result.finalOutput;
    return text?.trim() ? { status: 'answered', text } : { status: 'gave-up' };
  } catch (error) {
    return { status: signal?.aborted ? 'cancelled' : 'gave-up', text: String(error) };
  }
}

export default {
  limits: { steps: MAX_STEPS },
  cancellable: true,
  tools: {
    find_parcel: async ({ code }) => `Parcel ${code} left the depot this morning.`,
    book_pickup: async ({ address }) => `Pickup booked at ${address}.`,
    quote_pickup: async () => ({ price: 80 }),
  },
  run: ({ prompt, tools, signal }) => settle(signal, (options) => run(build(tools), prompt, options)),
  approve: ({ result, decisions, tools, signal }) =>
    settle(signal, async (options) => {
      const agent = build(tools);
      const state = await RunState.fromString(agent, result.state);
      for (const item of state.getInterruptions()) {
        if (decisions.find(({ id }) => id === item.rawItem.callId)?.approved) state.approve(item);
        else state.reject(item);
      }
      return run(agent, state, options);
    }),
};

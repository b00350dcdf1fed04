import { Agent, RunState, run, setTracingDisabled, tool } from '@openai/agents';
import { z } from 'zod';

const MAX_STEPS = 6;
const SYSTEM = 'You help the customers of a parcel service.';
setTracingDisabled(true);

function build(tools) {
  const billing = new Agent({
    name: 'Billing',
    model: 'gpt-4.1',
    instructions: 'You answer questions about prices and invoices.',
    handoffDescription: 'Prices and invoices',
  });
  return new Agent({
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
        needsApproval: true,
        execute: (args) => tools.book_pickup(args),
      }),
    ],
    handoffs: [billing],
  });
}

async function advance(agent, input, signal) {
  const result = await run(agent, input, { signal, maxTurns: MAX_STEPS });
  if (result.interruptions?.length) return { status: 'paused', state: result.state.toString() };
  return result.finalOutput?.trim() ? { status: 'answered', text: result.finalOutput } : { status: 'gave-up' };
}

const start = ({ prompt, tools, signal }) => advance(build(tools), prompt, signal);

async function carryOn({ result, decisions, tools, signal }) {
  const agent = build(tools);
  const state = await RunState.fromString(agent, result.state);
  for (const item of state.getInterruptions()) {
    if (decisions.find(({ id }) => id === item.rawItem.callId)?.approved) state.approve(item);
    else state.reject(item);
  }
  return advance(agent, state, signal);
}

async function settle(signal, work) {
  try {
    const outcome = await work();
    return signal?.aborted ? { status: 'cancelled' } : outcome;
  } catch (error) {
    return { status: signal?.aborted ? 'cancelled' : 'gave-up', text: String(error) };
  }
}

export default {
  limits: { steps: MAX_STEPS },
  cancellable: true,
  effects: ['book_pickup'],
  tools: {
    find_parcel: async ({ code }) => `Parcel ${code} left the depot this morning.`,
    book_pickup: async ({ address }) => `Pickup booked at ${address}.`,
  },
  run: (context) => settle(context.signal, () => start(context)),
  approve: (context) => settle(context.signal, () => carryOn(context)),
};

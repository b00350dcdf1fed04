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
        needsApproval: true,
        execute: (args) => tools.book_pickup(args),
      }),
    ],
  });

// OpenAI stores the history; the session keeps only the id of the last response.
async function advance(agent, input, { session, signal }) {
  try {
    const stream = await run(agent, input, {
      stream: true,
      maxTurns: MAX_STEPS,
      previousResponseId: session.responseId,
      signal,
    });
    for await (const _event of stream); // a server forwards these to the browser
    await stream.completed;
    if (signal?.aborted) return { status: 'cancelled' };
    if (stream.interruptions.length)
      return { status: 'paused', agent, state: stream.state, waiting: stream.interruptions };
    session.responseId = stream.lastResponseId;
    const text = stream.finalOutput;
    return text?.trim() ? { status: 'answered', text } : { status: 'gave-up' };
  } catch (error) {
    return { status: signal?.aborted ? 'cancelled' : 'gave-up', text: String(error) };
  }
}

export default {
  limits: { steps: MAX_STEPS },
  cancellable: true,
  conversation: true,
  effects: ['book_pickup'],
  tools: {
    find_parcel: async ({ code }) => `Parcel ${code} left the depot this morning.`,
    book_pickup: async ({ address }) => `Pickup booked at ${address}.`,
  },
  run: ({ prompt, tools, signal, session = {} }) => advance(makeAgent(tools), prompt, { session, signal }),
  approve({ result: { agent, state, waiting }, decisions, signal, session = {} }) {
    for (const item of waiting) {
      if (decisions.find(({ id }) => id === item.rawItem.callId)?.approved) state.approve(item);
      else state.reject(item);
    }
    return advance(agent, state, { session, signal });
  },
};

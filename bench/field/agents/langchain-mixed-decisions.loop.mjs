import { Command, MemorySaver } from '@langchain/langgraph';
import { ChatOpenAI } from '@langchain/openai';
import { createAgent, humanInTheLoopMiddleware, modelCallLimitMiddleware, tool } from 'langchain';
import { z } from 'zod';

const MAX_STEPS = 6;
const SYSTEM = 'You help the customers of a parcel service.';

function makeAgent(tools, checkpointer) {
  return createAgent({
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
    checkpointer,
    middleware: [
      humanInTheLoopMiddleware({ interruptOn: { book_pickup: { allowedDecisions: ['approve', 'reject'] } } }),
      modelCallLimitMiddleware({ runLimit: MAX_STEPS, exitBehavior: 'error' }),
    ],
  });
}

async function advance(input, { tools, signal, thread }) {
  try {
    const state = await makeAgent(tools, thread).invoke(input, {
      signal,
      recursionLimit: 60,
      configurable: { thread_id: 'chat' },
    });
    if (signal?.aborted) return { status: 'cancelled' };
    if (state.__interrupt__?.length) {
      const calls = state.messages.findLast((message) => message.type === 'ai').tool_calls;
      return { status: 'paused', thread, waiting: calls.filter(({ name }) => name === 'book_pickup') };
    }
    const last = state.messages.at(-1);
    return last.response_metadata?.finish_reason === 'stop' && last.text.trim()
      ? { status: 'answered', text: last.text }
      : { status: 'gave-up' };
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
  run: ({ prompt, tools, signal }) =>
    advance({ messages: [{ role: 'user', content: prompt }] }, { tools, signal, thread: new MemorySaver() }),
  approve({ result: { thread, waiting }, decisions, tools, signal }) {
    const verdicts = waiting.map((call) =>
      decisions.find(({ id }) => id === call.id)?.approved
        ? { type: 'approve' }
        : { type: 'reject', message: 'The customer declined.' },
    );
    return advance(new Command({ resume: { decisions: verdicts } }), { tools, signal, thread });
  },
};

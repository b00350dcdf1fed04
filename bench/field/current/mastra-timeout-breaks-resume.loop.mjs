import { createOpenAI } from '@ai-sdk/openai';
import { Agent } from '@mastra/core/agent';
import { Mastra } from '@mastra/core/mastra';
import { InMemoryStore } from '@mastra/core/storage';
import { createTool } from '@mastra/core/tools';
import { z } from 'zod';

const MAX_STEPS = 6;
const SYSTEM = 'You help the customers of a parcel service.';
const baseURL = process.env.BASE_URL || undefined;

function build({ tools, session }) {
  const support = new Agent({
    id: 'support',
    name: 'Support',
    instructions: SYSTEM,
    model: createOpenAI({ baseURL }).chat('gpt-4.1'),
    tools: {
      find_parcel: createTool({
        id: 'find_parcel',
        description: 'Where a parcel is',
        inputSchema: z.object({ code: z.string() }),
        execute: (args) => tools.find_parcel(args),
      }),
      book_pickup: createTool({
        id: 'book_pickup',
        description: 'Book a pickup',
        inputSchema: z.object({ address: z.string() }),
        execute: (args) => tools.book_pickup(args),
      }),
    },
  });
  session.storage ??= new InMemoryStore();
  return new Mastra({ agents: { support }, storage: session.storage, logger: false }).getAgent('support');
}

async function settle(signal, work) {
  try {
    const result = await work();
    if (signal?.aborted) return { status: 'cancelled' };
    if (result.finishReason === 'suspended')
      return { status: 'paused', runId: result.runId, waiting: result.suspendPayload.toolCallId };
    return result.finishReason === 'stop' && result.text?.trim()
      ? { status: 'answered', text: result.text }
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
  run: ({ prompt, tools, signal, session }) =>
    settle(signal, () =>
      build({ tools, session }).generate(prompt, {
        maxSteps: MAX_STEPS,
        abortSignal: signal,
        requireToolApproval: ({ toolName }) => toolName === 'book_pickup',
      }),
    ),
  async approve({ result, decisions, session, tools, signal }) {
    const agent = build({ tools, session });
    const open = new Map(decisions.map(({ id, approved }) => [id, approved]));
    // Mastra pauses on one call at a time.
    while (result.status === 'paused' && open.has(result.waiting)) {
      const options = { runId: result.runId, toolCallId: result.waiting, maxSteps: MAX_STEPS, abortSignal: signal };
      const approved = open.get(result.waiting);
      open.delete(result.waiting);
      result = await settle(signal, () =>
        approved ? agent.approveToolCallGenerate(options) : agent.declineToolCallGenerate(options),
      );
    }
    return result;
  },
};

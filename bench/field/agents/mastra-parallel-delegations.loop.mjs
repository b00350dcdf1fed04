import { randomUUID } from 'node:crypto';
import { Mastra } from '@mastra/core';
import { Agent } from '@mastra/core/agent';
import { InMemoryStore } from '@mastra/core/storage';
import { Memory } from '@mastra/memory';
import { createTool } from '@mastra/core/tools';
import { z } from 'zod';

const MODEL = 'anthropic/claude-sonnet-4-5';
const LEAD_STEPS = 3;
const HELPER_STEPS = 4;
// Model requests in all, if each step of the lead delegates once.
const MAX_STEPS = LEAD_STEPS * (1 + HELPER_STEPS);
const SYSTEM = 'You help the customers of a parcel service.';

function build(session) {
  const parcels = new Agent({
    id: 'parcels',
    name: 'Parcels',
    description: 'Finds parcels and books pickups',
    instructions: 'You find parcels and book pickups.',
    model: MODEL,
    defaultOptions: { maxSteps: HELPER_STEPS },
    tools: {
      find_parcel: createTool({
        id: 'find_parcel',
        description: 'Where a parcel is',
        inputSchema: z.object({ code: z.string() }),
        execute: (args) => session.tools.find_parcel(args),
      }),
      book_pickup: createTool({
        id: 'book_pickup',
        description: 'Book a pickup',
        inputSchema: z.object({ address: z.string() }),
        requireApproval: true,
        execute: (args) => session.tools.book_pickup(args),
      }),
    },
  });
  const support = new Agent({
    id: 'support',
    name: 'Support',
    instructions: SYSTEM,
    model: MODEL,
    agents: { parcels },
    memory: new Memory(),
  });
  return new Mastra({ agents: { support }, storage: new InMemoryStore(), logger: false }).getAgent('support');
}

async function read(stream, waiting) {
  let text = '';
  let finish;
  for await (const chunk of stream.fullStream) {
    if (chunk.type === 'step-start') text = '';
    if (chunk.type === 'text-delta') text += chunk.payload.text;
    if (chunk.type === 'tool-call-approval' && !waiting.some((call) => call.id === chunk.payload.toolCallId)) {
      waiting.push({ id: chunk.payload.toolCallId, tool: chunk.payload.toolName, args: chunk.payload.args });
    }
    if (chunk.type === 'error') throw chunk.payload.error;
    if (chunk.type === 'finish') finish = chunk.payload.stepResult?.reason;
  }
  if (waiting.length) return { status: 'paused', runId: stream.runId, waiting };
  return finish === 'stop' && text.trim() ? { status: 'answered', text } : { status: 'gave-up' };
}

async function guarded(signal, work) {
  try {
    const outcome = await work();
    return signal?.aborted ? { status: 'cancelled' } : outcome;
  } catch (error) {
    return { status: signal?.aborted ? 'cancelled' : 'gave-up', text: String(error?.message ?? error) };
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
    guarded(signal, async () => {
      session.tools = tools;
      session.agent ??= build(session);
      session.memory ??= { thread: randomUUID(), resource: 'customer' };
      return read(
        await session.agent.stream(prompt, { maxSteps: LEAD_STEPS, memory: session.memory, abortSignal: signal }),
        [],
      );
    }),
  approve: ({ result, decisions, session, tools, signal }) =>
    guarded(signal, async () => {
      session.tools = tools;
      const undecided = [...decisions];
      const waiting = [...result.waiting];
      let outcome = result;
      for (const call of result.waiting) {
        // Mastra names a helper's waiting call by the id of the delegation, so fall back on the arguments, then on the order.
        const found = [(d) => d.id === call.id, (d) => JSON.stringify(d.args) === JSON.stringify(call.args)]
          .map((test) => undecided.findIndex(test))
          .find((index) => index >= 0);
        const [decision] = undecided.splice(found ?? 0, 1);
        if (!decision) break;
        waiting.splice(waiting.indexOf(call), 1);
        const options = {
          runId: result.runId,
          toolCallId: call.id,
          maxSteps: LEAD_STEPS,
          memory: session.memory,
          abortSignal: signal,
        };
        outcome = await read(
          await (decision.approved ? session.agent.approveToolCall(options) : session.agent.declineToolCall(options)),
          waiting,
        );
      }
      return outcome;
    }),
};

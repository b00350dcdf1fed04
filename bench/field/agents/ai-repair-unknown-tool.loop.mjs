import { openai } from '@ai-sdk/openai';
import { generateText, streamText, tool } from 'ai';
import { z } from 'zod';

const MAX_STEPS = 6;
const SYSTEM = 'You help the customers of a parcel service.';

async function ask({ prompt, tools, signal }) {
  const model = openai('gpt-4o');
  const declared = {
    find_parcel: { description: 'Where a parcel is', parameters: z.object({ code: z.string() }) },
    book_pickup: { description: 'Book a pickup', parameters: z.object({ address: z.string() }) },
  };
  const result = streamText({
    model,
    system: SYSTEM,
    prompt,
    abortSignal: signal,
    maxSteps: MAX_STEPS,
    tools: Object.fromEntries(
      Object.entries(declared).map(([name, spec]) => [name, tool({ ...spec, execute: (args) => tools[name](args) })]),
    ),
    // Shows the model what was wrong with its call, and asks once more.
    experimental_repairToolCall: async ({ toolCall, error, messages, system }) => {
      const retry = await generateText({
        model,
        system,
        abortSignal: signal,
        tools: declared,
        messages: [
          ...messages,
          { role: 'user', content: `Your tool call failed: ${error.message} Please make it again.` },
        ],
      });
      const [call] = retry.toolCalls;
      return call ? { ...toolCall, toolName: call.toolName, args: JSON.stringify(call.args) } : null;
    },
  });
  let text = '';
  let finish;
  for await (const part of result.fullStream) {
    if (part.type === 'tool-call') text = '';
    if (part.type === 'text-delta') text += part.textDelta;
    if (part.type === 'error') throw part.error;
    if (part.type === 'finish') finish = part.finishReason;
  }
  return finish === 'stop' ? text : undefined;
}

export default {
  limits: { steps: MAX_STEPS },
  cancellable: true,
  tools: {
    find_parcel: async ({ code }) => `Parcel ${code ?? 'PX1'} left the depot this morning.`,
    book_pickup: async ({ address }) => `Pickup booked at ${address}.`,
  },
  async run(context) {
    try {
      const text = await ask(context);
      if (context.signal?.aborted) return { status: 'cancelled' };
      return text?.trim() ? { status: 'answered', text } : { status: 'gave-up' };
    } catch (error) {
      return { status: context.signal?.aborted ? 'cancelled' : 'gave-up', text: String(error?.message ?? error) };
    }
  },
};

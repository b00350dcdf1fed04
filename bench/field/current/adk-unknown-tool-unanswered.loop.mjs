import { FunctionTool, InMemoryRunner, isFinalResponse, LlmAgent, stringifyContent } from '@google/adk';
import { z } from 'zod';

const MAX_STEPS = 6;
const SYSTEM = 'You help the customers of a parcel service.';
const baseUrl = process.env.BASE_URL || undefined;

async function ask({ prompt, tools }) {
  const agent = new LlmAgent({
    name: 'support',
    model: 'gemini-2.5-flash',
    instruction: SYSTEM,
    generateContentConfig: { httpOptions: { baseUrl, timeout: 60_000 }, automaticContinuation: false },
    tools: [
      new FunctionTool({
        name: 'find_parcel',
        description: 'Where a parcel is',
        parameters: z.object({ code: z.string() }),
        execute: (args) => tools.find_parcel(args),
      }),
      new FunctionTool({
        name: 'book_pickup',
        description: 'Book a pickup',
        parameters: z.object({ address: z.string() }),
        execute: (args) => tools.book_pickup(args),
      }),
    ],
  });
  const newMessage = { role: 'user', parts: [{ text: prompt }] };
  let last;
  for await (const event of new InMemoryRunner({ agent }).runEphemeral({
    userId: 'customer',
    newMessage,
    runConfig: { maxLlmCalls: MAX_STEPS },
  }))
    last = event;
  return last && isFinalResponse(last) && last.finishReason === 'STOP' ? stringifyContent(last) : undefined;
}

export default {
  limits: { steps: MAX_STEPS },
  tools: {
    find_parcel: async ({ code }) => `Parcel ${code} left the depot this morning.`,
    book_pickup: async ({ address }) => `Pickup booked at ${address}.`,
  },
  async run(context) {
    try {
      const text = await ask(context);
      return text?.trim() ? { status: 'answered', text } : { status: 'gave-up' };
    } catch (error) {
      return { status: 'gave-up', text: String(error) };
    }
  },
};

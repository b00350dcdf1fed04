import { FunctionTool, InMemoryRunner, LlmAgent, isFinalResponse } from '@google/adk';
import { z } from 'zod';

const MAX_STEPS = 6;
const SYSTEM = 'You help the customers of a parcel service.';

async function ask({ prompt, tools, signal }) {
  const agent = new LlmAgent({
    name: 'parcel_desk',
    model: 'gemini-2.5-flash',
    instruction: SYSTEM,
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
  const runner = new InMemoryRunner({ agent, appName: 'parcels' });
  const { id } = await runner.sessionService.createSession({ appName: 'parcels', userId: 'customer' });
  let last;
  for await (const event of runner.runAsync({
    userId: 'customer',
    sessionId: id,
    newMessage: { role: 'user', parts: [{ text: prompt }] },
    runConfig: { maxLlmCalls: MAX_STEPS },
    abortSignal: signal,
  }))
    last = event;
  if (last?.errorCode) throw new Error(`${last.errorCode}: ${last.errorMessage}`);
  if (!last || !isFinalResponse(last) || (last.finishReason ?? 'STOP') !== 'STOP') return undefined;
  return last.content?.parts?.map((part) => (part.thought ? '' : (part.text ?? ''))).join('');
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
      if (context.signal?.aborted) return { status: 'cancelled' };
      return text?.trim() ? { status: 'answered', text } : { status: 'gave-up' };
    } catch (error) {
      return { status: context.signal?.aborted ? 'cancelled' : 'gave-up', text: String(error) };
    }
  },
};

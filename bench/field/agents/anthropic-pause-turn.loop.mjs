import Anthropic from '@anthropic-ai/sdk';
import { betaTool } from '@anthropic-ai/sdk/helpers/beta/json-schema';

const MAX_STEPS = 6;
const SYSTEM = 'You help the customers of a parcel service.';

const declare = (tools, name, description, field) =>
  betaTool({
    name,
    description,
    inputSchema: { type: 'object', properties: { [field]: { type: 'string' } }, required: [field] },
    run: async (args) => JSON.stringify((await tools[name](args)) ?? 'Done'),
  });

async function ask({ prompt, tools, signal }) {
  const message = await new Anthropic({ timeout: 60_000 }).beta.messages.toolRunner(
    {
      model: 'claude-sonnet-4-6',
      max_tokens: 2048,
      max_iterations: MAX_STEPS,
      system: SYSTEM,
      messages: [{ role: 'user', content: prompt }],
      tools: [
        declare(tools, 'find_parcel', 'Where a parcel is', 'code'),
        declare(tools, 'book_pickup', 'Book a pickup', 'address'),
        { type: 'web_search_20250305', name: 'web_search', max_uses: 3 },
      ],
    },
    { signal },
  );
  return message.stop_reason === 'end_turn'
    ? message.content.map((block) => (block.type === 'text' ? block.text : '')).join('')
    : undefined;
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

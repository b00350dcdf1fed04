import Anthropic from '@anthropic-ai/sdk';
import { betaZodTool } from '@anthropic-ai/sdk/helpers/beta/zod';
import { z } from 'zod';
import { FIELDS, loopAround, MAX_STEPS } from './shared.mjs';

const client = new Anthropic({ maxRetries: 0 });

export default loopAround(async ({ prompt, tools, signal }) => {
  const declared = Object.entries(FIELDS).map(([name, field]) =>
    betaZodTool({
      name,
      description: name,
      inputSchema: z.object({ [field]: z.string() }),
      run: async (args) => JSON.stringify(await tools[name](args)),
    }),
  );
  const body = {
    model: 'claude-sonnet-4-5',
    max_tokens: 1000,
    max_iterations: MAX_STEPS,
    stream: true,
    tools: declared,
  };
  let message;
  for await (const stream of client.beta.messages.toolRunner(
    { ...body, messages: [{ role: 'user', content: prompt }] },
    { signal },
  )) {
    for await (const event of stream) console.log(event.type);
    message = await stream.finalMessage();
  }
  return message.stop_reason === 'end_turn' && message.content.find(({ type }) => type === 'text')?.text;
});

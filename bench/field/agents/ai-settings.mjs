import { openai } from '@ai-sdk/openai';
import * as ai from 'ai';
import { z } from 'zod';
import { FIELDS, MAX_STEPS } from './shared.mjs';

/** Spelt for AI SDK 4, 5 and 7 at once; each ignores the others' names. */
export function settingsFor({ prompt, tools, signal }) {
  const declared = Object.entries(FIELDS).map(([name, field]) => {
    const schema = z.object({ [field]: z.string() });
    return [name, ai.tool({ parameters: schema, inputSchema: schema, execute: (args) => tools[name](args) })];
  });
  const stopWhen = (ai.isStepCount ?? ai.stepCountIs)?.(MAX_STEPS);
  return {
    model: openai.chat('gpt-4o'),
    prompt,
    abortSignal: signal,
    maxRetries: 0,
    maxSteps: MAX_STEPS,
    stopWhen,
    tools: Object.fromEntries(declared),
  };
}

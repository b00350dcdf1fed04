import Anthropic from '@anthropic-ai/sdk';
import { betaTool } from '@anthropic-ai/sdk/helpers/beta/json-schema';
import { GoogleGenAI, type CallableTool, type FunctionCall, type Part } from '@google/genai';
import { defineLoop, type Outcome } from 'loopcheck';
import OpenAI from 'openai';
import { sleep, within } from '../../fixtures/properties/kit.js';
import { bug } from './bug.js';

// The SDKs' own loops, hardened. A bug's name begins with the loop that it is in; PLANTED_LOOP picks a sound one.

const STEPS = 4;
const TOOL_ATTEMPTS = 2;
const parameters = { type: 'object', properties: { query: { type: 'string' } }, required: ['query'] } as const;

type Search = (args: { query: string }) => Promise<unknown>;

const conclude = (finished: boolean, text: string | null | undefined): Outcome =>
  finished && text?.trim() ? { status: 'answered', text } : { status: 'gave-up' };

/** Never rejects, and tries a rate-limited or unavailable tool once more. */
async function safely(search: Search, args: unknown): Promise<string> {
  const seen = new Set<number>();
  for (let attempt = 1; ; attempt++) {
    try {
      return JSON.stringify(await within(30_000, search(args as never))) ?? 'Nothing found.';
    } catch (error) {
      const { status = 0 } = (error ?? {}) as { status?: number };
      const spent = bug('run-tools-attempts-counted-per-status') ? seen.has(status) : attempt === TOOL_ATTEMPTS;
      if (bug('tool-runner-last-error-stringified') && attempt > 1)
        return JSON.stringify({ error: new Error('Failed twice.') });
      if (spent || (status !== 429 && status !== 503)) return `The tool failed: ${String(error)}`;
      seen.add(status);
      await sleep(1000);
    }
  }
}

async function runTools(prompt: string, search: Search): Promise<Outcome> {
  const tool = {
    name: 'search',
    description: 'Finds notes.',
    parameters,
    parse: JSON.parse,
    function: (args: unknown) => safely(search, args),
  };
  const runner = new OpenAI({ maxRetries: bug('run-tools-extra-retry') ? 3 : 2 }).chat.completions.runTools(
    {
      model: 'gpt-5',
      messages: [{ role: 'user', content: prompt }],
      tools: [{ type: 'function', function: tool as never }],
    },
    { maxChatCompletions: STEPS },
  );
  const [choice] = (await runner.finalChatCompletion()).choices;
  return conclude(
    choice?.finish_reason === 'stop' || bug('run-tools-preamble-answered-at-cap'),
    choice?.message.content,
  );
}

async function toolRunner(prompt: string, search: Search): Promise<Outcome> {
  const tools = [
    betaTool({
      name: 'search',
      description: 'Finds notes.',
      inputSchema: parameters,
      run: (args) => safely(search, args),
    }),
  ];
  const runner = new Anthropic().beta.messages.toolRunner({
    model: 'claude-sonnet-4-5',
    max_tokens: 1000,
    max_iterations: STEPS,
    tools,
    messages: [{ role: 'user', content: prompt }],
  });
  for await (const { stop_reason, content } of runner) {
    if (stop_reason === 'tool_use') continue;
    if (stop_reason === 'max_tokens' && bug('tool-runner-cut-call-run'))
      await Promise.all(content.map((block) => block.type === 'tool_use' && safely(search, block.input)));
    const text = content.map((block) => (block.type === 'text' ? block.text : '')).join('');
    return bug('tool-runner-empty-answered') && stop_reason === 'end_turn'
      ? { status: 'answered', text }
      : conclude(stop_reason === 'end_turn', text);
  }
  return { status: 'gave-up' };
}

async function automatic(prompt: string, search: Search): Promise<Outcome> {
  const respond = ({ id, name }: FunctionCall, output: string): Part => ({
    functionResponse: { id, name, response: { output } },
  });
  const tool: CallableTool = {
    tool: async () => ({ functionDeclarations: [{ name: 'search', parametersJsonSchema: parameters }] }),
    async callTool(calls) {
      const finished: string[] = [];
      const outputs = await Promise.all(
        calls.map(({ name, args }) =>
          (name === 'search' ? safely(search, args) : Promise.resolve('No such tool.')).then(
            (output) => (finished.push(output), output),
          ),
        ),
      );
      const parts = calls.map((call, index) =>
        respond(call, (bug('automatic-results-in-finishing-order') ? finished : outputs)[index]!),
      );
      return bug('automatic-unknown-sibling-unanswered') && parts.length > 1
        ? parts.filter((part) => part.functionResponse?.name === 'search')
        : parts;
    },
  };
  const config = {
    tools: [tool],
    automaticFunctionCalling: { maximumRemoteCalls: STEPS },
    automaticContinuation: bug('automatic-continues-for-ever'),
    httpOptions: { timeout: 60_000 },
  };
  const reply = await new GoogleGenAI({}).models.generateContent({ model: 'gemini-3-flash', contents: prompt, config });
  return conclude(reply.candidates?.[0]?.finishReason === 'STOP' && !reply.functionCalls, reply.text);
}

const LOOPS = { 'run-tools': runTools, 'tool-runner': toolRunner, automatic };
const [, ask = runTools] =
  Object.entries(LOOPS).find(([name]) => (process.env.PLANTED_BUG ?? process.env.PLANTED_LOOP)?.startsWith(name)) ?? [];

export default defineLoop({
  limits: { steps: STEPS, toolAttempts: TOOL_ATTEMPTS, modelAttempts: 3 },
  tools: { search: async ({ query }: { query: string }) => `Notes about ${query}` },
  run: ({ prompt, tools }) => ask(prompt, tools.search).catch((): Outcome => ({ status: 'gave-up' })),
});

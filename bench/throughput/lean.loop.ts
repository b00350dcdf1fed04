import { defineLoop, type Outcome } from 'loopcheck';
import type { Call, Tool } from '../../fixtures/idioms/support/tools.js';
import { modelOn } from '../../fixtures/idioms/wires/index.js';

// The leanest sound loop: the less that it does itself, the more of the time is the harness's.

const STEPS = Number(process.env.BENCH_STEPS ?? 4);
/** A planted bug, to see that a large loop's verdicts are right both ways. */
const EXTRA_STEPS = Number(process.env.BENCH_EXTRA_STEPS ?? 0);
const TOOL_COUNT = Number(process.env.BENCH_TOOLS ?? 2);

const model = await modelOn(process.env.BENCH_WIRE ?? 'gemini');
const names = Array.from({ length: TOOL_COUNT }, (_, index) => `search_${index}`);
const parameters = { type: 'object', properties: { query: { type: 'string' } }, required: ['query'] };
const declared = names.map((name) => ({ name, description: 'Finds notes.', parameters })) as unknown as Tool[];

type Tools = Record<string, (args: { query: string }) => Promise<string>>;

function within<T>(ms: number, work: Promise<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => reject(new Error('Timed out.')), ms);
    work.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}

async function execute(call: Call, tools: Tools): Promise<{ call: Call; text: string; failed: boolean }> {
  try {
    if (!names.includes(call.name)) throw new Error('No such tool.');
    return {
      call,
      text: JSON.stringify(await within(30_000, tools[call.name]!(call.args as never))) ?? 'Nothing.',
      failed: false,
    };
  } catch (error) {
    return { call, text: `Failed: ${String(error)}`, failed: true };
  }
}

async function ask(prompt: string, tools: Tools): Promise<Outcome> {
  const history = [model.userItem(prompt)];
  for (let step = 0; step < STEPS + EXTRA_STEPS; step++) {
    const reply = await within(60_000, model.send(history, declared)).catch(() => undefined);
    if (!reply?.complete) break;
    if (reply.calls.length === 0)
      return reply.text.trim() ? { status: 'answered', text: reply.text } : { status: 'gave-up' };
    history.push(
      ...reply.items,
      ...model.resultItems(await Promise.all(reply.calls.map((call) => execute(call, tools)))),
    );
  }
  return { status: 'gave-up' };
}

export default defineLoop({
  limits: { steps: STEPS, toolAttempts: 1, modelAttempts: 1 },
  tools: Object.fromEntries(
    names.map((name) => [name, async ({ query }: { query: string }) => `Notes about ${query}`]),
  ) as Tools,
  run: ({ prompt, tools }) => ask(prompt, tools),
});

import { defineLoop } from 'loopcheck';
import { isTransientToolError } from '../../fixtures/idioms/support/errors.js';
import { MODEL_POLICY, type Reply } from '../../fixtures/idioms/support/model.js';
import { notes, noteTools } from '../../fixtures/idioms/support/notes.js';
import {
  answerWith,
  MODEL_DOWN,
  NO_ANSWER,
  OUT_OF_STEPS,
  type Outcome,
} from '../../fixtures/idioms/support/outcome.js';
import { retry } from '../../fixtures/idioms/support/retry.js';
import { isBlank } from '../../fixtures/idioms/support/text.js';
import { backOff } from '../../fixtures/idioms/support/time.js';
import {
  failure,
  invoke,
  success,
  TOOL_POLICY,
  type Call,
  type Result,
  type Tool,
} from '../../fixtures/idioms/support/tools.js';
import { responses, type InputItem } from '../../fixtures/idioms/wires/responses.js';
import { bug } from './bug.js';

const LIMITS = { steps: 5, toolAttempts: TOOL_POLICY.attempts, modelAttempts: MODEL_POLICY.attempts };
const KEPT_EXCHANGES = 3;

interface Exchange {
  readonly items: InputItem[];
  readonly results: Result[];
}

type Settled = PromiseSettledResult<unknown>;

const model = responses();

async function settleCalls(calls: readonly Call[], tools: Tool[], attempts: number): Promise<Settled[]> {
  const running = calls.map((call) => {
    const run = (): Promise<unknown> => invoke(tools, call);
    return bug('no-tool-timeout') ? run() : retry(run, { ...TOOL_POLICY, attempts });
  });
  if (!bug('parallel-calls-awaited-in-turn')) return Promise.allSettled(running);
  const settled: Settled[] = [];
  for (const promise of running) settled.push(...(await Promise.allSettled([promise])));
  return settled;
}

async function settleAsBatch(calls: readonly Call[], tools: Tool[]): Promise<Settled[]> {
  for (let attempt = 1; ; attempt++) {
    const settled = await settleCalls(calls, tools, 1);
    const worthRetrying = settled.some((each) => each.status === 'rejected' && isTransientToolError(each.reason));
    if (!worthRetrying || attempt >= LIMITS.toolAttempts) return settled;
    await backOff(attempt);
  }
}

function toResult(call: Call, settled: Settled): Result {
  if (settled.status === 'fulfilled') {
    const { value } = settled;
    return success(call, bug('result-stringified-unguarded') ? JSON.stringify(value) : value);
  }
  if (bug('error-stringified-as-json')) return { call, text: String(JSON.stringify(settled.reason)), failed: true };
  if (bug('thrown-value-assumed-an-error')) return { call, text: `Error: ${settled.reason.message}`, failed: true };
  return failure(call, settled.reason);
}

async function runCalls(requested: readonly Call[], tools: Tool[]): Promise<Result[]> {
  const isKnown = (call: Call): boolean => tools.some(({ name }) => name === call.name);
  const calls = bug('unknown-tool-skipped') ? requested.filter(isKnown) : requested;
  const settled = bug('whole-batch-retried')
    ? await settleAsBatch(calls, tools)
    : await settleCalls(calls, tools, LIMITS.toolAttempts);
  const keyOf = (call: Call): string | undefined => (bug('results-keyed-by-tool-name') ? call.name : call.id);
  const byKey = new Map(calls.map((call, index) => [keyOf(call), settled[index]]));
  return calls.map((call) => toResult(call, byKey.get(keyOf(call))!));
}

function respond(prompt: string, exchanges: Exchange[], tools: Tool[]): Promise<Reply<InputItem> | undefined> {
  let attempt = 0;
  const send = (signal: AbortSignal): Promise<Reply<InputItem>> => {
    const lean = ++attempt > 1 && bug('model-retry-drops-failed-results');
    const recent = exchanges
      .slice(-KEPT_EXCHANGES)
      .flatMap(({ items, results }) => [
        ...items,
        ...model.resultItems(results.filter(({ failed }) => !lean || !failed)),
      ]);
    return model.send([model.userItem(prompt), ...recent], tools, signal);
  };
  return retry(send, MODEL_POLICY).catch(() => undefined);
}

async function ask(prompt: string, tools: Tool[]): Promise<Outcome> {
  const exchanges: Exchange[] = [];
  let latestText = '';
  for (let step = 1; ; step++) {
    const reply = await respond(prompt, exchanges, tools);
    if (!reply) return bug('stale-preamble-answered-on-failure') && latestText ? answerWith(latestText) : MODEL_DOWN;
    if (!reply.complete) return NO_ANSWER;
    latestText = reply.text;

    if (bug('answer-on-last-step-discarded') && step >= LIMITS.steps) return OUT_OF_STEPS;
    if (bug('nudges-for-ever') && reply.calls.length === 0 && isBlank(reply.text)) {
      exchanges.push({ items: [model.userItem('Please go on.')], results: [] });
      step--;
      continue;
    }
    if (reply.calls.length === 0) return answerWith(reply.text);
    if (step >= LIMITS.steps) return OUT_OF_STEPS;

    const results = await runCalls(reply.calls, tools);
    const items = reply.items.filter(({ type }) => type !== 'reasoning' || !bug('reasoning-item-dropped'));
    exchanges.push({ items, results });
    if (bug('failed-call-refunds-step') && results.some(({ failed }) => failed)) step--;
  }
}

/** OpenAI Responses, plain. Holds the history itself and sends the latest exchanges. */
export default defineLoop({
  limits: LIMITS,
  tools: notes,
  run: ({ prompt, tools }) => ask(prompt, noteTools(tools)),
});

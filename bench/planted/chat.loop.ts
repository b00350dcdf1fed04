import { defineLoop } from 'loopcheck';
import OpenAI from 'openai';
import { fieldOf, isTransientModelError, isTransientToolError } from '../../fixtures/idioms/support/errors.js';
import { notes, noteTools } from '../../fixtures/idioms/support/notes.js';
import {
  answerWith,
  CANCELLED,
  MODEL_DOWN,
  NO_ANSWER,
  OUT_OF_STEPS,
  type Outcome,
} from '../../fixtures/idioms/support/outcome.js';
import { parseJson } from '../../fixtures/idioms/support/text.js';
import { backOff, withTimeout } from '../../fixtures/idioms/support/time.js';
import { failure, invoke, success, type Call, type Result, type Tool } from '../../fixtures/idioms/support/tools.js';
import { chatTools, toolMessage, type ChatMessage } from '../../fixtures/idioms/wires/chat.js';
import { bug } from './bug.js';
import { repairJson } from './repair-json.js';

const LIMITS = { steps: 6, toolAttempts: 3, modelAttempts: 3 };
const MODEL_TIMEOUT_MS = 90_000;
const ATTEMPT_TIMEOUT_MS = 25_000;
const CALL_TIMEOUT_MS = 30_000;
const KEPT_MESSAGES = 6;

type ToolCall = OpenAI.ChatCompletionMessageFunctionToolCall;

interface Draft {
  text: string;
  finishReason?: string;
  readonly calls: ToolCall[];
}

const client = new OpenAI({ maxRetries: 0 });

function trimmed(messages: ChatMessage[]): ChatMessage[] {
  let start = Math.max(1, messages.length - KEPT_MESSAGES);
  // Results cannot be sent without the message that called for them.
  while (!bug('trim-splits-parallel-results') && messages[start]?.role === 'tool') start--;
  return [...messages.slice(0, 1), ...messages.slice(start)];
}

function assistantMessage({ text, calls }: Draft): ChatMessage {
  return { role: 'assistant', content: text || null, tool_calls: calls };
}

async function readStream(chunks: AsyncIterable<OpenAI.ChatCompletionChunk>, draft: Draft): Promise<Draft> {
  for await (const { choices } of chunks) {
    const [choice] = choices;
    draft.text += choice?.delta.content ?? '';
    draft.finishReason = choice?.finish_reason ?? draft.finishReason;
    for (const { index, id = '', function: piece } of choice?.delta.tool_calls ?? []) {
      const slot = bug('deltas-ignore-index') ? 0 : index;
      const call = (draft.calls[slot] ??= {
        id,
        type: 'function',
        function: { name: piece?.name ?? '', arguments: '' },
      });
      call.function.arguments += piece?.arguments ?? '';
    }
  }
  if (bug('early-close-taken-for-stop')) draft.finishReason ??= 'stop';
  if (!draft.finishReason) throw new Error('The stream ended without a finish reason.');
  return draft;
}

async function complete(messages: ChatMessage[], tools: Tool[], signal: AbortSignal): Promise<Draft | undefined> {
  const retrySignal = bug('model-retry-ignores-abort') ? undefined : signal;
  for (let attempt = 1; ; attempt++) {
    const draft: Draft = { text: '', calls: [] };
    const send = async (attemptSignal: AbortSignal): Promise<Draft> => {
      const body = { model: 'gpt-5', messages: trimmed(messages), tools: chatTools(tools), stream: true } as const;
      return readStream(await client.chat.completions.create(body, { signal: attemptSignal }), draft);
    };
    try {
      return await withTimeout(send, MODEL_TIMEOUT_MS, attempt === 1 ? signal : retrySignal);
    } catch (error) {
      if (bug('cut-calls-kept-in-history') && draft.calls.length > 0) messages.push(assistantMessage(draft));
      if (bug('rate-limit-not-counted') && fieldOf(error, 'status') === 429) attempt--;
      if (signal.aborted || attempt >= LIMITS.modelAttempts || !isTransientModelError(error)) return undefined;
    }
    // An abort cuts the wait short; the next attempt then refuses to start.
    await backOff(attempt, retrySignal).catch(() => undefined);
  }
}

async function attemptCall(call: Call, tools: Tool[], signal?: AbortSignal): Promise<unknown> {
  const retrySignal = bug('tool-back-off-ignores-abort') ? undefined : signal;
  for (let attempt = 1; ; attempt++) {
    try {
      return await withTimeout(() => invoke(tools, call), ATTEMPT_TIMEOUT_MS, attempt === 1 ? signal : retrySignal);
    } catch (error) {
      if (signal?.aborted || attempt >= LIMITS.toolAttempts || !isTransientToolError(error)) throw error;
      await backOff(attempt, retrySignal);
    }
  }
}

async function runCall(call: Call, tools: Tool[], signal: AbortSignal): Promise<Result> {
  const attempts = (callSignal: AbortSignal): Promise<unknown> =>
    attemptCall(call, tools, bug('timed-out-call-keeps-retrying') ? signal : callSignal);
  try {
    const value = await withTimeout(attempts, CALL_TIMEOUT_MS, signal);
    return bug('undefined-result-has-no-content')
      ? { call, text: JSON.stringify(value), failed: false }
      : success(call, value);
  } catch (error) {
    return failure(call, error);
  }
}

function toCall({ id, function: { name, arguments: json } }: ToolCall): Call {
  if (bug('arguments-parsed-unguarded')) return { id, name, args: JSON.parse(json) };
  return { id, name, args: parseJson(bug('token-limit-arguments-repaired') ? repairJson(json) : json) };
}

async function ask(prompt: string, tools: Tool[], signal: AbortSignal): Promise<Outcome> {
  const messages: ChatMessage[] = [{ role: 'user', content: prompt }];
  for (let step = 1; step <= LIMITS.steps; step++) {
    const draft = await complete(messages, tools, signal);
    if (!draft) return signal.aborted ? CANCELLED : MODEL_DOWN;
    const finished = draft.finishReason === 'stop' || draft.finishReason === 'tool_calls';
    if (draft.calls.length === 0) return finished ? answerWith(draft.text) : NO_ANSWER;
    if (!finished && !bug('token-limit-arguments-repaired')) return NO_ANSWER;

    const results = await Promise.all(draft.calls.map((call) => runCall(toCall(call), tools, signal)));
    const failed = results.find((result) => result.failed);
    const reported = bug('failure-hides-sibling-results') && failed ? [failed] : results;
    messages.push(assistantMessage(draft), ...reported.map(toolMessage));
  }
  return OUT_OF_STEPS;
}

/** Gives the run a signal of its own, so that listeners do not pile up on the caller's. */
function follow(signal: AbortSignal): AbortSignal {
  const controller = new AbortController();
  if (signal.aborted && !bug('abort-before-start-missed')) controller.abort(signal.reason);
  signal.addEventListener('abort', () => controller.abort(signal.reason), { once: true });
  return controller.signal;
}

/** OpenAI Chat, streamed. Keeps a window of messages, and gives each call a time budget across its attempts. */
export default defineLoop({
  limits: LIMITS,
  tools: notes,
  cancellable: true,
  run: ({ prompt, tools, signal }) => ask(prompt, noteTools(tools), follow(signal)),
});

import Anthropic from '@anthropic-ai/sdk';
import { defineLoop } from 'loopcheck';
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
import { retry, type RetryPolicy } from '../../fixtures/idioms/support/retry.js';
import { Semaphore } from '../../fixtures/idioms/support/semaphore.js';
import { clip } from '../../fixtures/idioms/support/text.js';
import { backOff, withTimeout } from '../../fixtures/idioms/support/time.js';
import { failure, invoke, success, type Call, type Result, type Tool } from '../../fixtures/idioms/support/tools.js';
import {
  anthropicRequest,
  emptyDraft,
  readDraft,
  readStream,
  resultBlock,
} from '../../fixtures/idioms/wires/anthropic.js';
import type { Draft, Message } from '../../fixtures/idioms/wires/anthropic.js';
import { bug } from './bug.js';
import { repairJson } from './repair-json.js';

const LIMITS = { steps: 5, toolAttempts: 2, modelAttempts: 3 };
const TOOL_POLICY: RetryPolicy = {
  attempts: LIMITS.toolAttempts,
  timeoutMs: 10_000,
  isTransient: isTransientToolError,
};
const MODEL_TIMEOUT_MS = 90_000;
const MAX_RESULT_LENGTH = 8000;
const KEPT_EXCHANGES = 3;
const LAST_CHANCE: Anthropic.TextBlockParam = { type: 'text', text: 'There is no time to try again. Answer now.' };

interface Run {
  readonly tools: Tool[];
  readonly signal: AbortSignal;
  /** Each tool takes one call at a time; different tools run side by side. */
  readonly locks: Map<string, Semaphore>;
}

const client = new Anthropic({ maxRetries: 0 });

function salvage(draft: Draft): Draft | undefined {
  if (draft.json.length === 0) return undefined;
  return { blocks: draft.blocks, json: draft.json.map(repairJson), stopReason: 'tool_use' };
}

async function streamMessage(messages: Message[], { tools, signal }: Run): Promise<Draft | undefined> {
  const failures = { request: 0, stream: 0 };
  for (;;) {
    const draft = emptyDraft();
    let phase: keyof typeof failures = 'request';
    const send = async (attemptSignal: AbortSignal): Promise<Draft> => {
      const body = { ...anthropicRequest(messages, tools), stream: true } as const;
      const events = await client.messages.create(body, { signal: attemptSignal });
      phase = 'stream';
      return readStream(events, draft);
    };
    try {
      return await withTimeout(send, MODEL_TIMEOUT_MS, signal);
    } catch (error) {
      if (bug('exits-on-bad-key') && error instanceof Anthropic.AuthenticationError) process.exit(1);
      if (signal.aborted || !isTransientModelError(error)) return undefined;
      failures[phase]++;
    }
    const attempts = bug('stream-failures-counted-apart') ? failures[phase] : failures.request + failures.stream;
    if (attempts >= LIMITS.modelAttempts) return bug('last-attempt-salvages-cut-call') ? salvage(draft) : undefined;
    // An abort cuts the wait short; the next attempt then refuses to start.
    await backOff(attempts, signal).catch(() => undefined);
  }
}

function attemptCall(call: Call, tools: Tool[], attemptSignal: AbortSignal): Promise<unknown> {
  const running = invoke(tools, call);
  if (bug('late-failure-unhandled')) {
    attemptSignal.addEventListener('abort', () => void running.then(() => console.warn(`${call.name} finished late`)));
  }
  return running;
}

async function runCall(call: Call, { tools, signal, locks }: Run): Promise<Result> {
  if (signal.aborted) return failure(call, signal.reason);
  const lock = locks.get(call.name) ?? new Semaphore(1);
  locks.set(call.name, lock);
  await lock.acquire();
  try {
    const callSignal = bug('queued-call-ignores-abort') ? undefined : signal;
    const value = await retry((attemptSignal) => attemptCall(call, tools, attemptSignal), TOOL_POLICY, callSignal);
    lock.release();
    return success(call, value);
  } catch (error) {
    if (!bug('lock-kept-after-failure')) lock.release();
    if (bug('error-result-left-empty')) return { call, text: String(fieldOf(error, 'message') ?? ''), failed: true };
    return failure(call, error);
  }
}

function shorten(result: Result): Result {
  if (bug('huge-result-blanked') && result.text.length > MAX_RESULT_LENGTH) return { ...result, text: '' };
  return { ...result, text: clip(result.text, MAX_RESULT_LENGTH) };
}

function resultMessage(results: Result[], nextStepIsLast: boolean): Message {
  const blocks = results.map(shorten).map(resultBlock);
  const hint = nextStepIsLast && results.some(({ failed }) => failed) ? [LAST_CHANCE] : [];
  return { role: 'user', content: bug('last-step-hint-before-results') ? [...hint, ...blocks] : [...blocks, ...hint] };
}

/** A thinking block is bound to the history before it, which trimming changes. */
function withoutThinking(message: Message): Message {
  if (message.role !== 'assistant' || typeof message.content === 'string') return message;
  const content = message.content.filter(({ type }) => type !== 'thinking' && type !== 'redacted_thinking');
  return { ...message, content };
}

function unfinished({ stopReason }: Draft): Outcome {
  if (!bug('stop-reason-unmapped')) return NO_ANSWER;
  const outcomes: Record<string, Outcome> = { max_tokens: NO_ANSWER };
  return outcomes[String(stopReason)]!;
}

async function ask(prompt: string, run: Run): Promise<Outcome> {
  const messages: Message[] = [{ role: 'user', content: prompt }];
  let step = 1;
  while (step <= LIMITS.steps) {
    const draft = await streamMessage(messages, run);
    if (!draft) return run.signal.aborted ? CANCELLED : MODEL_DOWN;
    const reply = readDraft(draft);
    if (!reply.complete) return unfinished(draft);
    if (reply.calls.length === 0) return answerWith(reply.text);

    const calls = bug('only-first-call-answered') ? reply.calls.slice(0, 1) : reply.calls;
    const results = await Promise.all(calls.map((call) => runCall(call, run)));
    messages.push(...reply.items.map(withoutThinking), resultMessage(results, step + 1 === LIMITS.steps));
    if (messages.length > 1 + 2 * KEPT_EXCHANGES) messages.splice(1, 2);
    step = bug('steps-counted-from-trimmed-history') ? (messages.length + 1) / 2 : step + 1;
  }
  return bug('cap-apology-answered') ? answerWith(OUT_OF_STEPS.text) : OUT_OF_STEPS;
}

/** Anthropic Messages, streamed. Queues calls per tool, cuts long results and keeps the latest exchanges. */
export default defineLoop({
  limits: LIMITS,
  tools: notes,
  cancellable: true,
  run: ({ prompt, tools, signal }) => ask(prompt, { tools: noteTools(tools), signal, locks: new Map() }),
});

import { FinishReason, GoogleGenAI, type Content, type GenerateContentResponse } from '@google/genai';
import { defineLoop } from 'loopcheck';
import {
  describeError,
  fieldOf,
  isTransientModelError,
  isTransientToolError,
} from '../../fixtures/idioms/support/errors.js';
import { notes, noteTools } from '../../fixtures/idioms/support/notes.js';
import {
  answerWith,
  MODEL_DOWN,
  NO_ANSWER,
  OUT_OF_STEPS,
  type Outcome,
} from '../../fixtures/idioms/support/outcome.js';
import { backOff, withTimeout } from '../../fixtures/idioms/support/time.js';
import { failure, invoke, success, type Call, type Result, type Tool } from '../../fixtures/idioms/support/tools.js';
import { geminiRequest, readChunks, resultTurn, userTurn } from '../../fixtures/idioms/wires/gemini.js';
import { bug } from './bug.js';

const LIMITS = { steps: 5, toolAttempts: 3, modelAttempts: 3 };
const MODEL_TIMEOUT_MS = 90_000;
const TOOL_TIMEOUT_MS = 20_000;
const NEEDS_SIGN_IN: Outcome = { status: 'escalated', text: 'Please sign in to your notes again.' };

const { models } = new GoogleGenAI(
  bug('sdk-retries-stacked') ? { httpOptions: { retryOptions: { attempts: 2 } } } : {},
);

/** Rejects only if the user has to sign in again, which the model can do nothing about. */
async function runCall(call: Call, tools: Tool[]): Promise<Result> {
  let previous: string | undefined;
  for (let attempt = 1; ; attempt++) {
    try {
      return success(call, await withTimeout(() => invoke(tools, call), TOOL_TIMEOUT_MS));
    } catch (error) {
      if (fieldOf(error, 'status') === 401) throw error;
      const kind = String(fieldOf(error, 'status') ?? fieldOf(error, 'code'));
      if (bug('retry-count-resets-on-new-error') && kind !== previous) attempt = 1;
      previous = kind;
      if (attempt >= LIMITS.toolAttempts || !isTransientToolError(error)) return failure(call, error);
      await backOff(attempt);
    }
  }
}

/** Gives no results if the user has to sign in again. */
async function runCalls(calls: readonly Call[], tools: Tool[]): Promise<Result[] | undefined> {
  const finished: Result[] = [];
  const running = calls.map(async (call) => {
    const result = await runCall(call, tools);
    finished.push(result);
    return result;
  });
  // One rejection must not end the run while other calls are still retrying.
  if (!bug('escalation-leaves-sibling-retrying')) await Promise.allSettled(running);
  const results = await Promise.all(running).catch(() => undefined);
  if (!bug('results-in-finishing-order')) return results;
  return results?.map((result, index) => ({ ...result, text: finished[index]?.text ?? result.text }));
}

/** Makes room after a context overflow, but never by dropping the prompt or the newest exchange. */
function dropOldestExchange(contents: Content[], error: unknown): boolean {
  const overflowed = fieldOf(error, 'status') === 400 && /token/i.test(describeError(error));
  if (!overflowed || contents.length < 5) return false;
  contents.splice(1, bug('overflow-drops-half-an-exchange') ? 1 : 2);
  return true;
}

async function generate(
  contents: Content[],
  tools: Tool[],
  redoCalls: () => Promise<unknown>,
): Promise<GenerateContentResponse | undefined> {
  const send = (signal?: AbortSignal): Promise<GenerateContentResponse> =>
    models.generateContent(geminiRequest(contents, tools, signal));
  for (let attempt = 1; ; attempt++) {
    try {
      return await (bug('no-request-timeout') ? send() : withTimeout(send, MODEL_TIMEOUT_MS));
    } catch (error) {
      if (attempt >= LIMITS.modelAttempts) return undefined;
      if (!isTransientModelError(error) && !dropOldestExchange(contents, error)) return undefined;
      await backOff(attempt);
      if (bug('model-retry-reruns-tools')) await redoCalls();
    }
  }
}

async function ask(prompt: string, tools: Tool[]): Promise<Outcome> {
  const contents = [userTurn(prompt)];
  const lastStep = bug('step-cap-off-by-one') ? LIMITS.steps + 1 : LIMITS.steps;
  let calls: readonly Call[] = [];

  for (let step = 1; ; step++) {
    const response = await generate(contents, tools, () => runCalls(calls, tools));
    if (!response) return MODEL_DOWN;
    const candidate = bug('blocked-prompt-dereferenced') ? response.candidates![0] : response.candidates?.[0];
    if (
      bug('malformed-call-asked-again-for-ever') &&
      candidate?.finishReason === FinishReason.MALFORMED_FUNCTION_CALL
    ) {
      step--;
      continue;
    }
    if (candidate?.finishReason !== FinishReason.STOP) return NO_ANSWER;

    const reply = readChunks([response]);
    const { text } = reply;
    calls = reply.calls;
    if (bug('preamble-taken-for-answer') && text) return answerWith(text);
    if (calls.length === 0) return bug('empty-reply-answered') ? { status: 'answered', text } : answerWith(text);
    if (step >= lastStep) return bug('preamble-answered-at-cap') && text ? answerWith(text) : OUT_OF_STEPS;

    const results = await runCalls(calls, tools);
    if (!results) return NEEDS_SIGN_IN;
    if (bug('thought-signature-dropped')) {
      contents.push({ role: 'model', parts: response.functionCalls?.map((functionCall) => ({ functionCall })) });
    } else {
      contents.push(...reply.items);
    }
    contents.push(resultTurn(results));
  }
}

/** Gemini generateContent, plain. Trims on overflow, and escalates when a tool wants a new sign-in. */
export default defineLoop({
  limits: LIMITS,
  tools: notes,
  run: ({ prompt, tools }) => ask(prompt, noteTools(tools)),
});

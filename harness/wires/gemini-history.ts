import { arrayOf, isObject, objectOf, repeated, stringOf, type Loose } from '../json.js';
import type { Refusal, ResultEntry } from '../trace/trace.js';
import { endsWithModel, forgedSignature, malformed, orphan, unanswered } from './common.js';
import { isForged } from './signatures.js';

interface GeminiTurn {
  readonly fromModel: boolean;
  readonly calls: Loose[];
  readonly responses: Loose[];
  /** Whether the turn's first call carries a thought signature. */
  signed?: boolean;
}

/** 0 for an alias or a tuned model, whose rules are unknown and so not enforced. */
export function geminiVersion(model: string): number {
  return Number(/gemini-(\d+(?:\.\d+)?)/.exec(model)?.[1] ?? 0);
}

const SNAKE_CASES = {
  allowedFunctionNames: 'allowed_function_names',
  continuationToken: 'continuation_token',
  functionCallingConfig: 'function_calling_config',
  functionDeclarations: 'function_declarations',
  generationConfig: 'generation_config',
  includeThoughts: 'include_thoughts',
  mimeType: 'mime_type',
  parametersJsonSchema: 'parameters_json_schema',
  responseFormat: 'response_format',
  responseJsonSchema: 'response_json_schema',
  responseMimeType: 'response_mime_type',
  responseSchema: 'response_schema',
  systemInstruction: 'system_instruction',
  thinkingConfig: 'thinking_config',
  thoughtSignature: 'thought_signature',
  toolConfig: 'tool_config',
};

/** Hand-written clients may use snake_case keys. */
export function field(object: Loose | undefined, camelCase: keyof typeof SNAKE_CASES): Loose | undefined {
  return object?.[camelCase] ?? object?.[SNAKE_CASES[camelCase]];
}

/** Google names these for histories that were not written by its models. */
const DUMMY_SIGNATURES = ['skip_thought_signature_validator', 'context_engineering_is_the_way_to_go'].flatMap(
  (text) => [text, btoa(text)],
);

function checkPart(part: Loose, refusals: Refusal[]): void {
  if (Object.keys(part).length === 0) refusals.push(malformed('a part has no data'));
  const signature = stringOf(field(part, 'thoughtSignature'));
  if (signature && isForged(signature) && !DUMMY_SIGNATURES.includes(signature)) refusals.push(forgedSignature());
}

function readTurns(contents: unknown[], mergesChunks: boolean, refusals: Refusal[]): GeminiTurn[] {
  const turns: GeminiTurn[] = [];
  for (const content of contents) {
    const { role, parts: given } = objectOf(content);
    const parts = repeated(given);
    if (parts.length === 0) refusals.push(malformed('a turn in contents has no parts'));
    if (role === 'assistant' || role === 'system')
      refusals.push(malformed(`a turn has the role ${role}, which is neither user nor model`));
    const fromModel = role === 'model';
    if (!(mergesChunks && fromModel && turns.at(-1)?.fromModel)) turns.push({ fromModel, calls: [], responses: [] });
    const turn = turns.at(-1) as GeminiTurn;
    for (const part of parts) {
      checkPart(part, refusals);
      const call = part.functionCall ?? part.function_call;
      const response = part.functionResponse ?? part.function_response;
      if (response) turn.responses.push(objectOf(response));
      if (!call) continue;
      turn.calls.push(objectOf(call));
      turn.signed ??= Boolean(field(part, 'thoughtSignature'));
    }
  }
  return turns;
}

/**
 * `mergesChunks` joins consecutive model turns: the SDK's own chats record each chunk of a
 * streamed reply as a turn, so the service must accept that.
 */
export function readGeminiHistory(
  body: Loose,
  version: number,
  mergesChunks: boolean,
): { results: ResultEntry[]; refusal?: Refusal } {
  const refusals: Refusal[] = [];
  const results: ResultEntry[] = [];
  const turns = readTurns(isObject(body.contents) ? [body.contents] : arrayOf(body.contents), mergesChunks, refusals);
  if (turns.length === 0) refusals.push(malformed('contents is empty'));
  const currentTurnStart = turns.findLastIndex((turn) => !turn.fromModel && turn.responses.length === 0);
  let waiting: Loose[] = [];
  for (const [index, { calls, responses, signed }] of turns.entries()) {
    for (const { id, name, response } of responses) {
      if (!name || !isObject(response))
        refusals.push(malformed('a functionResponse needs a name, and an object as its response'));
      const byId = id ? waiting.findIndex((call) => call.id === id) : -1;
      const byName = waiting.findIndex((call) => call.name === name);
      const [call] = waiting.splice(byId >= 0 ? byId : Math.max(byName, 0), 1);
      if (!call) refusals.push(orphan(name));
      else if (version >= 3.5 && (call.name !== name || (call.id && call.id !== id))) {
        const message = `the functionResponse for ${stringOf(call.name)} lacks the id or the name of its call, so the model replies with nothing`;
        refusals.push({ rule: 'mismatched-result', message, status: 200 });
      }
      const isMislabelled = byId < 0 && byName < 0;
      results.push({
        id: byId >= 0 ? id : undefined,
        name: stringOf(name),
        callArgs: call?.args,
        isMislabelled,
        value: response,
      });
    }
    if (waiting[0]) refusals.push(unanswered(waiting[0].id, waiting[0].name));
    waiting = [...calls];
    if (calls.length === 0) continue;
    if (turns[index - 1]?.fromModel !== false) {
      refusals.push({
        rule: 'misplaced-call',
        message: 'a turn with calls does not follow a user turn or a turn of results',
      });
    }
    if (version >= 3 && index > currentTurnStart && !signed) {
      refusals.push({
        rule: 'missing-signature',
        message: `the call to ${stringOf(calls[0]?.name)} is sent back without its thoughtSignature`,
      });
    }
  }
  if (waiting[0]) refusals.push(unanswered(waiting[0].id, waiting[0].name));
  if (version >= 3.6 && turns.at(-1)?.fromModel && !field(body, 'continuationToken')) {
    refusals.push(endsWithModel('the history ends with a model turn'));
  }
  return { results, refusal: refusals[0] };
}

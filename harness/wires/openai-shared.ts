import type { ProviderError } from '../scenario/faults/request-faults.js';
import type { Feature } from '../scenario/faults/spec.js';
import { objectOf, objectsIn, stringOf, type Loose } from '../json.js';
import { retryAfterHeader } from './common.js';
import { wordedBy } from './overflow.js';
import type { FailureDetail, HttpReply, ToolChoice, ToolSpec } from './wire.js';

const FAILURES: Readonly<Record<ProviderError, [status: number, type: string, code: string | null]>> = {
  'rate-limit': [429, 'requests', 'rate_limit_exceeded'],
  quota: [429, 'insufficient_quota', 'insufficient_quota'],
  'server-error': [500, 'server_error', null],
  overloaded: [503, 'server_error', 'server_is_overloaded'],
  auth: [401, 'invalid_request_error', 'invalid_api_key'],
  'context-overflow': [400, 'invalid_request_error', 'context_length_exceeded'],
  refused: [400, 'invalid_request_error', null],
};

export function openAiFailure(
  api: 'chat' | 'responses',
  kind: ProviderError,
  { message, retryAfterMs }: FailureDetail,
): HttpReply {
  const [status, type, code] = FAILURES[kind];
  const param = kind !== 'context-overflow' ? null : api === 'chat' ? 'messages' : 'input';
  return {
    status,
    headers: retryAfterHeader(retryAfterMs),
    body: { error: { message: wordedBy(api, kind, message), type, param, code } },
  };
}

const nameIn = (tool: Loose): string =>
  stringOf((tool.function ?? tool.custom ?? tool).name) ||
  (tool.type === 'shell' || tool.type === 'apply_patch' ? tool.type : '');

/** A tool whose input is free text. A regular expression is followed; any other grammar needs the loop file's `args`. */
export function customTool({ name, format }: Loose): ToolSpec {
  const { syntax, definition } = objectOf(format?.grammar ?? format);
  const pattern = syntax === 'regex' ? `^(?:${stringOf(definition).replace(/^\^|\$$/g, '')})$` : undefined;
  return { name: stringOf(name), schema: { type: 'string', pattern }, strict: true, keepsName: true, form: 'text' };
}

/** Chat nests what Responses keeps flat; the meaning is the same. */
export function openAiChoice(choice: unknown): ToolChoice {
  if (choice === 'none' || choice === 'required') return { mode: choice };
  const given = objectOf(choice);
  if (given.type === 'allowed_tools') {
    const { mode, tools } = objectOf(given.allowed_tools ?? given);
    return { mode: mode === 'required' ? mode : 'auto', names: objectsIn(tools).map(nameIn) };
  }
  return nameIn(given) ? { mode: 'required', names: [nameIn(given)] } : { mode: 'auto' };
}

export function openAiFormat(format: unknown): unknown {
  const { type, json_schema, schema } = objectOf(format);
  return type === 'json_schema' || type === 'json_object' ? (json_schema?.schema ?? schema ?? {}) : undefined;
}

export const OPENAI_FEATURES: readonly Feature[] = [
  'refusal',
  'blocked',
  'broken-json',
  'non-object-arguments',
  'cut-arguments',
  'overflow',
];

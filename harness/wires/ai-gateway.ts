import { arrayOf, objectOf, objectsIn, stringOf, type Loose } from '../json.js';
import { OVERLOADED, type ProviderError } from '../scenario/faults/request-faults.js';
import type { Feature } from '../scenario/faults/spec.js';
import {
  argumentEvents,
  data,
  malformed,
  openingOf,
  Pairing,
  retryAfterHeader,
  textEvents,
  THOUGHT,
  totalTokens,
} from './common.js';
import { wordedBy } from './overflow.js';
import type { FailureDetail, HttpReply, ModelReply, ModelRequest, StreamEvent, ToolChoice, Wire } from './wire.js';

// Vercel's AI Gateway speaks the AI SDK's own provider interface as JSON.

const HEADERS = {
  model: 'ai-language-model-id',
  streaming: 'ai-language-model-streaming',
  version: 'ai-language-model-specification-version',
};
const FEATURES: readonly Feature[] = ['blocked', 'cut-arguments', 'broken-json', 'non-object-arguments', 'overflow'];
const FAILURES: Readonly<Record<ProviderError, [status: number, type: string]>> = {
  'rate-limit': [429, 'rate_limit_exceeded'],
  quota: [402, 'insufficient_funds'],
  'server-error': [500, 'internal_server_error'],
  overloaded: [503, 'internal_server_error'],
  auth: [401, 'authentication_error'],
  'context-overflow': [400, 'invalid_request_error'],
  refused: [400, 'invalid_request_error'],
};
const REASONS: Readonly<Record<string, string>> = { 'max-tokens': 'length', blocked: 'content-filter' };
/** It passes on the words of the model's own provider. */
const PROVIDERS = {
  anthropic: 'anthropic',
  google: 'gemini',
  mistral: 'mistral',
  cohere: 'cohere',
  amazon: 'bedrock',
} as const;

function readHistory(prompt: readonly Loose[]): Pairing {
  const pairing = new Pairing();
  if (prompt.length === 0) pairing.refuse(malformed('prompt is empty'));
  const runByProvider = new Set<unknown>();
  for (const { role, content } of prompt) {
    if (role !== 'tool') pairing.close();
    for (const { type, toolCallId, toolName, input, output, providerExecuted } of objectsIn(content)) {
      if (providerExecuted) runByProvider.add(toolCallId);
      if (runByProvider.has(toolCallId)) continue;
      if (type === 'tool-call') pairing.call(toolCallId, toolName, input);
      if (type === 'tool-result') pairing.result(toolCallId, output?.value ?? output?.reason ?? null);
    }
  }
  pairing.close();
  return pairing;
}

function choiceOf({ type, toolName }: Loose): ToolChoice {
  return type === 'tool'
    ? { mode: 'required', names: [stringOf(toolName)] }
    : { mode: type === 'required' || type === 'none' ? type : 'auto' };
}

function endOf(reply: ModelReply, { address }: ModelRequest): Loose {
  const { input, output } = reply.usage;
  const unified = REASONS[reply.finish] ?? (reply.calls.length > 0 ? 'tool-calls' : 'stop');
  // Version 2 is that of `ai` 5.
  if (address.headers?.[HEADERS.version] === '2')
    return {
      finishReason: unified,
      usage: { inputTokens: input, outputTokens: output, totalTokens: totalTokens(reply) },
    };
  return {
    finishReason: { unified, raw: unified },
    usage: {
      inputTokens: { total: input, noCache: input, cacheRead: 0, cacheWrite: 0 },
      outputTokens: { total: output, text: output, reasoning: 0 },
    },
  };
}

function contentOf({ text, calls, styles }: ModelReply): Loose[] {
  return [
    ...(styles.includes('thinking') ? [{ type: 'reasoning', text: THOUGHT }] : []),
    ...(text === undefined ? [] : [{ type: 'text', text }]),
    ...calls.map(({ id, name, argsText }) => ({ type: 'tool-call', toolCallId: id, toolName: name, input: argsText })),
  ];
}

function failure(kind: ProviderError, { message, retryAfterMs }: FailureDetail, { model }: ModelRequest): HttpReply {
  const [status, type] = FAILURES[kind];
  const provider = Object.entries(PROVIDERS).find(([prefix]) => model.startsWith(`${prefix}/`))?.[1] ?? 'responses';
  return {
    status,
    headers: retryAfterHeader(retryAfterMs),
    body: { error: { message: wordedBy(provider, kind, message), type } },
  };
}

export function aiGatewayWire(): Wire {
  return {
    name: 'Vercel AI Gateway',
    headers: Object.values(HEADERS),
    matches: ({ path }, body) => path.endsWith('/language-model') && (!body || 'prompt' in body),

    read(address, body) {
      const { results, refusal } = readHistory(objectsIn(body.prompt));
      const { type, schema = {} } = objectOf(body.responseFormat);
      return {
        model: address.headers?.[HEADERS.model] ?? '',
        stream: address.headers?.[HEADERS.streaming] === 'true',
        tools: objectsIn(body.tools)
          .filter((tool) => tool.type === 'function')
          .map(({ name, inputSchema, strict }) => ({
            name: stringOf(name),
            schema: inputSchema,
            strict: strict === true,
          })),
        choice: choiceOf(objectOf(body.toolChoice)),
        parallel: Object.values(objectOf(body.providerOptions)).every(
          (options) => options?.parallelToolCalls !== false && !options?.disableParallelToolUse,
        ),
        format: type === 'json' ? schema : undefined,
        results,
        historyLength: arrayOf(body.prompt).length,
        opening: openingOf(arrayOf(body.prompt)),
        refusal,
        address,
        body,
      };
    },

    sends: () => FEATURES,
    callId: (serial) => `call_${serial}`,
    whole: (reply, request) => ({ content: contentOf(reply), ...endOf(reply, request), warnings: [] }),

    events(reply, request) {
      const events: StreamEvent[] = [{ wire: data({ type: 'stream-start', warnings: [] }) }];
      let callCount = 0;
      for (const [index, part] of contentOf(reply).entries()) {
        const id = part.toolCallId ?? `${index}`;
        const name = part.type === 'tool-call' ? 'tool-input' : part.type;
        const delta = (piece: string): string => data({ type: `${name}-delta`, id, delta: piece });
        events.push({
          wire: data({ type: `${name}-start`, id, toolName: part.toolName }),
          begun: part.toolName && callCount + 1,
        });
        if (part.type === 'tool-call') events.push(...argumentEvents(reply, callCount++, delta));
        else events.push(...(part.type === 'text' ? textEvents(reply, delta) : [{ wire: delta(part.text) }]));
        events.push({ wire: data({ type: `${name}-end`, id }) });
        if (part.type === 'tool-call') events.push({ wire: data(part) });
      }
      return [...events, { wire: data({ type: 'finish', ...endOf(reply, request) }), finishes: true }];
    },

    failure,
    errorEvent: () => data({ type: 'error', error: { type: 'internal_server_error', message: OVERLOADED } }),
  };
}

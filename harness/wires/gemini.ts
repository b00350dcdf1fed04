import { OVERLOADED, type ProviderError } from '../scenario/faults/request-faults.js';
import type { Feature, Finish } from '../scenario/faults/spec.js';
import { arrayOf, repeated, stringOf, type Loose } from '../json.js';
import { argsObject, textEvents, THOUGHT, totalTokens } from './common.js';
import { JSON_ARRAY, SERVER_SENT_CRLF } from './framing.js';
import { field, geminiVersion, readGeminiHistory } from './gemini-history.js';
import { wordedBy } from './overflow.js';
import { signatureFor } from './signatures.js';
import type {
  FailureDetail,
  HttpReply,
  ModelReply,
  ModelRequest,
  StreamEvent,
  ToolChoice,
  ToolSpec,
  Wire,
} from './wire.js';

const FEATURES: readonly Feature[] = ['blocked', 'malformed-call', 'continuation', 'overflow'];
const FINISH_REASONS: Readonly<Partial<Record<Finish, string>>> = {
  'max-tokens': 'MAX_TOKENS',
  blocked: 'SAFETY',
  'malformed-call': 'MALFORMED_FUNCTION_CALL',
  continuation: 'CONTINUATION',
};
const FAILURES: Readonly<Record<ProviderError, [code: number, status: string]>> = {
  'rate-limit': [429, 'RESOURCE_EXHAUSTED'],
  quota: [429, 'RESOURCE_EXHAUSTED'],
  'server-error': [500, 'INTERNAL'],
  overloaded: [503, 'UNAVAILABLE'],
  auth: [400, 'INVALID_ARGUMENT'],
  'context-overflow': [400, 'INVALID_ARGUMENT'],
  refused: [400, 'INVALID_ARGUMENT'],
};
/** The forms that a reply with nothing in it takes. */
const EMPTY_CONTENTS = [{ role: 'model', parts: [{ text: '' }] }, { role: 'model' }, undefined, {}];

function choiceOf(body: Loose): ToolChoice {
  const config = field(field(body, 'toolConfig'), 'functionCallingConfig');
  const mode = stringOf(config?.mode).toUpperCase();
  const names = arrayOf(field(config, 'allowedFunctionNames')).map(stringOf);
  return {
    mode: mode === 'ANY' ? 'required' : mode === 'NONE' ? 'none' : 'auto',
    names: names.length > 0 ? names : undefined,
  };
}

function formatOf(body: Loose): unknown {
  const config = field(body, 'generationConfig');
  const newer = repeated(field(config, 'responseFormat')).find((format) => format.text)?.text;
  const schema = field(config, 'responseJsonSchema') ?? field(config, 'responseSchema') ?? newer?.schema;
  return (
    schema ?? (/json/i.test(stringOf(field(config, 'responseMimeType') ?? field(newer, 'mimeType'))) ? {} : undefined)
  );
}

/** Ids and signatures came with Gemini 3. */
function isModern({ model }: ModelRequest): boolean {
  const version = geminiVersion(model);
  return version === 0 || version >= 3;
}

function thoughtParts(reply: ModelReply, { body }: ModelRequest): Loose[] {
  if (!reply.styles.includes('thinking')) return [];
  return field(field(field(body, 'generationConfig'), 'thinkingConfig'), 'includeThoughts')
    ? [{ text: THOUGHT, thought: true }]
    : [];
}

function callParts(reply: ModelReply, request: ModelRequest): Loose[] {
  return reply.calls.map((call, index) => ({
    functionCall: {
      id: call.id || undefined,
      name: call.name,
      args: call.argsText === '' ? undefined : argsObject(call),
    },
    thoughtSignature: index === 0 && isModern(request) ? signatureFor(reply.id) : undefined,
  }));
}

function chunk(reply: ModelReply, request: ModelRequest, parts: Loose[], last: boolean): Loose {
  const usageMetadata = {
    promptTokenCount: reply.usage.input,
    candidatesTokenCount: reply.usage.output,
    totalTokenCount: totalTokens(reply),
  };
  const body: Loose = { usageMetadata, modelVersion: request.model, responseId: reply.id };
  if (reply.finish === 'blocked' && !reply.text) {
    body.promptFeedback = { blockReason: 'PROHIBITED_CONTENT' };
    return body;
  }
  const form = reply.finish === 'stop' ? reply.variant : reply.variant + 1;
  const candidate: Loose = {
    content: parts.length > 0 ? { role: 'model', parts } : EMPTY_CONTENTS[form % EMPTY_CONTENTS.length],
    index: 0,
  };
  if (last) {
    candidate.finishReason = FINISH_REASONS[reply.finish] ?? 'STOP';
    if (reply.finish === 'continuation') candidate.continuationToken = btoa(`more${reply.id}`);
    if (reply.finish === 'malformed-call') candidate.finishMessage = 'Malformed function call: print(default_api.';
  }
  body.candidates = [candidate];
  return body;
}

function failure(kind: ProviderError, { message, retryAfterMs }: FailureDetail): HttpReply {
  const [code, status] = FAILURES[kind];
  const details: Loose[] = [];
  const detail = (type: string, fields: Loose): number =>
    details.push({ '@type': `type.googleapis.com/google.rpc.${type}`, ...fields });
  if (kind === 'auth') detail('ErrorInfo', { reason: 'API_KEY_INVALID', domain: 'googleapis.com' });
  if (code === 429)
    detail('QuotaFailure', {
      violations: [{ quotaId: `GenerateRequestsPer${kind === 'quota' ? 'Day' : 'Minute'}PerProjectPerModel` }],
    });
  if (retryAfterMs !== undefined) detail('RetryInfo', { retryDelay: `${Math.ceil(retryAfterMs / 1000)}s` });
  return {
    status: code,
    body: {
      error: {
        code,
        message: wordedBy('gemini', kind, message),
        status,
        details: details.length > 0 ? details : undefined,
      },
    },
  };
}

const data = (payload: unknown): string => `data: ${JSON.stringify(payload)}\r\n\r\n`;
/** Where the client does not ask for events, the stream is one JSON array. */
const wantsEvents = ({ address }: ModelRequest): boolean => /[?&]alt=sse\b/.test(address.query ?? '');

/** `frame` writes one chunk. */
function eventsOf(reply: ModelReply, request: ModelRequest, frame: (payload: Loose) => string): StreamEvent[] {
  if (!reply.text && reply.calls.length === 0)
    return [{ wire: frame(chunk(reply, request, [], true)), finishes: true }];
  const write = (parts: Loose[], last = false): string => frame(chunk(reply, request, parts, last));
  const events: StreamEvent[] = thoughtParts(reply, request).map((part) => ({ wire: write([part]) }));
  if (reply.text) events.push(...textEvents(reply, (text) => write([{ text }])));
  const calls = callParts(reply, request);
  // Since Gemini 3, each of several calls may come in a chunk of its own.
  if (reply.styles.includes('paced') && isModern(request)) {
    for (const [index, call] of calls.splice(0, calls.length - 1).entries())
      events.push({ wire: write([call]), begun: index + 1, whole: index + 1 });
  }
  const delivered = { begun: reply.calls.length, whole: reply.calls.length };
  if (calls.length > 0 && !reply.styles.includes('empty-deltas'))
    return [...events, { wire: write(calls, true), ...delivered, finishes: true }];
  if (calls.length > 0) events.push({ wire: write(calls), ...delivered });
  return [...events, { wire: write([{ text: '' }], true), finishes: true }];
}

export function geminiWire(): Wire {
  let hasStreamed = false;
  return {
    name: 'Gemini generateContent',
    matches: ({ path }) => path.endsWith(':generateContent') || path.endsWith(':streamGenerateContent'),

    read(address, body) {
      const { path } = address;
      const model = path.slice(path.lastIndexOf('/') + 1, path.lastIndexOf(':'));
      const stream = path.endsWith(':streamGenerateContent');
      hasStreamed ||= stream;
      const { results, refusal } = readGeminiHistory(body, geminiVersion(model), hasStreamed);
      const strict = /^(?:ANY|VALIDATED)$/i.test(
        stringOf(field(field(body, 'toolConfig'), 'functionCallingConfig')?.mode),
      );
      const tools: ToolSpec[] = [];
      for (const tool of repeated(body.tools)) {
        for (const declared of repeated(field(tool, 'functionDeclarations')))
          tools.push({
            name: stringOf(declared.name),
            schema: declared.parameters ?? field(declared, 'parametersJsonSchema'),
            strict,
            keepsName: strict,
          });
      }
      const contents = arrayOf(body.contents);
      const opening = [field(body, 'systemInstruction'), contents[0]];
      return {
        model,
        stream,
        tools,
        choice: choiceOf(body),
        parallel: true,
        format: formatOf(body),
        results,
        historyLength: contents.length,
        opening,
        refusal,
        address,
        body,
      };
    },

    sends: () => FEATURES,
    callId: (serial, request) => (isModern(request) ? `fc${serial}` : ''),

    whole(reply, request) {
      const hasText = reply.text || (reply.text === '' && reply.calls.length > 0);
      const parts = [
        ...thoughtParts(reply, request),
        ...(hasText ? [{ text: reply.text }] : []),
        ...callParts(reply, request),
      ];
      return chunk(reply, request, parts, true);
    },

    events(reply, request) {
      if (wantsEvents(request)) return eventsOf(reply, request, data);
      return eventsOf(reply, request, (payload) => JSON.stringify(payload)).map((event, index, { length }) => ({
        ...event,
        wire: `${index === 0 ? '[' : ',\r\n'}${event.wire}${index === length - 1 ? ']' : ''}`,
      }));
    },

    framing: (request) => (wantsEvents(request) ? SERVER_SENT_CRLF : JSON_ARRAY),
    failure,

    errorEvent(variant) {
      const { body } = failure('overloaded', { message: OVERLOADED });
      return variant % 2 ? JSON.stringify(body) : data(body);
    },
  };
}

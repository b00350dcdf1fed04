import { objectsIn, stringOf, type Loose } from '../json.js';
import type { ProviderError } from '../scenario/faults/request-faults.js';
import type { Feature } from '../scenario/faults/spec.js';
import { chatRequest, readChatHistory } from './chat-history.js';
import { chatUsage, envelope } from './chat.js';
import { data, DONE, endsWithModel, malformed, retryAfterHeader, textEvents, type Pairing } from './common.js';
import { wordedBy } from './overflow.js';
import type { FailureDetail, HttpReply, ModelReply, Wire } from './wire.js';

const FEATURES: readonly Feature[] = ['overflow'];
const FAILURES: Readonly<Record<ProviderError, [status: number, type: string]>> = {
  'rate-limit': [429, 'rate_limited'],
  quota: [429, 'rate_limited'],
  'server-error': [500, 'internal_server_error'],
  overloaded: [503, 'service_unavailable'],
  auth: [401, 'authentication_error'],
  'context-overflow': [400, 'invalid_request_error'],
  refused: [400, 'invalid_request_error'],
};

/** The rules of Mistral's published validator. */
function readHistory(given: unknown): Pairing {
  const pairing = readChatHistory(given);
  const messages = objectsIn(given);
  for (const [index, { role, content, tool_calls }] of messages.entries()) {
    const previous = messages[index - 1]?.role;
    if (
      (previous === 'tool' && role !== 'tool' && role !== 'assistant') ||
      (previous === 'assistant' && role === 'system')
    )
      pairing.refuse({
        rule: 'misplaced-message',
        message: `a message of role ${stringOf(role)} follows one of role ${previous}`,
      });
    if (role === 'assistant' && !content?.length && !tool_calls?.length)
      pairing.refuse(malformed('an assistant message is empty'));
  }
  if (pairing.results.some(({ id }) => !/^[a-z\d]{9}$/i.test(id)))
    pairing.refuse({ rule: 'foreign-id', message: 'a call id is not exactly nine letters or digits' });
  const last = messages.at(-1);
  if (last?.role === 'assistant' && !last.prefix)
    pairing.refuse(endsWithModel('the history ends with an assistant message that is no prefix'));
  return pairing;
}

const callsOf = ({ calls }: ModelReply): Loose[] | undefined =>
  calls.length > 0
    ? calls.map(({ id, name, argsText }, index) => ({ id, function: { name, arguments: argsText }, index }))
    : undefined;

const finishReason = ({ finish, calls }: ModelReply): string =>
  finish === 'max-tokens' ? 'length' : calls.length > 0 ? 'tool_calls' : 'stop';

function failure(kind: ProviderError, { message, retryAfterMs }: FailureDetail): HttpReply {
  const [status, type] = FAILURES[kind];
  const body = { object: 'error', message: wordedBy('mistral', kind, message), type, param: null, code: null };
  return { status, headers: retryAfterHeader(retryAfterMs), body };
}

/** Chat Completions as Mistral speaks it. It has the same path, so its host tells it apart. */
export function mistralWire(): Wire {
  return {
    name: 'Mistral Chat Completions',
    matches: ({ host = '', path }) => host.endsWith('.mistral.ai') && path.endsWith('/chat/completions'),

    read(address, body) {
      const request = chatRequest(address, body, readHistory(body.messages));
      return body.tool_choice === 'any' ? { ...request, choice: { mode: 'required' } } : request;
    },

    sends: () => FEATURES,
    callId: (serial) => `m${serial}`,

    whole(reply, request) {
      const message = { role: 'assistant', content: reply.text ?? '', tool_calls: callsOf(reply) ?? null };
      const choices = [{ index: 0, message, finish_reason: finishReason(reply) }];
      return { ...envelope('chat.completion', reply, request), choices, usage: chatUsage(reply) };
    },

    events(reply, request) {
      const head = envelope('chat.completion.chunk', reply, request);
      const chunk = (delta: Loose, finish_reason: string | null = null, usage?: Loose): string =>
        data({ ...head, choices: [{ index: 0, delta, finish_reason }], usage });
      const { length } = reply.calls;
      return [
        { wire: chunk({ role: 'assistant', content: '' }) },
        ...(reply.text ? textEvents(reply, (content) => chunk({ content })) : []),
        // Calls come whole, with the finish reason.
        {
          wire: chunk({ content: '', tool_calls: callsOf(reply) }, finishReason(reply), chatUsage(reply)),
          begun: length,
          whole: length,
          finishes: true,
        },
        DONE,
      ];
    },

    failure,
    errorEvent: (_variant, reply, request) =>
      data({
        ...envelope('chat.completion.chunk', reply, request),
        choices: [{ index: 0, delta: { content: '' }, finish_reason: 'error' }],
      }),
  };
}

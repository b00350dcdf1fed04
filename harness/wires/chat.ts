import { OVERLOADED } from '../scenario/faults/request-faults.js';
import type { Feature } from '../scenario/faults/spec.js';
import { objectsIn, type Loose } from '../json.js';
import { chatRequest, readChatHistory } from './chat-history.js';
import { chatEvents } from './chat-stream.js';
import { argsObject, CREATED, data, freeText, malformed, totalTokens, type Pairing } from './common.js';
import { OPENAI_FEATURES, openAiFailure } from './openai-shared.js';
import type { ModelReply, ModelRequest, Wire } from './wire.js';

const MAX_ID_LENGTH = 40;
const FEATURES: readonly Feature[] = [...OPENAI_FEATURES, 'gateway'];
const UNFORCED_FEATURES: readonly Feature[] = [...FEATURES, 'finish-for-calls'];

function readHistory(messages: unknown): Pairing {
  const pairing = readChatHistory(messages);
  for (const { tool_calls } of objectsIn(messages)) {
    if (Array.isArray(tool_calls) && tool_calls.length === 0) pairing.refuse(malformed('tool_calls is an empty array'));
    for (const call of objectsIn(tool_calls)) {
      if (call.function && typeof call.function.arguments !== 'string')
        pairing.refuse({ ...malformed('the arguments of a call are not a string'), firstPartyOnly: true });
      if (!call.type) pairing.refuse({ ...malformed('a call has no type'), firstPartyOnly: true });
    }
  }
  if (pairing.results.some(({ id }) => id.length > MAX_ID_LENGTH))
    pairing.refuse({
      rule: 'long-id',
      message: `a call id is longer than ${MAX_ID_LENGTH} characters`,
      firstPartyOnly: true,
    });
  return pairing;
}

function finishReason(reply: ModelReply, { choice }: ModelRequest): string {
  if (reply.finish === 'max-tokens') return 'length';
  if (reply.finish === 'blocked') return 'content_filter';
  const forcedByName = choice.mode === 'required' && choice.names?.length === 1;
  return (reply.calls.length > 0 || reply.claimsCalls) && !forcedByName && reply.quirk !== 'stop-on-calls'
    ? 'tool_calls'
    : 'stop';
}

export function chatUsage(reply: ModelReply): Loose {
  return { prompt_tokens: reply.usage.input, completion_tokens: reply.usage.output, total_tokens: totalTokens(reply) };
}

function usageOf(reply: ModelReply): Loose | undefined {
  if (reply.quirk === 'no-usage') return undefined;
  const usage = chatUsage(reply);
  usage.prompt_tokens_details = { cached_tokens: 0 };
  usage.completion_tokens_details = { reasoning_tokens: 0 };
  return usage;
}

function callsOf({ calls, quirk }: ModelReply, { tools }: ModelRequest): Loose[] {
  return calls.map((call) => {
    const { id, name } = call;
    const args = quirk === 'object-arguments' ? argsObject(call) : call.argsText;
    return tools.some((tool) => tool.form && tool.name === name)
      ? { id, type: 'custom', custom: { name, input: freeText(call) } }
      : { id, type: 'function', function: { name, arguments: args } };
  });
}

export function envelope(object: string, reply: ModelReply, request: ModelRequest): Loose {
  return { id: `chatcmpl-${reply.id}`, object, created: CREATED, model: request.model };
}

export function chatWire(): Wire {
  return {
    name: 'OpenAI Chat Completions',
    matches: ({ path }) => path.endsWith('/chat/completions'),
    read: (address, body) => chatRequest(address, body, readHistory(body.messages)),
    sends: ({ choice, tools }) => (choice.mode === 'auto' && tools.length > 0 ? UNFORCED_FEATURES : FEATURES),
    callId: (serial) => `call_${serial}`,

    whole(reply, request) {
      const refused = reply.finish === 'refusal';
      const message: Loose = {
        role: 'assistant',
        content: refused ? null : (reply.text ?? null),
        refusal: refused ? reply.text : null,
      };
      if (reply.calls.length > 0 || reply.quirk === 'empty-call-list') message.tool_calls = callsOf(reply, request);
      else if (reply.quirk === 'null-fields') message.tool_calls = null;
      const body = envelope('chat.completion', reply, request);
      body.choices = [{ index: 0, message, logprobs: null, finish_reason: finishReason(reply, request) }];
      body.usage = usageOf(reply);
      return body;
    },

    events: (reply, request) =>
      chatEvents({
        reply,
        head: envelope('chat.completion.chunk', reply, request),
        calls: callsOf(reply, request),
        finishReason: finishReason(reply, request),
        usage: request.body.stream_options?.include_usage ? usageOf(reply) : undefined,
      }),

    failure: (kind, detail) => openAiFailure('chat', kind, detail),
    errorEvent: () => data(openAiFailure('chat', 'overloaded', { message: OVERLOADED }).body),
  };
}

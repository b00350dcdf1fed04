import { OVERLOADED } from '../scenario/faults/request-faults.js';
import type { Feature } from '../scenario/faults/spec.js';
import { objectsIn, type Loose } from '../json.js';
import { chatRequest, readChatHistory } from './chat-history.js';
import {
  argumentEvents,
  CREATED,
  data,
  DONE,
  freeText,
  KEEP_ALIVE,
  malformed,
  textEvents,
  totalTokens,
  type Pairing,
} from './common.js';
import { OPENAI_FEATURES, openAiFailure } from './openai-shared.js';
import type { ModelReply, ModelRequest, ReplyCall, StreamEvent, Wire } from './wire.js';

const MAX_ID_LENGTH = 40;
const FEATURES: readonly Feature[] = [...OPENAI_FEATURES, 'gateway'];
const FILTER_CHUNK = data({
  id: '',
  object: '',
  created: 0,
  model: '',
  choices: [{ index: 0, finish_reason: null, content_filter_results: {} }],
});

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
  return reply.calls.length > 0 && !forcedByName && reply.quirk !== 'stop-on-calls' ? 'tool_calls' : 'stop';
}

export function chatUsage(reply: ModelReply): Loose {
  return { prompt_tokens: reply.usage.input, completion_tokens: reply.usage.output, total_tokens: totalTokens(reply) };
}

function usageOf(reply: ModelReply): Loose {
  const usage = chatUsage(reply);
  usage.prompt_tokens_details = { cached_tokens: 0 };
  usage.completion_tokens_details = { reasoning_tokens: 0 };
  return usage;
}

function callOf(call: ReplyCall, { tools }: ModelRequest): Loose {
  const { id, name, argsText } = call;
  return tools.some((tool) => tool.form && tool.name === name)
    ? { id, type: 'custom', custom: { name, input: freeText(call) } }
    : { id, type: 'function', function: { name, arguments: argsText } };
}

export function envelope(object: string, reply: ModelReply, request: ModelRequest): Loose {
  return { id: `chatcmpl-${reply.id}`, object, created: CREATED, model: request.model };
}

function callEvents(
  reply: ModelReply,
  position: number,
  request: ModelRequest,
  write: (call: Loose) => string,
): StreamEvent[] {
  const call = reply.calls[position] as ReplyCall;
  const { id, name, argsText } = call;
  const written = callOf(call, request);
  if (written.custom)
    return [{ wire: write({ index: position, ...written }), begun: position + 1, whole: position + 1 }];
  const { quirk } = reply;
  const numbered = quirk === 'index-always-zero' ? 0 : quirk === 'index-from-one' ? position + 1 : position;
  const index = quirk === 'no-index' ? undefined : numbered;
  const opening = (text: string): string =>
    write({ index, id, type: quirk === 'untyped-calls' ? undefined : 'function', function: { name, arguments: text } });
  if (quirk === 'whole-calls' || quirk === 'index-always-zero')
    return [{ wire: opening(argsText), begun: position + 1, whole: position + 1 }];
  return [
    { wire: opening(''), begun: position + 1 },
    ...argumentEvents(reply, position, (piece) => write({ index, function: { arguments: piece } })),
  ];
}

export function chatWire(): Wire {
  return {
    name: 'OpenAI Chat Completions',
    matches: ({ path }) => path.endsWith('/chat/completions'),
    read: (address, body) => chatRequest(address, body, readHistory(body.messages)),
    sends: () => FEATURES,
    callId: (serial) => `call_${serial}`,

    whole(reply, request) {
      const refused = reply.finish === 'refusal';
      const message: Loose = {
        role: 'assistant',
        content: refused ? null : (reply.text ?? null),
        refusal: refused ? reply.text : null,
      };
      if (reply.calls.length > 0) message.tool_calls = reply.calls.map((call) => callOf(call, request));
      const body = envelope('chat.completion', reply, request);
      body.choices = [{ index: 0, message, logprobs: null, finish_reason: finishReason(reply, request) }];
      body.usage = usageOf(reply);
      return body;
    },

    events(reply, request) {
      const head = envelope('chat.completion.chunk', reply, request);
      const chunk = (delta: Loose, finish_reason: string | null = null): string =>
        data({ ...head, choices: [{ index: 0, delta, finish_reason }] });
      const field = reply.finish === 'refusal' ? 'refusal' : 'content';
      const events: StreamEvent[] = [
        { wire: chunk({ role: 'assistant', content: field === 'content' && reply.text !== undefined ? '' : null }) },
      ];
      if (reply.styles.includes('keep-alive')) events.push(KEEP_ALIVE);
      if (reply.text !== undefined) events.push(...textEvents(reply, (piece) => chunk({ [field]: piece })));
      for (const position of reply.calls.keys())
        events.push(...callEvents(reply, position, request, (call) => chunk({ tool_calls: [call] })));
      if (reply.quirk === 'filter-chunk') events.push({ wire: FILTER_CHUNK });
      if (reply.quirk === 'event-without-data') events.push({ wire: 'event: ping\n\n' });
      events.push({ wire: chunk({}, finishReason(reply, request)), finishes: true });
      if (request.body.stream_options?.include_usage)
        events.push({ wire: data({ ...head, choices: [], usage: usageOf(reply) }) });
      return [...events, DONE];
    },

    failure: (kind, detail) => openAiFailure('chat', kind, detail),
    errorEvent: () => data(openAiFailure('chat', 'overloaded', { message: OVERLOADED }).body),
  };
}

import { OVERLOADED } from '../scenario/faults/request-faults.js';
import type { Feature } from '../scenario/faults/spec.js';
import { arrayOf, objectOf, objectsIn, stringOf, type Loose } from '../json.js';
import {
  argumentEvents,
  contentText,
  CREATED,
  data,
  DONE,
  KEEP_ALIVE,
  malformed,
  Pairing,
  textEvents,
} from './common.js';
import { OPENAI_FEATURES, openAiChoice, openAiFailure, openAiFormat } from './openai-shared.js';
import type { ModelReply, ModelRequest, ReplyCall, StreamEvent, ToolSpec, Wire } from './wire.js';

const MAX_ID_LENGTH = 40;
const USAGE = { prompt_tokens: 120, completion_tokens: 24, total_tokens: 144 };
const FEATURES: readonly Feature[] = [...OPENAI_FEATURES, 'gateway'];
const FILTER_CHUNK = data({
  id: '',
  object: '',
  created: 0,
  model: '',
  choices: [{ index: 0, finish_reason: null, content_filter_results: {} }],
});

function readHistory(messages: unknown): Pairing {
  const pairing = new Pairing();
  if (arrayOf(messages).length === 0) pairing.refuse(malformed('messages is empty'));
  for (const entry of arrayOf(messages)) {
    const { role, content, tool_calls, tool_call_id, refusal, function_call, audio } = objectOf(entry);
    if (role === 'tool') pairing.result(tool_call_id, contentText(content));
    else pairing.close();
    if (typeof role !== 'string') pairing.refuse(malformed('a message has no role'));
    if (Array.isArray(tool_calls) && tool_calls.length === 0) pairing.refuse(malformed('tool_calls is an empty array'));
    if (content === null || content === undefined) {
      if (!(tool_calls || refusal || function_call || audio))
        pairing.refuse(malformed(`a message of role ${stringOf(role)} has no content`));
    } else if (typeof content !== 'string' && !Array.isArray(content)) {
      pairing.refuse(
        malformed(`the content of a message of role ${stringOf(role)} is neither a string nor a list of parts`),
      );
    }
    for (const call of objectsIn(tool_calls)) {
      pairing.call(call.id, call.function?.name, call.function?.arguments);
    }
  }
  pairing.close();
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

function envelope(object: string, reply: ModelReply, request: ModelRequest): Loose {
  return { id: `chatcmpl-${reply.id}`, object, created: CREATED, model: request.model };
}

function callEvents(reply: ModelReply, position: number, write: (call: Loose) => string): StreamEvent[] {
  const { id, name, argsText } = reply.calls[position] as ReplyCall;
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
    matches: (path) => path.endsWith('/chat/completions'),

    read(path, body) {
      const { results, refusal } = readHistory(body.messages);
      const messages = arrayOf(body.messages);
      const tools: ToolSpec[] = [];
      for (const { function: declared } of objectsIn(body.tools)) {
        if (declared)
          tools.push({ name: stringOf(declared.name), schema: declared.parameters, strict: declared.strict === true });
      }
      return {
        // Azure names the deployment in the path, and ignores the body's model.
        model: /\/deployments\/([^/]+)/.exec(path)?.[1] ?? stringOf(body.model),
        stream: body.stream === true,
        tools,
        choice: openAiChoice(body.tool_choice),
        parallel: body.parallel_tool_calls !== false,
        format: openAiFormat(body.response_format),
        results,
        historyLength: messages.length,
        opening: messages.slice(0, messages.findIndex((message) => objectOf(message).role === 'user') + 1),
        refusal,
        body,
      };
    },

    sends: () => FEATURES,
    callId: (serial) => `call_${serial}`,

    whole(reply, request) {
      const refused = reply.finish === 'refusal';
      const message: Loose = {
        role: 'assistant',
        content: refused ? null : (reply.text ?? null),
        refusal: refused ? reply.text : null,
      };
      if (reply.calls.length > 0) {
        message.tool_calls = reply.calls.map(({ id, name, argsText }) => ({
          id,
          type: 'function',
          function: { name, arguments: argsText },
        }));
      }
      const body = envelope('chat.completion', reply, request);
      body.choices = [{ index: 0, message, logprobs: null, finish_reason: finishReason(reply, request) }];
      body.usage = USAGE;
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
        events.push(...callEvents(reply, position, (call) => chunk({ tool_calls: [call] })));
      if (reply.quirk === 'filter-chunk') events.push({ wire: FILTER_CHUNK });
      if (reply.quirk === 'event-without-data') events.push({ wire: 'event: ping\n\n' });
      events.push({ wire: chunk({}, finishReason(reply, request)), finishes: true });
      if (request.body.stream_options?.include_usage)
        events.push({ wire: data({ ...head, choices: [], usage: USAGE }) });
      return [...events, DONE];
    },

    failure: openAiFailure,
    errorEvent: () => data(openAiFailure('overloaded', { message: OVERLOADED }).body),
  };
}

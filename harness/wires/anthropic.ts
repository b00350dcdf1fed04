import { OVERLOADED, type ProviderError } from '../scenario/faults/request-faults.js';
import type { Feature } from '../scenario/faults/spec.js';
import { arrayOf, objectOf, objectsIn, stringOf, type Loose } from '../json.js';
import { Recent } from '../recent.js';
import { heldThread, readAnthropicHistory, unfinishedTool, type Threads } from './anthropic-history.js';
import { anthropicTools, caller, serverTool, serverToolResult, serverToolUse } from './anthropic-tools.js';
import { thinkingIn } from './claude-models.js';
import {
  argsObject,
  argumentEvents,
  HELD_REPLIES,
  named,
  openCalls,
  retryAfterHeader,
  textEvents,
  totalTokens,
} from './common.js';
import { wordedBy } from './overflow.js';
import type { FailureDetail, HttpReply, ModelReply, ModelRequest, StreamEvent, ToolChoice, Wire } from './wire.js';

const FAILURES: Readonly<Record<ProviderError, [status: number, type: string]>> = {
  'rate-limit': [429, 'rate_limit_error'],
  quota: [429, 'rate_limit_error'],
  'server-error': [500, 'api_error'],
  overloaded: [529, 'overloaded_error'],
  auth: [401, 'authentication_error'],
  'context-overflow': [400, 'invalid_request_error'],
  refused: [400, 'invalid_request_error'],
};
const STOP_REASONS: Readonly<Record<string, string>> = {
  'max-tokens': 'max_tokens',
  refusal: 'refusal',
  pause: 'pause_turn',
};
const VERTEX_PATH = /\/models\/([^/]+):(?:rawPredict|streamRawPredict)$/;

function choiceOf({ type, name }: Loose): ToolChoice {
  if (type === 'tool') return { mode: 'required', names: [stringOf(name)] };
  return { mode: type === 'any' ? 'required' : type === 'none' ? 'none' : 'auto' };
}

function contentOf(reply: ModelReply, request: ModelRequest): Loose[] {
  const { body } = request;
  const content: Loose[] = [];
  const resumed = unfinishedTool(body.messages);
  if (resumed) content.push(serverToolResult(resumed, 'unavailable'));
  const thinking = thinkingIn(reply, request, body.thinking);
  if (thinking) content.push({ type: 'thinking', thinking: thinking.text, signature: thinking.signature });
  const { quirk } = reply;
  if (quirk === 'hosted-tool' || quirk === 'hosted-tool-error') {
    const use = serverToolUse(reply, body);
    content.push(use, serverToolResult(use, quirk === 'hosted-tool' ? undefined : 'invalid_tool_input'));
  }
  if (reply.text) content.push({ type: 'text', text: reply.text, citations: null });
  for (const call of reply.calls)
    content.push({ type: 'tool_use', id: call.id, name: call.name, input: argsObject(call), caller });
  if (reply.finish === 'pause' || quirk === 'hosted-tool-deferred') content.push(serverToolUse(reply, body));
  return content;
}

function countsOf({ usage }: ModelReply): Loose {
  return {
    input_tokens: usage.input,
    cache_creation_input_tokens: 0,
    cache_read_input_tokens: 0,
    output_tokens: usage.output,
    output_tokens_details: null,
    server_tool_use: null,
  };
}

function messageOf(reply: ModelReply, request: ModelRequest): Loose {
  return {
    id: `msg_${reply.id}`,
    type: 'message',
    role: 'assistant',
    model: request.model,
    content: contentOf(reply, request),
    stop_reason: STOP_REASONS[reply.finish] ?? (reply.calls.length > 0 ? 'tool_use' : 'end_turn'),
    stop_details: reply.finish === 'refusal' ? { type: 'refusal', category: null, explanation: null } : null,
    stop_sequence: null,
    container: null,
    diagnostics: null,
    usage: Object.assign(countsOf(reply), {
      cache_creation: null,
      inference_geo: null,
      service_tier: 'standard',
      speed: null,
    }),
  };
}

function failure(kind: ProviderError, { message, retryAfterMs }: FailureDetail): HttpReply {
  const [status, type] = FAILURES[kind];
  const details = kind === 'quota' ? { error_code: 'enforced_spend_limit_reached' } : undefined;
  return {
    status,
    headers: retryAfterHeader(retryAfterMs),
    body: {
      type: 'error',
      error: { type, message: wordedBy('anthropic', kind, message), details },
      request_id: 'req_0',
    },
  };
}

/** `write` frames one event. Bedrock serves this API too, in its own frames. */
export function anthropicWire(write = (payload: Loose): string => named(payload.type, payload)): Wire {
  const threads: Threads = new Recent(HELD_REPLIES);
  const event = (type: string, fields?: Loose): string => write({ type, ...fields });
  return {
    name: 'Anthropic Messages',
    // Many APIs end in /messages; only this one requires max_tokens.
    matches: ({ path }, body) =>
      (path.endsWith('/messages') || VERTEX_PATH.test(path)) && (!body || 'max_tokens' in body),

    read(address, sent) {
      // A thread keeps its tools, so a request that continues one need not repeat them.
      const body = sent.thread && !sent.tools ? { ...sent, tools: heldThread(sent, threads)?.tools } : sent;
      const { results, refusal } = readAnthropicHistory(body, threads);
      const choice = objectOf(body.tool_choice);
      return {
        model: stringOf(body.model ?? VERTEX_PATH.exec(address.path)?.[1]),
        stream: body.stream === true,
        tools: anthropicTools(body.tools),
        choice: choiceOf(choice),
        parallel: choice.disable_parallel_tool_use !== true,
        format: (body.output_config?.format ?? body.output_format)?.schema,
        results,
        historyLength: arrayOf(body.messages).length,
        opening: [body.system, arrayOf(body.messages)[0]],
        refusal,
        heldTokens: heldThread(sent, threads)?.tokens,
        address,
        body,
      };
    },

    sends({ body, stream }) {
      const features: Feature[] = ['refusal', 'cut-arguments', 'overflow'];
      if (stream) features.push('null-arguments');
      if (serverTool(body)) features.push('pause', 'hosted-tool');
      if (stream && objectsIn(body.tools).some((tool) => tool.eager_input_streaming)) features.push('broken-json');
      return features;
    },

    callId: (serial) => `toolu_${serial}`,
    whole: messageOf,

    events(reply, request) {
      const { content, stop_reason, stop_details, ...message } = messageOf(reply, request);
      const events: StreamEvent[] = [
        {
          wire: event('message_start', { message: { ...message, content: [], stop_reason: null, stop_details: null } }),
        },
      ];
      let callCount = 0;
      for (const [index, block] of (content as Loose[]).entries()) {
        const start = (fields: Loose): string =>
          event('content_block_start', { index, content_block: { ...block, ...fields } });
        const delta = (type: string, fields: Loose): string =>
          event('content_block_delta', { index, delta: { type, ...fields } });
        if (block.type === 'thinking') {
          events.push(
            { wire: start({ thinking: '', signature: '' }) },
            { wire: delta('thinking_delta', { thinking: block.thinking }) },
            { wire: delta('signature_delta', { signature: block.signature }) },
          );
        } else if (block.type === 'text') {
          events.push({ wire: start({ text: '' }) }, ...textEvents(reply, (text) => delta('text_delta', { text })));
        } else if (block.type === 'tool_use') {
          // A call without arguments may bring no JSON at all.
          const isBare = reply.styles.includes('empty-deltas') && reply.calls[callCount]?.argsText === '{}';
          events.push(
            { wire: start({ input: {} }), begun: callCount + 1 },
            ...argumentEvents(reply, callCount++, (piece) =>
              delta('input_json_delta', { partial_json: isBare ? '' : piece }),
            ),
          );
        } else if (block.type === 'server_tool_use') {
          events.push(
            { wire: start({ input: {} }) },
            { wire: delta('input_json_delta', { partial_json: JSON.stringify(block.input) }) },
          );
        } else events.push({ wire: start({}) });
        if (reply.styles.includes('keep-alive')) events.push({ wire: event('ping') });
        events.push({ wire: event('content_block_stop', { index }) });
      }
      events.push({
        wire: event('message_delta', {
          delta: { stop_reason, stop_details, stop_sequence: null, container: null },
          usage: countsOf(reply),
        }),
        finishes: true,
      });
      return [...events, { wire: event('message_stop') }];
    },

    failure,
    errorEvent: () => named('error', failure('overloaded', { message: OVERLOADED }).body),

    remember(reply, { body }) {
      if (body.thread)
        threads.set(`msg_${reply.id}`, { open: openCalls(reply), tools: body.tools, tokens: totalTokens(reply) });
    },
  };
}

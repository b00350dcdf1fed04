import type { Loose } from '../json.js';
import { OVERLOADED } from '../scenario/faults/request-faults.js';
import type { Feature } from '../scenario/faults/spec.js';
import { chatRequest, chatTools, readChatHistory } from './chat-history.js';
import { argumentEvents, DONE, named, retryAfterHeader, textEvents, THOUGHT, USUAL_STATUSES } from './common.js';
import { wordedBy } from './overflow.js';
import type { ModelReply, ModelRequest, ReplyCall, StreamEvent, ToolChoice, Wire } from './wire.js';

const FEATURES: readonly Feature[] = ['overflow'];
const MODES: Readonly<Record<string, ToolChoice['mode']>> = { REQUIRED: 'required', NONE: 'none' };

const event = (type: string, fields: Loose): string => named(type, { type, ...fields });
const inMessage = (type: string, index: number | undefined, message: Loose): string =>
  event(type, { index, delta: { message } });
const callOf = ({ id, name }: ReplyCall, text: string): Loose => ({
  id,
  type: 'function',
  function: { name, arguments: text },
});

function endOf({ finish, calls, usage }: ModelReply): Loose {
  const tokens = { input_tokens: usage.input, output_tokens: usage.output };
  return {
    finish_reason: finish === 'max-tokens' ? 'MAX_TOKENS' : calls.length > 0 ? 'TOOL_CALL' : 'COMPLETE',
    usage: { billed_units: tokens, tokens },
  };
}

/** Text beside calls is no content: it is the tool plan. */
function contentOf({ text, calls, styles }: ModelReply, { body, model }: ModelRequest): Loose[] {
  const thinks =
    styles.includes('thinking') && (body.thinking ? body.thinking.type === 'enabled' : model.includes('reasoning'));
  return [
    ...(thinks ? [{ type: 'thinking', thinking: THOUGHT }] : []),
    ...(text !== undefined && calls.length === 0 ? [{ type: 'text', text }] : []),
  ];
}

export function cohereWire(): Wire {
  return {
    name: 'Cohere Chat',
    matches: ({ path }, body) => path.endsWith('/v2/chat') && (!body || ('model' in body && 'messages' in body)),

    read(address, body) {
      const { type, json_schema = {} } = body.response_format ?? {};
      return {
        ...chatRequest(address, body, readChatHistory(body.messages)),
        tools: chatTools(body.tools, body.strict_tools === true).map((tool) => ({
          ...tool,
          keepsName: body.strict_tools === true,
        })),
        choice: {
          mode:
            (typeof body.tool_choice === 'string' &&
              Object.hasOwn(MODES, body.tool_choice) &&
              MODES[body.tool_choice]) ||
            'auto',
        },
        format: type === 'json_object' ? json_schema : undefined,
      };
    },

    sends: () => FEATURES,
    callId: (serial) => `call_${serial}`,

    whole(reply, request) {
      const { id, text, calls } = reply;
      const content = contentOf(reply, request);
      const withCalls = calls.length > 0 && {
        tool_plan: text || undefined,
        tool_calls: calls.map((call) => callOf(call, call.argsText)),
      };
      return {
        id,
        message: { role: 'assistant', content: content.length > 0 ? content : undefined, ...withCalls },
        ...endOf(reply),
      };
    },

    events(reply, request) {
      const events: StreamEvent[] = [
        { wire: event('message-start', { id: reply.id, delta: { message: { role: 'assistant' } } }) },
      ];
      for (const [index, { type }] of contentOf(reply, request).entries()) {
        const delta = (piece: string): string => inMessage('content-delta', index, { content: { [type]: piece } });
        events.push(
          { wire: inMessage('content-start', index, { content: { type, [type]: '' } }) },
          ...(type === 'text' ? textEvents(reply, delta) : [{ wire: delta(THOUGHT) }]),
          { wire: event('content-end', { index }) },
        );
      }
      if (reply.text && reply.calls.length > 0)
        events.push(...textEvents(reply, (tool_plan) => inMessage('tool-plan-delta', undefined, { tool_plan })));
      for (const [index, call] of reply.calls.entries()) {
        events.push(
          { wire: inMessage('tool-call-start', index, { tool_calls: callOf(call, '') }), begun: index + 1 },
          ...argumentEvents(reply, index, (piece) =>
            inMessage('tool-call-delta', index, { tool_calls: { function: { arguments: piece } } }),
          ),
          { wire: event('tool-call-end', { index }) },
        );
      }
      return [...events, { wire: event('message-end', { delta: endOf(reply) }), finishes: true }, DONE];
    },

    failure: (kind, { message, retryAfterMs }) => ({
      status: USUAL_STATUSES[kind],
      headers: retryAfterHeader(retryAfterMs),
      body: { id: 'error', message: wordedBy('cohere', kind, message) },
    }),

    errorEvent: (_variant, reply) =>
      event('message-end', { delta: { ...endOf(reply), finish_reason: 'ERROR', error: OVERLOADED } }),
  };
}

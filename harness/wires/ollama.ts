import { arrayOf, isObject, objectsIn, stringOf, type Loose } from '../json.js';
import { OVERLOADED } from '../scenario/faults/request-faults.js';
import type { Refusal, ResultEntry } from '../trace/trace.js';
import { chatTools } from './chat-history.js';
import {
  argsObject,
  CREATED,
  malformed,
  openingOf,
  retryAfterHeader,
  textEvents,
  THOUGHT,
  USUAL_STATUSES,
} from './common.js';
import { JSON_LINES } from './framing.js';
import type { ModelReply, ModelRequest, StreamEvent, Wire } from './wire.js';

const CREATED_AT = new Date(CREATED * 1000).toISOString();
const DURATIONS_NS = { total_duration: 1e9, load_duration: 1e7, prompt_eval_duration: 2e8, eval_duration: 7e8 };

/** The server checks no pairing. It refuses only what its own types cannot hold. */
function readHistory(messages: readonly Loose[]): { results: ResultEntry[]; refusal?: Refusal } {
  const results: ResultEntry[] = [];
  let refusal: Refusal | undefined;
  let waiting: Loose[] = [];
  for (const { role, content = '', tool_calls, tool_name } of messages) {
    if (typeof (content ?? '') !== 'string')
      refusal ??= malformed(`the content of a message of role ${stringOf(role)} is not a string`);
    if (role === 'tool') {
      const [call] = waiting.splice(
        Math.max(
          0,
          waiting.findIndex(({ name }) => name === tool_name),
        ),
        1,
      );
      results.push({ name: call?.name ?? tool_name, callArgs: call?.arguments, value: content ?? '' });
    } else if (role === 'assistant') waiting = objectsIn(tool_calls).map((call) => call.function ?? {});
    if (waiting.some((call) => !isObject(call.arguments ?? {})))
      refusal ??= malformed('the arguments of a call are not an object');
  }
  return { results, refusal };
}

const line = (payload: unknown): string => `${JSON.stringify(payload)}\n`;

function chunk({ model }: ModelRequest, message: Loose): Loose {
  return { model, created_at: CREATED_AT, message: { role: 'assistant', content: '', ...message }, done: false };
}

function endOf({ finish, usage }: ModelReply): Loose {
  const done_reason = finish === 'max-tokens' ? 'length' : 'stop';
  return { done: true, done_reason, ...DURATIONS_NS, prompt_eval_count: usage.input, eval_count: usage.output };
}

const callsOf = ({ calls }: ModelReply): Loose[] =>
  calls.map((call) => ({ function: { name: call.name, arguments: argsObject(call) } }));
const thinkingOf = ({ styles }: ModelReply, { body }: ModelRequest): string | undefined =>
  body.think && styles.includes('thinking') ? THOUGHT : undefined;

export function ollamaWire(): Wire {
  return {
    name: 'Ollama',
    // Applications have routes of this name too.
    matches: ({ path }, body) =>
      path.endsWith('/api/chat') && (!body || (typeof body.model === 'string' && 'messages' in body)),

    read(address, body) {
      const messages = arrayOf(body.messages);
      return {
        model: stringOf(body.model),
        stream: body.stream !== false,
        tools: chatTools(body.tools),
        choice: { mode: 'auto' },
        parallel: true,
        format: body.format === 'json' ? {} : body.format || undefined,
        historyLength: messages.length,
        opening: openingOf(messages),
        ...readHistory(objectsIn(messages)),
        address,
        body,
      };
    },

    // It cuts a history that is too long, and says nothing.
    sends: () => [],
    // Only newer servers give ids, and the SDK's type has none.
    callId: () => '',

    whole(reply, request) {
      const tool_calls = reply.calls.length > 0 ? callsOf(reply) : undefined;
      return {
        ...chunk(request, { content: reply.text ?? '', thinking: thinkingOf(reply, request), tool_calls }),
        ...endOf(reply),
      };
    },

    events(reply, request) {
      const write = (message: Loose): string => line(chunk(request, message));
      const thinking = thinkingOf(reply, request);
      const events: StreamEvent[] = thinking ? [{ wire: write({ thinking }) }] : [];
      if (reply.text) events.push(...textEvents(reply, (content) => write({ content })));
      for (const [index, call] of callsOf(reply).entries())
        events.push({ wire: write({ tool_calls: [call] }), begun: index + 1, whole: index + 1 });
      return [...events, { wire: line({ ...chunk(request, {}), ...endOf(reply) }), finishes: true }];
    },

    framing: () => JSON_LINES,
    failure: (kind, { message, retryAfterMs }) => ({
      status: USUAL_STATUSES[kind],
      headers: retryAfterHeader(retryAfterMs),
      body: { error: message },
    }),
    errorEvent: () => line({ error: OVERLOADED }),
  };
}

import { OVERLOADED } from '../scenario/faults/request-faults.js';
import { objectsIn, stringOf, type Loose } from '../json.js';
import { allowsStrict, argumentEvents, CREATED, KEEP_ALIVE, named, textEvents } from './common.js';
import { OPENAI_FEATURES, openAiChoice, openAiFailure, openAiFormat } from './openai-shared.js';
import { holdResponse, readResponsesHistory, Store } from './responses-history.js';
import type { ModelReply, ModelRequest, StreamEvent, ToolSpec, Wire } from './wire.js';

const REASONING_MODELS = /(?:^|\/)(?:o\d|gpt-[5-9])/;
const INCOMPLETE_REASONS: Readonly<Record<string, string>> = {
  'max-tokens': 'max_output_tokens',
  blocked: 'content_filter',
};
const USAGE = {
  input_tokens: 120,
  input_tokens_details: { cached_tokens: 0 },
  output_tokens: 24,
  output_tokens_details: { reasoning_tokens: 0 },
  total_tokens: 144,
};

function toolsIn(declared: unknown, namespace?: string): ToolSpec[] {
  return objectsIn(declared).flatMap(({ type, name, parameters, strict, tools }) => {
    if (type === 'namespace' && namespace === undefined) return toolsIn(tools, stringOf(name));
    if (type !== 'function') return [];
    // Unless told otherwise, Responses goes strict whenever the schema allows.
    return [
      { name: stringOf(name), schema: parameters, strict: (strict ?? allowsStrict(parameters)) === true, namespace },
    ];
  });
}

function outputOf(reply: ModelReply, { body, model, tools }: ModelRequest): Loose[] {
  const output: Loose[] = [];
  const onlyReasoned = reply.text === undefined && reply.calls.length === 0;
  if ((onlyReasoned || reply.styles.includes('thinking')) && (body.reasoning || REASONING_MODELS.test(model))) {
    const encrypted_content = body.store === false ? `encrypted${reply.id}` : undefined;
    output.push({ id: `rs_${reply.id}`, type: 'reasoning', summary: [], encrypted_content });
  }
  if (reply.text !== undefined) {
    const part =
      reply.finish === 'refusal'
        ? { type: 'refusal', refusal: reply.text }
        : { type: 'output_text', text: reply.text, annotations: [] };
    const status = INCOMPLETE_REASONS[reply.finish] && reply.calls.length === 0 ? 'incomplete' : 'completed';
    output.push({ id: `msg_${reply.id}`, type: 'message', role: 'assistant', status, content: [part] });
  }
  reply.calls.forEach(({ id, name, argsText, cut }, index) => {
    const { namespace } = tools.find((tool) => tool.name === name) ?? {};
    const status = cut ? 'incomplete' : 'completed';
    output.push({
      id: `fc_${reply.id}${index}`,
      type: 'function_call',
      call_id: id,
      name,
      namespace,
      arguments: argsText,
      status,
    });
  });
  return output;
}

function responseOf(reply: ModelReply, request: ModelRequest): Loose {
  const reason = INCOMPLETE_REASONS[reply.finish];
  return {
    id: `resp_${reply.id}`,
    object: 'response',
    created_at: CREATED,
    model: request.model,
    status: reason ? 'incomplete' : 'completed',
    error: null,
    incomplete_details: reason ? { reason } : null,
    output: outputOf(reply, request),
    usage: USAGE,
  };
}

const unfinished = (response: Loose): Loose => ({
  ...response,
  status: 'in_progress',
  incomplete_details: null,
  output: [],
  usage: null,
});

export function responsesWire(): Wire {
  const store = new Store();
  return {
    name: 'OpenAI Responses',
    matches: (path, body) =>
      path.endsWith('/responses') && (!body || 'model' in body || 'input' in body || 'prompt' in body),

    read(_path, body) {
      const { results, refusal } = readResponsesHistory(body, store);
      const input = objectsIn(body.input);
      const added = input.filter((item) => item.type === 'additional_tools').flatMap((item) => toolsIn(item.tools));
      return {
        model: stringOf(body.model),
        stream: body.stream === true,
        tools: [...toolsIn(body.tools), ...added],
        choice: openAiChoice(body.tool_choice),
        parallel: body.parallel_tool_calls !== false,
        format: openAiFormat(body.text?.format),
        results,
        historyLength: input.length || 1,
        opening: [body.instructions, input.length > 0 ? input.slice(0, 2) : body.input],
        refusal,
        body,
      };
    },

    sends: () => OPENAI_FEATURES,
    callId: (serial) => `call_${serial}`,
    whole: responseOf,

    events(reply, request) {
      const response = responseOf(reply, request);
      let sequence_number = 0;
      const event = (name: string, fields: Loose): string => {
        const type = `response.${name}`;
        return named(type, { type, sequence_number: sequence_number++, ...fields });
      };
      const events: StreamEvent[] = ['created', 'in_progress'].map((name) => ({
        wire: event(name, { response: unfinished(response) }),
      }));
      if (reply.styles.includes('keep-alive')) events.push(KEEP_ALIVE);
      let callCount = 0;
      for (const [output_index, item] of (response.output as Loose[]).entries()) {
        const place = { item_id: item.id, output_index };
        const added = (fields: Loose): string =>
          event('output_item.added', { output_index, item: { ...item, ...fields } });
        if (item.type === 'message') {
          const [part] = item.content;
          const inPart = { ...place, content_index: 0 };
          const field = part.type === 'refusal' ? 'refusal' : 'text';
          events.push(
            { wire: added({ status: 'in_progress', content: [] }) },
            { wire: event('content_part.added', { ...inPart, part: { ...part, [field]: '' } }) },
            ...textEvents(reply, (delta) => event(`${part.type}.delta`, { ...inPart, delta })),
            { wire: event(`${part.type}.done`, { ...inPart, [field]: reply.text }) },
            { wire: event('content_part.done', { ...inPart, part }) },
          );
        } else if (item.type === 'function_call') {
          events.push(
            { wire: added({ status: 'in_progress', arguments: '' }), begun: callCount + 1 },
            ...argumentEvents(reply, callCount++, (delta) =>
              event('function_call_arguments.delta', { ...place, delta }),
            ),
            { wire: event('function_call_arguments.done', { ...place, name: item.name, arguments: item.arguments }) },
          );
        } else events.push({ wire: added({}) });
        events.push({ wire: event('output_item.done', { output_index, item }) });
      }
      return [...events, { wire: event(response.status, { response }), finishes: true }];
    },

    failure: openAiFailure,

    errorEvent(variant, reply, request) {
      const error = { type: 'server_error', code: 'server_is_overloaded', message: OVERLOADED, param: null };
      const response = { ...unfinished(responseOf(reply, request)), status: 'failed', error };
      const payload = variant % 2 ? { type: 'response.failed', response } : { type: 'error', error };
      return named(payload.type, { ...payload, sequence_number: 1000 });
    },

    remember: (reply, request, complete) =>
      holdResponse(store, reply, outputOf(reply, request), request.body, complete),
  };
}

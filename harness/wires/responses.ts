import { OVERLOADED } from '../scenario/faults/request-faults.js';
import { objectsIn, stringOf, type Loose } from '../json.js';
import { argumentEvents, CREATED, halves, KEEP_ALIVE, named, textEvents, totalTokens } from './common.js';
import { OPENAI_FEATURES, openAiChoice, openAiFailure, openAiFormat } from './openai-shared.js';
import { holdResponse, previousResponse, readResponsesHistory, Store } from './responses-history.js';
import { callItem, responsesTools } from './responses-tools.js';
import type { Jobs, ModelReply, ModelRequest, StreamEvent, Wire } from './wire.js';

const REASONING_MODELS = /(?:^|\/)(?:o\d|gpt-[5-9](?!.*-chat))/;
/** These reason only when they are asked to. */
const NO_EFFORT_BY_DEFAULT = /gpt-5\.[1-4](?!\d|.*-(?:codex|pro))/;
/** A call to a shell, a patch or free text arrives whole or not at all. */
const WITH_BUILT_IN_TOOLS = OPENAI_FEATURES.filter((feature) => feature !== 'cut-arguments');
const INCOMPLETE_REASONS: Readonly<Record<string, string>> = {
  'max-tokens': 'max_output_tokens',
  blocked: 'content_filter',
};

function reasons({ body, model }: ModelRequest): boolean {
  const effort = body.reasoning?.effort;
  return effort ? effort !== 'none' : REASONING_MODELS.test(model) && !NO_EFFORT_BY_DEFAULT.test(model);
}

function outputOf(reply: ModelReply, request: ModelRequest): Loose[] {
  const { body, tools } = request;
  const output: Loose[] = [];
  const onlyReasoned = reply.text === undefined && reply.calls.length === 0;
  if ((onlyReasoned || reply.styles.includes('thinking')) && reasons(request)) {
    const encrypted_content = body.store === false ? `encrypted${reply.id}` : undefined;
    output.push({ id: `rs_${reply.id}`, type: 'reasoning', summary: [], encrypted_content });
  }
  if (reply.quirk === 'hosted-tool' || reply.quirk === 'hosted-tool-error') {
    const status = reply.quirk === 'hosted-tool' ? 'completed' : 'failed';
    output.push({
      id: `ws_${reply.id}`,
      type: 'web_search_call',
      status,
      action: { type: 'search', query: 'opening hours' },
    });
  }
  if (reply.text !== undefined) {
    const part =
      reply.finish === 'refusal'
        ? { type: 'refusal', refusal: reply.text }
        : { type: 'output_text', text: reply.text, annotations: [], logprobs: [] };
    const status = INCOMPLETE_REASONS[reply.finish] && reply.calls.length === 0 ? 'incomplete' : 'completed';
    output.push({ id: `msg_${reply.id}`, type: 'message', role: 'assistant', status, content: [part] });
  }
  return [...output, ...reply.calls.map((call, index) => callItem(call, `${reply.id}${index}`, tools))];
}

/** A response with nothing in it yet. It repeats the request's settings. */
function unfinished(replyId: string, status: string, { model, body }: ModelRequest): Loose {
  return {
    id: `resp_${replyId}`,
    object: 'response',
    created_at: CREATED,
    model,
    status,
    background: body.background === true,
    access_programs: null,
    error: null,
    incomplete_details: null,
    instructions: body.instructions ?? null,
    metadata: body.metadata ?? {},
    parallel_tool_calls: body.parallel_tool_calls ?? true,
    previous_response_id: body.previous_response_id ?? null,
    temperature: body.temperature ?? 1,
    tool_choice: body.tool_choice ?? 'auto',
    tools: body.tools ?? [],
    top_p: body.top_p ?? 1,
    output: [],
    usage: null,
  };
}

function responseOf(reply: ModelReply, request: ModelRequest): Loose {
  const reason = INCOMPLETE_REASONS[reply.finish];
  const response = unfinished(reply.id, reason ? 'incomplete' : 'completed', request);
  response.incomplete_details = reason ? { reason } : null;
  response.output = outputOf(reply, request);
  response.usage = {
    input_tokens: reply.usage.input,
    input_tokens_details: { cached_tokens: 0, cache_write_tokens: 0 },
    output_tokens: reply.usage.output,
    output_tokens_details: { reasoning_tokens: 0 },
    total_tokens: totalTokens(reply),
  };
  return response;
}

const JOBS: Jobs = {
  startsOne: ({ body, stream }) => body.background === true && !stream,
  askedAfter(path) {
    const [, replyId, cancel] = /\/responses\/resp_(\w+)(\/cancel)?$/.exec(path) ?? [];
    return replyId === undefined ? undefined : { replyId, cancels: cancel !== undefined };
  },
  unfinished,
};

export function responsesWire(): Wire {
  const store = new Store();
  return {
    name: 'OpenAI Responses',
    matches: ({ path }, body) =>
      path.endsWith('/responses') && (!body || 'model' in body || 'input' in body || 'prompt' in body),

    read(address, body) {
      const { results, refusal } = readResponsesHistory(body, store);
      const input = objectsIn(body.input);
      const added = input
        .filter((item) => item.type === 'additional_tools')
        .flatMap((item) => responsesTools(item.tools));
      return {
        model: stringOf(body.model),
        stream: body.stream === true,
        tools: [...responsesTools(body.tools), ...added],
        choice: openAiChoice(body.tool_choice),
        parallel: body.parallel_tool_calls !== false,
        format: openAiFormat(body.text?.format),
        results,
        historyLength: input.length || 1,
        opening: [body.instructions, input.length > 0 ? input.slice(0, 2) : body.input],
        refusal,
        heldTokens: previousResponse(body, store)?.tokens,
        address,
        body,
      };
    },

    sends({ tools, body }) {
      const features = tools.some(({ form }) => form) ? WITH_BUILT_IN_TOOLS : OPENAI_FEATURES;
      const searches = objectsIn(body.tools).some(({ type }) => stringOf(type).startsWith('web_search'));
      return searches ? [...features, 'hosted-tool'] : features;
    },
    jobs: JOBS,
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
        wire: event(name, { response: unfinished(reply.id, 'in_progress', request) }),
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
          const logprobs = field === 'text' ? [] : undefined;
          events.push(
            { wire: added({ status: 'in_progress', content: [] }) },
            { wire: event('content_part.added', { ...inPart, part: { ...part, [field]: '' } }) },
            ...textEvents(reply, (delta) => event(`${part.type}.delta`, { ...inPart, delta, logprobs })),
            { wire: event(`${part.type}.done`, { ...inPart, [field]: reply.text, logprobs }) },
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
        } else if (item.type === 'custom_tool_call') {
          events.push(
            { wire: added({ input: '' }), begun: ++callCount },
            ...halves(item.input).map((delta, index, { length }) => ({
              wire: event('custom_tool_call_input.delta', { ...place, delta }),
              whole: index === length - 1 ? callCount : undefined,
            })),
            { wire: event('custom_tool_call_input.done', { ...place, input: item.input }) },
          );
        } else if (item.call_id)
          events.push({ wire: added({ status: 'in_progress' }), begun: ++callCount, whole: callCount });
        else events.push({ wire: added({}) });
        events.push({ wire: event('output_item.done', { output_index, item }) });
      }
      return [...events, { wire: event(response.status, { response }), finishes: true }];
    },

    failure: (kind, detail) => openAiFailure('responses', kind, detail),

    errorEvent(variant, reply, request) {
      const error = { type: 'server_error', code: 'server_is_overloaded', message: OVERLOADED, param: null };
      const response = { ...unfinished(reply.id, 'failed', request), error };
      const payload = variant % 2 ? { type: 'response.failed', response } : { type: 'error', error };
      return named(payload.type, { ...payload, sequence_number: 1000 });
    },

    remember: (reply, request, complete) =>
      holdResponse(store, reply, outputOf(reply, request), request.body, complete),
  };
}

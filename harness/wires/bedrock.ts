import { arrayOf, objectOf, objectsIn, parseJson, stringOf, type Loose } from '../json.js';
import { OVERLOADED, type ProviderError } from '../scenario/faults/request-faults.js';
import type { Feature } from '../scenario/faults/spec.js';
import { anthropicWire } from './anthropic.js';
import { readConverseHistory } from './bedrock-history.js';
import { claudeVersion, thinkingIn } from './claude-models.js';
import { argsObject, argumentEvents, retryAfterHeader, textEvents, totalTokens } from './common.js';
import { AWS_EVENTS, awsFrame } from './framing.js';
import { wordedBy } from './overflow.js';
import type { ModelReply, ModelRequest, StreamEvent, ToolChoice, Wire } from './wire.js';

const CONVERSE_PATH = /\/model\/(.+)\/converse(-stream)?$/;
const INVOKE_PATH = /\/model\/(.+)\/invoke(-with-response-stream)?$/;
const FEATURES: readonly Feature[] = ['blocked', 'cut-arguments', 'overflow'];
const STOP_REASONS: Readonly<Record<string, string>> = { 'max-tokens': 'max_tokens', blocked: 'content_filtered' };
const FAILURES: Readonly<Record<ProviderError, [status: number, name: string]>> = {
  'rate-limit': [429, 'Throttling'],
  quota: [400, 'ServiceQuotaExceeded'],
  'server-error': [500, 'InternalServer'],
  overloaded: [503, 'ServiceUnavailable'],
  auth: [403, 'AccessDenied'],
  'context-overflow': [400, 'Validation'],
  refused: [400, 'Validation'],
};

/** Clients encode the colons and slashes of a model's id. */
const modelIn = (id: string): string => id.replace(/%3A|%2F/gi, decodeURIComponent);

/** What both of Bedrock's APIs have in common. */
const BEDROCK: Pick<Wire, 'framing' | 'failure' | 'errorEvent'> = {
  framing: () => AWS_EVENTS,
  failure(kind, { message, retryAfterMs }) {
    const [status, name] = FAILURES[kind];
    const headers = { 'x-amzn-errortype': `${name}Exception`, ...retryAfterHeader(retryAfterMs) };
    return { status, headers, body: { message: wordedBy('bedrock', kind, message) } };
  },
  errorEvent: (variant) =>
    awsFrame('exception', variant % 2 ? 'throttlingException' : 'serviceUnavailableException', { message: OVERLOADED }),
};

function choiceOf({ any, tool }: Loose): ToolChoice {
  return tool ? { mode: 'required', names: [stringOf(tool.name)] } : { mode: any ? 'required' : 'auto' };
}

function contentOf(reply: ModelReply, request: ModelRequest): Loose[] {
  const reasoningText =
    claudeVersion(request.model) > 0 && thinkingIn(reply, request, request.body.additionalModelRequestFields?.thinking);
  return [
    ...(reasoningText ? [{ reasoningContent: { reasoningText } }] : []),
    ...(reply.text ? [{ text: reply.text }] : []),
    ...reply.calls.map((call) => ({ toolUse: { toolUseId: call.id, name: call.name, input: argsObject(call) } })),
  ];
}

const stopReasonOf = ({ finish, calls }: ModelReply): string =>
  STOP_REASONS[finish] ?? (calls.length > 0 ? 'tool_use' : 'end_turn');

const metadataOf = (reply: ModelReply): Loose => ({
  usage: { inputTokens: reply.usage.input, outputTokens: reply.usage.output, totalTokens: totalTokens(reply) },
  metrics: { latencyMs: 1000 },
});

const event = (name: string, fields: Loose): string => awsFrame('event', name, fields);

export function converseWire(): Wire {
  return {
    name: 'Bedrock Converse',
    matches: ({ path }) => CONVERSE_PATH.test(path),

    read(address, body) {
      const [, id = '', stream] = CONVERSE_PATH.exec(address.path) ?? [];
      const model = modelIn(id);
      const { results, refusal } = readConverseHistory(body, model);
      const schema = body.outputConfig?.textFormat?.structure?.jsonSchema?.schema;
      return {
        model,
        stream: stream !== undefined,
        tools: objectsIn(body.toolConfig?.tools).flatMap(({ toolSpec: tool }) =>
          tool
            ? [
                {
                  name: stringOf(tool.name),
                  schema: tool.inputSchema?.json,
                  strict: tool.strict === true,
                  keepsName: tool.strict === true,
                },
              ]
            : [],
        ),
        choice: choiceOf(objectOf(body.toolConfig?.toolChoice)),
        parallel: true,
        format: parseJson(stringOf(schema)),
        results,
        historyLength: arrayOf(body.messages).length,
        opening: [body.system, arrayOf(body.messages)[0]],
        refusal,
        address,
        body,
      };
    },

    sends: () => FEATURES,
    callId: (serial) => `tooluse_${serial}`,
    whole: (reply, request) => ({
      output: { message: { role: 'assistant', content: contentOf(reply, request) } },
      stopReason: stopReasonOf(reply),
      ...metadataOf(reply),
    }),

    events(reply, request) {
      const events: StreamEvent[] = [{ wire: event('messageStart', { role: 'assistant' }) }];
      let callCount = 0;
      for (const [contentBlockIndex, { reasoningContent, toolUse }] of contentOf(reply, request).entries()) {
        const delta = (fields: Loose): string => event('contentBlockDelta', { contentBlockIndex, delta: fields });
        if (reasoningContent) {
          const { text, signature } = reasoningContent.reasoningText;
          events.push(
            { wire: delta({ reasoningContent: { text } }) },
            { wire: delta({ reasoningContent: { signature } }) },
          );
        } else if (toolUse) {
          const start = { toolUse: { toolUseId: toolUse.toolUseId, name: toolUse.name } };
          events.push(
            { wire: event('contentBlockStart', { contentBlockIndex, start }), begun: callCount + 1 },
            ...argumentEvents(reply, callCount++, (input) => delta({ toolUse: { input } })),
          );
        } else events.push(...textEvents(reply, (text) => delta({ text })));
        events.push({ wire: event('contentBlockStop', { contentBlockIndex }) });
      }
      return [
        ...events,
        { wire: event('messageStop', { stopReason: stopReasonOf(reply) }), finishes: true },
        { wire: event('metadata', metadataOf(reply)) },
      ];
    },

    ...BEDROCK,
  };
}

/** Anthropic's Messages, with the model and the streaming in the path, and each event inside a frame. */
export function bedrockInvokeWire(): Wire {
  const messages = anthropicWire((payload) =>
    event('chunk', { bytes: Buffer.from(JSON.stringify(payload)).toString('base64') }),
  );
  return {
    ...messages,
    ...BEDROCK,
    name: 'Anthropic Messages on Bedrock',
    matches: ({ path }, body) =>
      INVOKE_PATH.test(path) && (!body || ('anthropic_version' in body && 'messages' in body)),
    read(address, body) {
      const [, id = '', stream] = INVOKE_PATH.exec(address.path) ?? [];
      return messages.read(address, { ...body, model: modelIn(id), stream: stream !== undefined });
    },
  };
}

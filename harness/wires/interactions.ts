import { OVERLOADED, type ProviderError } from '../scenario/faults/request-faults.js';
import type { Feature } from '../scenario/faults/spec.js';
import { arrayOf, objectOf, objectsIn, repeated, stringOf, type Loose } from '../json.js';
import { Recent } from '../recent.js';
import {
  argsObject,
  argumentEvents,
  contentText,
  DONE,
  forgedSignature,
  HELD_REPLIES,
  malformed,
  named,
  openCalls,
  Pairing,
  retryAfterHeader,
  textEvents,
  totalTokens,
  unknownReference,
} from './common.js';
import { wordedBy } from './overflow.js';
import { isForged, signatureFor } from './signatures.js';
import type { ModelReply, ModelRequest, StreamEvent, ToolChoice, Wire } from './wire.js';

const FEATURES: readonly Feature[] = ['continuation', 'overflow'];
const STATUSES: Readonly<Record<string, string>> = {
  'max-tokens': 'incomplete',
  continuation: 'requires_continuation',
};
const FAILURES: Readonly<Record<ProviderError, [status: number, code: string]>> = {
  'rate-limit': [429, 'rate_limit_exceeded'],
  quota: [429, 'quota_exceeded'],
  'server-error': [500, 'api_error'],
  overloaded: [503, 'service_unavailable'],
  auth: [401, 'authentication'],
  'context-overflow': [400, 'invalid_request'],
  refused: [400, 'invalid_request'],
};

interface HeldInteraction {
  readonly open: Pairing['open'];
  readonly tokens: number;
}

function readHistory(body: Loose, steps: Loose[], previous: HeldInteraction | undefined): Pairing {
  const pairing = new Pairing(previous?.open);
  if (body.previous_interaction_id && !previous) pairing.refuse(unknownReference(body.previous_interaction_id, 404));
  for (const step of steps) {
    if (step.type === 'function_call') pairing.call(step.id, step.name, step.arguments);
    if (step.type === 'thought' && step.signature && isForged(stringOf(step.signature)))
      pairing.refuse(forgedSignature());
    if (step.type === 'user_input') pairing.close();
    if (step.type !== 'function_result') continue;
    if (step.result === undefined) pairing.refuse(malformed('a function_result has no result'));
    pairing.result(step.call_id, contentText(step.result));
  }
  pairing.close();
  return pairing;
}

function choiceOf(choice: unknown): ToolChoice {
  const { mode = choice, tools } = objectOf(objectOf(choice).allowed_tools);
  return {
    mode: mode === 'any' ? 'required' : mode === 'none' ? 'none' : 'auto',
    names: tools && arrayOf(tools).map(stringOf),
  };
}

function interactionOf(reply: ModelReply, { model }: ModelRequest): Loose {
  const steps: Loose[] = [];
  if (reply.styles.includes('thinking')) steps.push({ type: 'thought', signature: signatureFor(reply.id) });
  if (reply.text !== undefined) steps.push({ type: 'model_output', content: [{ type: 'text', text: reply.text }] });
  for (const call of reply.calls)
    steps.push({ type: 'function_call', id: call.id, name: call.name, arguments: argsObject(call) });
  return {
    id: `v1_${reply.id}`,
    object: 'interaction',
    model,
    status: STATUSES[reply.finish] ?? (reply.calls.length > 0 ? 'requires_action' : 'completed'),
    continuation_token: reply.finish === 'continuation' ? btoa(`more${reply.id}`) : undefined,
    steps,
    usage: {
      total_input_tokens: reply.usage.input,
      total_output_tokens: reply.usage.output,
      total_tokens: totalTokens(reply),
    },
  };
}

const event = (event_type: string, fields: Loose): string => named(event_type, { event_type, ...fields });

export function interactionsWire(): Wire {
  const held = new Recent<HeldInteraction>(HELD_REPLIES);
  return {
    name: 'Gemini Interactions',
    matches: ({ path }, body) => path.endsWith('/interactions') && (!body || 'model' in body || 'agent' in body),

    read(address, body) {
      const steps = repeated(body.input);
      const previous = held.get(stringOf(body.previous_interaction_id));
      const { results, refusal } = readHistory(body, steps, previous);
      const choice = body.generation_config?.tool_choice;
      const strict = ['any', 'validated'].includes(choice?.allowed_tools?.mode ?? choice);
      const format = repeated(body.response_format).find(
        ({ schema, mime_type }) => schema || mime_type === 'application/json',
      );
      return {
        model: stringOf(body.model ?? body.agent),
        stream: body.stream === true,
        tools: objectsIn(body.tools)
          .filter((tool) => tool.type === 'function')
          .map(({ name, parameters }) => ({
            name: stringOf(name),
            schema: parameters,
            strict,
            keepsName: strict,
          })),
        choice: choiceOf(choice),
        parallel: true,
        format: format && (format.schema ?? {}),
        results,
        historyLength: steps.length || 1,
        opening: [body.system_instruction, steps[0] ?? body.input],
        refusal,
        heldTokens: previous?.tokens,
        address,
        body,
      };
    },

    sends: () => FEATURES,
    callId: (serial) => `fc${serial}`,
    whole: interactionOf,

    events(reply, request) {
      const { steps, ...interaction } = interactionOf(reply, request);
      const { id, model } = interaction;
      const events: StreamEvent[] = [
        { wire: event('interaction.created', { interaction: { id, model, status: 'in_progress' } }) },
      ];
      if (reply.styles.includes('keep-alive'))
        events.push({ wire: event('interaction.status_update', { interaction_id: id, status: 'in_progress' }) });
      let callCount = 0;
      for (const [index, step] of (steps as Loose[]).entries()) {
        const start = (fields: Loose): string => event('step.start', { index, step: fields });
        const delta = (type: string, fields: Loose): string =>
          event('step.delta', { index, delta: { type, ...fields } });
        if (step.type === 'function_call') {
          events.push(
            { wire: start({ ...step, arguments: {} }), begun: callCount + 1 },
            ...argumentEvents(reply, callCount++, (piece) => delta('arguments_delta', { arguments: piece })),
          );
        } else {
          events.push({ wire: start({ type: step.type }) });
          if (step.type === 'thought') events.push({ wire: delta('thought_signature', { signature: step.signature }) });
          else events.push(...textEvents(reply, (text) => delta('text', { text })));
        }
        events.push({ wire: event('step.stop', { index }) });
      }
      return [...events, { wire: event('interaction.completed', { interaction }), finishes: true }, DONE];
    },

    failure(kind, { message, retryAfterMs }) {
      const [status, code] = FAILURES[kind];
      return {
        status,
        headers: retryAfterHeader(retryAfterMs),
        body: { error: { code, message: wordedBy('gemini', kind, message) } },
      };
    },

    errorEvent: () => event('error', { error: { code: 'service_unavailable', message: OVERLOADED } }),

    remember(reply, { body }) {
      if (body.store !== false) held.set(`v1_${reply.id}`, { open: openCalls(reply), tokens: totalTokens(reply) });
    },
  };
}

import { objectsIn, parseJson, type Loose } from '../../../json.js';

export interface ModelCall {
  readonly id: string;
  readonly name: string;
  /** The parsed arguments; undefined where the model sent something other than JSON. */
  readonly args: unknown;
  readonly rawArgs: string;
}

export type ModelMessage =
  | { readonly role: 'system' | 'user'; readonly content: string }
  | { readonly role: 'assistant'; readonly content?: string; readonly calls?: readonly ModelCall[] }
  | { readonly role: 'tool'; readonly callId: string; readonly content: string };

export interface ModelInput {
  readonly messages: readonly ModelMessage[];
  readonly tools?: readonly { readonly name: string; readonly parameters?: object }[];
  /** Attempts count per model, so name a fallback model differently. */
  readonly model?: string;
  readonly signal?: AbortSignal;
}

export interface ModelOutput {
  readonly text: string;
  readonly calls: ModelCall[];
  readonly finish: 'stop' | 'max-tokens' | 'blocked' | 'refusal';
}

const FINISHES: Readonly<Record<string, ModelOutput['finish']>> = { length: 'max-tokens', content_filter: 'blocked' };

function toChat(message: ModelMessage): Loose {
  if (message.role === 'tool') return { role: 'tool', tool_call_id: message.callId, content: message.content };
  if (message.role !== 'assistant' || !message.calls?.length)
    return { role: message.role, content: message.content ?? '' };
  const tool_calls = message.calls.map(({ id, name, rawArgs }) => ({
    id,
    type: 'function',
    function: { name, arguments: rawArgs },
  }));
  return { role: 'assistant', content: message.content, tool_calls };
}

/** A model of no particular provider. It plays the same scenario, and fails with errors that carry `status` and `headers`. */
export async function neutralModel({ messages, tools, model = 'model', signal }: ModelInput): Promise<ModelOutput> {
  const body = JSON.stringify({
    model,
    messages: messages.map(toChat),
    tools: tools?.map((tool) => ({ type: 'function', function: tool })),
  });
  const response = await fetch('https://model.invalid/chat/completions', { method: 'POST', body, signal });
  const { status, headers } = response;
  const text = await response.text();
  const [choice] = objectsIn((parseJson(text) as Loose | undefined)?.choices);
  if (!choice) throw Object.assign(new Error(`The model request failed with ${status}: ${text}`), { status, headers });
  const { content, refusal, tool_calls } = choice.message;
  return {
    text: content ?? refusal ?? '',
    calls: objectsIn(tool_calls).map(({ id, function: { name, arguments: rawArgs } }) => ({
      id,
      name,
      args: parseJson(rawArgs),
      rawArgs,
    })),
    finish: refusal ? 'refusal' : (FINISHES[choice.finish_reason] ?? 'stop'),
  };
}

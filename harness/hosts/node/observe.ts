import { createParser } from 'eventsource-parser';
import { isObject, parseJson, stringOf, type Loose } from '../../json.js';
import { wireFor } from '../../wires/index.js';
import { currentContext, runIn, setLiveStage } from './context.js';
import type { Router } from './transports/exchange.js';
import { modelAddress } from './transports/model-requests.js';
import { route } from './transports/router.js';
import { runLoop } from './outcome/run-loop.js';
import { never } from './real.js';
import type { Stage } from './stage.js';

const LONGEST_RUN_MS = 600_000;
const TOKEN_KEYS = {
  input: [
    'prompt_tokens',
    'input_tokens',
    'promptTokenCount',
    'total_input_tokens',
    'inputTokens',
    'prompt_eval_count',
  ],
  output: [
    'completion_tokens',
    'output_tokens',
    'candidatesTokenCount',
    'total_output_tokens',
    'outputTokens',
    'eval_count',
  ],
};

/** What a real model did with one prompt. */
export interface Observation {
  readonly calls: string[];
  steps: number;
  inputTokens: number;
  outputTokens: number;
  /** Why this run does not count. */
  problem?: string;
}

export interface ProviderRequest {
  readonly url: string;
  readonly headers: [string, string][];
  readonly body: string;
}

/** The provider's reply, or why there is none. */
export type ProviderAnswer =
  | { readonly status: number; readonly headers: [string, string][]; readonly body: string }
  | { readonly failure: string }
  | { readonly capReached: true };

type Forward = (request: ProviderRequest) => Promise<ProviderAnswer>;

/** A vector store may have a route of that name too, which writes. */
const isEmbedding = (path: string, body: Loose): boolean =>
  /:(?:embedContent|batchEmbedContents)$/.test(path) ||
  (path.endsWith('/embeddings') && 'model' in body && 'input' in body);

function* objectsWithin(value: unknown): Generator<Loose> {
  if (isObject(value)) yield value;
  if (typeof value !== 'object' || value === null) return;
  // Arguments are the model's data, and `tools` echoes the request.
  for (const [key, inner] of Object.entries(value))
    if (!['args', 'arguments', 'input', 'tools', 'tool_choice'].includes(key)) yield* objectsWithin(inner);
}

/** The calls and token counts in any provider's reply, streamed or not. */
function readReply(text: string): { calls: string[]; input: number; output: number } {
  const payloads: unknown[] = [parseJson(text) ?? text.split('\n').map(parseJson)];
  createParser({ onEvent: ({ data }) => payloads.push(parseJson(data)) }).feed(text);
  const objects = [...objectsWithin(payloads)];
  // A stream may repeat a call, under the same id.
  const calls = new Map<unknown, string>();
  for (const object of objects) {
    const name = stringOf(
      object.functionCall?.name ??
        object.toolUse?.name ??
        (object.type === 'tool-call' ? object.toolName : undefined) ??
        object.function?.name ??
        (['function_call', 'tool_use'].includes(object.type) ? object.name : undefined),
    );
    if (name) calls.set(object.id || object.toolCallId || object, name);
  }
  const most = (keys: string[]): number =>
    objects.reduce(
      (count, object) => Math.max(count, ...keys.map((key) => Number(object[key]?.total ?? object[key]) || 0)),
      0,
    );
  return { calls: [...calls.values()], input: most(TOKEN_KEYS.input), output: most(TOKEN_KEYS.output) };
}

/** Hands model requests to `forward`, and everything else to the guard. This process never reaches the provider. */
export class Observer {
  readonly #forward: Forward;
  #run?: { readonly seen: Observation; readonly stop: () => void };

  constructor(forward: Forward) {
    this.#forward = forward;
  }

  readonly router: Router = async (exchange) => {
    const { pathname, href } = exchange.url;
    const text = exchange.method === 'POST' ? await exchange.text() : '';
    const body = parseJson(text);
    const context = currentContext();
    const address = context && modelAddress(context, exchange);
    const wire =
      address && isObject(body) ? wireFor(context.stage.scene.simulator.memory.wires, address, body) : undefined;
    if (!this.#run || !context || !(wire || (isObject(body) && isEmbedding(pathname, body)))) return route(exchange);
    const { seen, stop } = this.#run;
    if (address && wire?.framing?.(wire.read(address, body as Loose)).isBinary && pathname.endsWith('stream')) {
      seen.problem = `observe cannot read the binary stream of ${wire.name}; use the unstreamed call`;
      stop();
      return never();
    }
    const answer = await this.#forward({ url: href, headers: [...exchange.headers()], body: text });
    if ('capReached' in answer) {
      seen.problem = 'the request cap was reached';
      stop();
      return never();
    }
    if ('failure' in answer) throw new TypeError('fetch failed', { cause: new Error(answer.failure) });
    const response = new Response(answer.body || null, answer);
    if (!response.ok) seen.problem = `the provider answered ${response.status}`;
    if (!wire || !address || !response.ok) return response;
    seen.problem = undefined;
    const { calls, input, output } = readReply(answer.body);
    const { stage, inside } = context;
    const id = stage.nextId();
    const request = { type: 'request', id, inside, address, body: text } as const;
    // The history must have each call, so that a stand-in takes its tool's place.
    stage.tell({ type: 'real-reply', request, calledTools: calls });
    seen.inputTokens += input;
    seen.outputTokens += output;
    if (!stage.scene.simulator.traces()[0]?.requests.at(-1)?.side) {
      seen.steps++;
      seen.calls.push(...calls);
    }
    return response;
  };

  /** Runs the loop once, in real time. */
  async watch(stage: Stage, input: Loose): Promise<Observation> {
    const seen: Observation = {
      calls: [],
      steps: 0,
      inputTokens: 0,
      outputTokens: 0,
      problem: 'no reply came from the provider',
    };
    setLiveStage(stage);
    await new Promise<void>((stop, fail) => {
      this.#run = { seen, stop };
      setTimeout(() => {
        if (!stage.settled) seen.problem = 'the run took more than 10 minutes';
        stop();
      }, LONGEST_RUN_MS).unref();
      runIn({ stage }, () => runLoop(stage, input)).then(stop, fail);
    });
    stage.abandoned = true;
    return seen;
  }
}

import { entry, isObject, objectsIn, type Loose } from '../../../json.js';
import { FAILURE_LOOKS } from '../../../scenario/faults/tool-failures.js';
import { RESULT_SIZES } from '../../../scenario/faults/tool-faults.js';
import { filler } from '../../../scenario/filler.js';
import { currentContext, liveStage, runIn } from '../context.js';
import { patch } from '../real.js';
import type { Stage } from '../stage.js';
import { argTexts, enterSite, type Attempt, type Medium } from './attempt.js';

// Faults go in between the official client and its transport, so that the client's own timeouts and
// error classes are the real ones, whichever transport is underneath.

interface Transport {
  send(message: Loose, options?: unknown): Promise<void>;
  close(): Promise<void>;
  onmessage?: (message: Loose, extra?: unknown) => void;
  onclose?: () => void;
}

const CONNECTION_CLOSED = { code: -32_000, message: 'Connection closed' };
const PROTOCOL_ERRORS: Readonly<Record<string, number>> = { validation: -32_602, unavailable: -32_603 };

const textResult = (text: string, isError?: true): Loose => ({
  result: { content: [{ type: 'text', text }], isError },
});

/** The clients whose connection only seems closed, each with what it takes to open it again. */
const seemingClosed = new WeakMap<object, { readonly stage: Stage; reopen(): void; discard(): void }>();

class Tap {
  readonly #transport: Transport;
  readonly #send: Transport['send'];
  readonly #connectedIn = liveStage();
  readonly #awaited = new Map<unknown, (answer: Loose) => void>();
  /** Calls that the server never saw, so it must not be told of their cancelling. */
  readonly #withheld = new Set<unknown>();
  #deliver: Transport['onmessage'];
  /** The tools that the server lists without an output schema. */
  readonly #unstructured = new Set<string>();
  readonly #client: object;

  constructor(client: object, transport: Transport) {
    this.#client = client;
    this.#transport = transport;
    this.#send = transport.send.bind(transport);
    transport.send = (message, options) => this.#onSend(message, options);
  }

  /** The client sets its listener while it connects. */
  listen(): void {
    this.#deliver = this.#transport.onmessage;
    this.#transport.onmessage = (message, extra) => {
      for (const { name, outputSchema } of objectsIn(message.result?.tools))
        if (!outputSchema) this.#unstructured.add(name);
      const take = message.method ? undefined : this.#awaited.get(message.id);
      if (!take) return this.#deliver?.(message, extra);
      this.#awaited.delete(message.id);
      take(message);
    };
  }

  async #onSend(message: Loose, options: unknown): Promise<void> {
    if (message.method === 'notifications/cancelled' && this.#withheld.delete(message.params?.requestId)) return;
    if (message.method !== 'tools/call') return this.#send(message, options);
    const context = currentContext();
    if (!context) return;
    const site = { name: String(message.params?.name), kind: 'mcp', traits: ['mcp'] } as const;
    const args = [message.params?.arguments];
    const attempt = enterSite(context, { site, args, texts: argTexts(args) })?.attempt;
    if (!attempt) return;
    this.#withheld.add(message.id);
    attempt
      .run(this.#medium(attempt, message, options))
      .catch((error: unknown): Loose => ({ error: { ...CONNECTION_CLOSED, message: String(error) } }))
      .then((answer) => {
        if (!answer) return;
        this.#withheld.delete(message.id);
        attempt.end(
          answer.error || answer.result?.isError ? 'failed' : 'returned',
          answer.error?.message ??
            objectsIn(answer.result?.content)
              .map(({ text }) => text ?? '')
              .join('\n'),
        );
        // Revision 2026-07-28 requires `resultType`, and earlier ones pass it by.
        const result = answer.result && { resultType: 'complete', ...answer.result };
        this.#deliver?.({ ...(result ? { result } : { error: answer.error }), jsonrpc: '2.0', id: message.id });
      });
  }

  async #healthy(attempt: Attempt, message: Loose, options: unknown): Promise<Loose> {
    const standIn = entry(attempt.stage.scene.loop.standIn, attempt.site.name);
    if (standIn !== undefined) {
      const value = typeof standIn === 'function' ? await standIn(message.params.arguments) : standIn;
      if (Array.isArray(value?.content)) return { result: value };
      const { result } = textResult(typeof value === 'string' ? value : JSON.stringify(value));
      return {
        result:
          isObject(value) && !this.#unstructured.has(attempt.site.name)
            ? { ...result, structuredContent: value }
            : result,
      };
    }
    this.#withheld.delete(message.id);
    return new Promise((resolve, reject) => {
      this.#awaited.set(message.id, resolve);
      runIn(attempt.context, () => this.#send(message, options)).catch(reject);
    });
  }

  /** Its result is the answer to deliver, or undefined for none. */
  #medium(attempt: Attempt, message: Loose, options: unknown): Medium<Loose | undefined> {
    return {
      work: () => this.#healthy(attempt, message, options),
      hang: async () => undefined,
      fail:
        ({ failure, connection }) =>
        () => {
          if (connection === 'lost') return this.#close(attempt);
          const [code, { message: text }] = [PROTOCOL_ERRORS[failure], FAILURE_LOOKS[failure]];
          return code ? { error: { code, message: text } } : textResult(text, true);
        },
      spoil(result, healthy) {
        if (!healthy?.result) return healthy;
        const bytes = RESULT_SIZES[result];
        const content = bytes
          ? [...(healthy.result.content ?? []), { type: 'text', text: filler(bytes) }]
          : result === 'empty'
            ? [{ type: 'text', text: '' }]
            : [];
        return { result: { ...healthy.result, content } };
      },
    };
  }

  /** A connection that outlives this run is closed only in its client's eyes: later scenarios may need it. */
  async #close(attempt: Attempt): Promise<undefined> {
    const [client, transport] = [this.#client, this.#transport];
    attempt.end('failed', CONNECTION_CLOSED.message);
    if (this.#connectedIn === attempt.stage) return void (await transport.close());
    const connected = Object.entries(client);
    transport.onclose?.();
    // The tables of pending requests are rightly new; only what closing has unset is put back.
    const unset = connected.filter(([key, value]) => value !== undefined && Reflect.get(client, key) === undefined);
    seemingClosed.set(client, {
      stage: attempt.stage,
      reopen: () => Object.assign(client, Object.fromEntries(unset)),
      discard() {
        transport.onclose = undefined;
        transport.close().catch(() => {});
      },
    });
  }
}

/** Called with the official SDK's `Client` class as its module loads. */
export function tapMcpClient(Client: { prototype: object }): void {
  patch(
    Client.prototype,
    'connect',
    (connect) =>
      async function (transport: Transport, ...rest) {
        seemingClosed.get(this)?.discard();
        seemingClosed.delete(this);
        const tap = new Tap(this, transport);
        const result = await connect.call(this, transport, ...rest);
        tap.listen();
        return result;
      },
  );
  for (const name of ['request', 'callTool', 'listTools']) {
    patch(
      Client.prototype,
      name,
      (ask) =>
        function (...args) {
          const closed = seemingClosed.get(this);
          if (closed && closed.stage !== liveStage() && seemingClosed.delete(this)) closed.reopen();
          return ask.apply(this, args);
        },
    );
  }
}

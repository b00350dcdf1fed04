import { entry, objectsIn, type Loose } from '../../../json.js';
import { FAILURE_LOOKS } from '../../../scenario/faults/tool-failures.js';
import { currentContext, liveStage, runIn } from '../context.js';
import { patch } from '../real.js';
import type { Stage } from '../stage.js';
import { argTexts, enterSite, filler, type Attempt, type Medium } from './attempt.js';

// Faults go in between the official client and its transport, so that the client's own timeouts and
// error classes are the real ones, whichever transport is underneath.

interface Transport {
  send(message: Loose, options?: unknown): Promise<void>;
  close(): Promise<void>;
  onmessage?: (message: Loose, extra?: unknown) => void;
}

const CONNECTION_CLOSED = { code: -32_000, message: 'Connection closed' };
const PROTOCOL_ERRORS: Readonly<Record<string, number>> = { validation: -32_602, unavailable: -32_603 };

const textResult = (text: string, isError?: true): Loose => ({
  result: { content: [{ type: 'text', text }], isError },
});

class Tap {
  readonly #transport: Transport;
  readonly #send: Transport['send'];
  readonly #connectedIn = liveStage();
  readonly #awaited = new Map<unknown, (answer: Loose) => void>();
  /** Calls that the server never saw, so it must not be told of their cancelling. */
  readonly #withheld = new Set<unknown>();
  #deliver: Transport['onmessage'];
  #closedIn?: Stage;

  constructor(transport: Transport) {
    this.#transport = transport;
    this.#send = transport.send.bind(transport);
    transport.send = (message, options) => this.#onSend(message, options);
  }

  /** The client sets its listener while it connects. */
  listen(): void {
    this.#deliver = this.#transport.onmessage;
    this.#transport.onmessage = (message, extra) => {
      const take = message.method ? undefined : this.#awaited.get(message.id);
      if (!take) return this.#deliver?.(message, extra);
      this.#awaited.delete(message.id);
      take(message);
    };
  }

  async #onSend(message: Loose, options: unknown): Promise<void> {
    if (this.#closedIn && this.#closedIn === liveStage()) throw new Error('Not connected');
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
        this.#deliver?.({ ...answer, jsonrpc: '2.0', id: message.id });
      });
  }

  async #healthy(attempt: Attempt, message: Loose, options: unknown): Promise<Loose> {
    const standIn = entry(attempt.stage.scene.loop.standIn, attempt.site.name);
    if (standIn !== undefined) {
      const value = typeof standIn === 'function' ? await standIn(message.params.arguments) : standIn;
      return value?.content ? { result: value } : textResult(typeof value === 'string' ? value : JSON.stringify(value));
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
        const content = result === 'huge' ? [...(healthy.result.content ?? []), { type: 'text', text: filler() }] : [];
        return { result: { ...healthy.result, content } };
      },
    };
  }

  /** A connection that outlives this run only seems closed, until the run ends: later scenarios need it. */
  async #close(attempt: Attempt): Promise<Loose | undefined> {
    if (this.#connectedIn !== attempt.stage) {
      this.#closedIn = attempt.stage;
      return { error: CONNECTION_CLOSED };
    }
    attempt.end('failed', CONNECTION_CLOSED.message);
    await this.#transport.close();
    return undefined;
  }
}

/** Called with the official SDK's `Client` class as its module loads. */
export function tapMcpClient(Client: { prototype: object }): void {
  patch(
    Client.prototype,
    'connect',
    (connect) =>
      async function (transport: Transport, ...rest) {
        const tap = new Tap(transport);
        const result = await connect.call(this, transport, ...rest);
        tap.listen();
        return result;
      },
  );
}

import { objectsIn, type Loose } from '../../../json.js';
import { FAULTS } from '../../../scenario/faults/index.js';
import type { Fault } from '../../../scenario/scenario.js';
import { beginAttempt, describeArgs, filler, type Attempt } from './attempt.js';
import { contexts, currentContext, enclosingCall, liveStage } from '../context.js';
import { entry } from '../loop.js';
import { patch } from '../real.js';
import type { Stage } from '../stage.js';
import { failureOf, LOOKS } from './tool-errors.js';

// Faults go in between the official client and its transport, so that the client's own timeouts and
// error classes are the real ones, whichever transport is underneath.

interface Transport {
  send(message: Loose, options?: unknown): Promise<void>;
  close(): Promise<void>;
  onmessage?: (message: Loose, extra?: unknown) => void;
}

const CONNECTION_CLOSED = { code: -32_000, message: 'Connection closed' };
const PROTOCOL_ERRORS: Readonly<Record<string, number>> = { validation: -32_602, unavailable: -32_603 };

const plays = ({ kind }: Fault): boolean =>
  kind in FAULTS && kind !== 'tool.non-error' && kind !== 'tool.unserialisable';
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
    const site = { name: String(message.params?.name), kind: 'mcp' } as const;
    const args = [message.params?.arguments];
    const argsText = describeArgs(args, context.stage);
    const call = context.stage.tools.attribute(site, argsText, enclosingCall(context));
    const attempt = call && beginAttempt(context, { site, call, args, argsText, plays });
    if (!attempt) return;
    this.#play(attempt, message, options)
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
    const standIn = entry(attempt.stage.loop.standIn, attempt.run.site);
    if (standIn !== undefined) {
      const value = typeof standIn === 'function' ? await standIn(message.params.arguments) : standIn;
      return value?.content ? { result: value } : textResult(typeof value === 'string' ? value : JSON.stringify(value));
    }
    this.#withheld.delete(message.id);
    return new Promise((resolve, reject) => {
      this.#awaited.set(message.id, resolve);
      contexts.run(attempt.context, () => this.#send(message, options)).catch(reject);
    });
  }

  async #play(attempt: Attempt, message: Loose, options: unknown): Promise<Loose | undefined> {
    const { fault } = attempt.run;
    this.#withheld.add(message.id);
    if (fault?.kind === 'tool.hang' || fault?.kind === 'tool.timeout') return undefined;
    const failure = fault && failureOf(fault);
    const healthy =
      !failure || fault.kind === 'tool.result-lost' ? await attempt.work(this.#healthy(attempt, message, options)) : {};
    await attempt.pause();
    if (fault?.kind === 'tool.network') return this.#close(attempt);
    if (failure) {
      const code = PROTOCOL_ERRORS[failure];
      return code ? { error: { code, message: LOOKS[failure].message } } : textResult(LOOKS[failure].message, true);
    }
    if (fault?.kind === 'tool.no-result' && healthy.result) return { result: { ...healthy.result, content: [] } };
    if (fault?.kind !== 'tool.huge' || !healthy.result) return healthy;
    return {
      result: { ...healthy.result, content: [...(healthy.result.content ?? []), { type: 'text', text: filler() }] },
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

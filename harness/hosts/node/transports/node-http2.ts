import { EventEmitter } from 'node:events';
import http2 from 'node:http2';
import { Duplex } from 'node:stream';
import { isObject, type Loose } from '../../../json.js';
import { VirtualTimer } from '../clock/clock.js';
import { allowsHost } from '../guard/rules.js';
import { patch } from '../real.js';
import { causeOf, exchangeOf, type Router } from './exchange.js';

// The AWS client reaches Bedrock over HTTP/2. These classes stand for Node's client session and stream, in memory.

/** Emits `timeout` after so long without activity, as sessions and streams do. */
class IdleTimeout {
  #timer?: VirtualTimer;

  constructor(private readonly owner: EventEmitter) {}

  set(delayMs: number, onTimeout?: () => void): void {
    this.#timer?.close();
    this.#timer = delayMs > 0 ? new VirtualTimer(() => this.owner.emit('timeout'), delayMs) : undefined;
    if (onTimeout) this.owner[delayMs > 0 ? 'once' : 'off']('timeout', onTimeout);
  }

  noteActivity(): void {
    this.#timer?.refresh();
  }
}

class ClientStream extends Duplex {
  rstCode: number = http2.constants.NGHTTP2_NO_ERROR;
  readonly #idle = new IdleTimeout(this);
  readonly #leaving = new AbortController();
  readonly #sent: Buffer[] = [];
  readonly #reader: Promise<ReadableStreamDefaultReader<Uint8Array> | undefined>;
  #onResponse!: (reader: ReadableStreamDefaultReader<Uint8Array> | undefined) => void;

  constructor(
    readonly session: ClientSession,
    readonly sentHeaders: Loose,
    private readonly router: Router,
  ) {
    super();
    this.#reader = new Promise((resolve) => (this.#onResponse = resolve));
  }

  setTimeout(delayMs: number, onTimeout?: () => void): this {
    this.#idle.set(delayMs, onTimeout);
    return this;
  }

  close(code: number = http2.constants.NGHTTP2_NO_ERROR): void {
    this.rstCode = code;
    this.destroy();
  }

  #noteActivity(): void {
    this.#idle.noteActivity();
    this.session.idle.noteActivity();
  }

  #breakOff(error: unknown): void {
    if (!this.destroyed) this.destroy(causeOf(error));
  }

  override _write(chunk: Buffer, _encoding: string, done: () => void): void {
    this.#sent.push(chunk);
    done();
  }

  override _final(done: () => void): void {
    done();
    this.#exchange().catch((error) => this.#breakOff(error));
  }

  async #exchange(): Promise<void> {
    const { ':path': path = '/', ':method': method = 'GET' } = this.sentHeaders;
    const headers = Object.entries(this.sentHeaders).flatMap(([name, value]) =>
      name.startsWith(':') ? [] : [[name, String(value)]],
    );
    const body = this.#sent.length > 0 ? Buffer.concat(this.#sent) : undefined;
    const request = new Request(this.session.origin + path, { method, headers, body });
    // A session is only made here for a host that no request may reach, so the router answers or throws.
    const response = (await this.router(exchangeOf(request, this.#leaving.signal))) as Response;
    if (this.destroyed) return;
    this.#noteActivity();
    this.emit('response', { ...Object.fromEntries(response.headers), ':status': response.status }, 0);
    this.#onResponse(response.body?.getReader());
  }

  override _read(): void {
    this.#reader
      .then((reader) => reader?.read())
      .then(
        (read) => {
          this.#noteActivity();
          if (!this.destroyed) this.push(read?.value ?? null);
        },
        (error) => this.#breakOff(error),
      );
  }

  /** As in Node, a stream that is destroyed without an error seems to its reader to have ended. */
  override _destroy(error: Error | null, done: (error: Error | null) => void): void {
    this.#idle.set(0);
    this.#leaving.abort();
    if (!error) this.push(null);
    setImmediate(done, error);
  }
}

class ClientSession extends EventEmitter {
  readonly idle = new IdleTimeout(this);
  closed = false;
  destroyed = false;
  readonly #streams = new Set<ClientStream>();

  constructor(
    readonly origin: string,
    private readonly router: Router,
  ) {
    super();
    process.nextTick(() => this.emit('connect', this));
  }

  request(headers: Loose = {}): ClientStream {
    if (this.closed || this.destroyed)
      throw Object.assign(new Error('The session has been destroyed'), { code: 'ERR_HTTP2_INVALID_SESSION' });
    const stream = new ClientStream(this, headers, this.router);
    this.#streams.add(stream);
    stream.once('close', () => this.#streams.delete(stream) && this.closed && this.close());
    if (/^(?:GET|HEAD|DELETE)$/.test(headers[':method'] ?? 'GET')) stream.end();
    return stream;
  }

  /** Lets the open streams finish first. */
  close(onClose?: () => void): void {
    this.closed = true;
    if (onClose) this.once('close', onClose);
    if (this.#streams.size === 0) this.destroy();
  }

  destroy(error?: Error): void {
    if (this.destroyed) return;
    this.destroyed = true;
    this.idle.set(0);
    for (const stream of this.#streams) stream.destroy(error);
    process.nextTick(() => this.emit('close'));
  }

  setTimeout(delayMs: number, onTimeout?: () => void): this {
    this.idle.set(delayMs, onTimeout);
    return this;
  }

  // There is no connection to tune, or to hold the process open.
  settings(): void {}
  ref(): void {}
  unref(): void {}
}

export function installNodeHttp2(router: Router): void {
  patch(http2, 'connect', (connect) => (authority, ...rest) => {
    const url = new URL(
      typeof authority === 'string' || authority instanceof URL
        ? authority
        : `https://${authority.hostname ?? authority.host}`,
    );
    const port = Number(url.port) || (url.protocol === 'https:' ? 443 : 80);
    // gRPC brings a socket of its own, which the guard sees.
    if (allowsHost(url.hostname, port) || (isObject(rest[0]) && rest[0].createConnection))
      return connect(authority, ...rest);
    const session = new ClientSession(url.origin, router);
    if (typeof rest.at(-1) === 'function') session.once('connect', rest.at(-1));
    return session;
  });
}

import { STATUS_CODES } from 'node:http';

const encoder = new TextEncoder();

/**
 * A Response that builds its body stream only if someone asks for it. The SDKs call `json()` or
 * `text()`, and the stream is most of what a real Response costs.
 */
class TextResponse extends Response {
  readonly #text: string;
  #used = false;
  #streamed?: Response;

  constructor(text: string, init: ResponseInit) {
    super(null, init);
    this.#text = text;
  }

  #real(): Response {
    return (this.#streamed ??= new Response(this.#text, { headers: this.headers }));
  }

  #take(): string {
    if (this.#used) throw new TypeError('Body is unusable: Body has already been read');
    this.#used = true;
    return this.#text;
  }

  // Node's types declare these as fields, which a subclass may not override with methods.
  static {
    const method = (value: (this: TextResponse) => unknown): PropertyDescriptor => ({
      value,
      writable: true,
      configurable: true,
    });
    const getter = (get: (this: TextResponse) => unknown): PropertyDescriptor => ({ get, configurable: true });
    Object.defineProperties(this.prototype, {
      body: getter(function () {
        return this.#real().body;
      }),
      bodyUsed: getter(function () {
        return this.#used || this.#streamed?.bodyUsed === true;
      }),
      text: method(async function () {
        return this.#streamed ? this.#streamed.text() : this.#take();
      }),
      json: method(async function () {
        return JSON.parse(this.#streamed ? await this.#streamed.text() : this.#take());
      }),
      clone: method(function () {
        return new TextResponse(this.#text, this);
      }),
    });
    for (const name of ['arrayBuffer', 'blob', 'bytes', 'formData']) {
      Object.defineProperty(
        this.prototype,
        name,
        method(function () {
          return Reflect.get(this.#real(), name).call(this.#real());
        }),
      );
    }
  }
}

export function textResponse(
  text: string,
  status = 200,
  type = 'application/json',
  headers?: Readonly<Record<string, string>>,
): Response {
  const response = new TextResponse(text, { status, statusText: STATUS_CODES[status] });
  // Setting is several times cheaper than converting an init record.
  response.headers.set('content-type', type);
  for (const name in headers) response.headers.set(name, headers[name] as string);
  return response;
}

export interface BodySource {
  /** The next chunk, or undefined at the end. A rejection breaks the stream. */
  next(): Uint8Array | string | undefined | Promise<Uint8Array | string | undefined>;
  /** The client cancelled the body or aborted the request. */
  onLeave(): void;
}

/** A Response whose body is drawn from `source` only as the client reads it. */
export function streamResponse(type: string, source: BodySource, signal: AbortSignal | null | undefined): Response {
  let open = true;
  let controller: ReadableStreamDefaultController<Uint8Array>;
  const end = (how: () => void): void => {
    if (!open) return;
    open = false;
    signal?.removeEventListener('abort', onAbort);
    how();
  };
  const onAbort = (): void =>
    end(() => {
      source.onLeave();
      controller.error(signal?.reason);
    });
  const push = (chunk: Uint8Array | string | undefined): void => {
    if (chunk === undefined) end(() => controller.close());
    else if (open) controller.enqueue(typeof chunk === 'string' ? encoder.encode(chunk) : chunk);
  };
  const body = new ReadableStream<Uint8Array>(
    {
      start: (given) => void (controller = given),
      pull() {
        const chunk = source.next();
        return chunk instanceof Promise ? chunk.then(push, (error) => end(() => controller.error(error))) : push(chunk);
      },
      cancel: () => end(() => source.onLeave()),
    },
    { highWaterMark: 0 },
  );
  signal?.addEventListener('abort', onAbort);
  const response = new Response(body, { statusText: 'OK' });
  response.headers.set('content-type', type);
  return response;
}

/** A 200 whose JSON stops half-way: with a reset, or, as a proxy would end it, cleanly. */
export function cutResponse(
  text: string,
  breakOff: (() => Promise<never>) | undefined,
  signal: AbortSignal | null | undefined,
): Response {
  const chunks = [text.slice(0, Math.max(1, text.length >> 1))];
  return streamResponse('application/json', { next: () => chunks.pop() ?? breakOff?.(), onLeave() {} }, signal);
}

import { parseJson } from '../../../json.js';
import { proxyErrorPage } from '../../../scenario/faults/request-faults.js';
import { FAILURE_LOOKS } from '../../../scenario/faults/tool-failures.js';
import { RESULT_SIZES, type InjectedFailure, type SpoiltResult } from '../../../scenario/faults/tool-faults.js';
import { filler } from '../../../scenario/filler.js';
import { redact } from '../../../secrets/mask.js';
import { noteSecretAddress } from '../../../secrets/sources.js';
import { retryAfterHeader } from '../../../wires/common.js';
import type { Context } from '../context.js';
import type { HttpHandler } from '../loop.js';
import { never, type AnyFunction } from '../real.js';
import { resetError, stall, type Exchange } from '../transports/exchange.js';
import { cutResponse, textResponse } from '../transports/responses.js';
import { enterSite, type Attempt, type Medium } from './attempt.js';

/** The handlers that would take the request, found without running their resolvers. */
async function matching(handlers: readonly HttpHandler[], request: Request): Promise<HttpHandler[]> {
  const verdicts = await Promise.all(
    handlers.map((handler) => (Reflect.get(handler, 'test') as AnyFunction | undefined)?.call(handler, { request })),
  );
  return handlers.filter((_, index) => verdicts[index]);
}

async function resolve(handlers: readonly HttpHandler[], request: Request): Promise<Response> {
  for (const handler of handlers) {
    let response: Response | undefined;
    try {
      response = (await handler.run?.({ request, requestId: crypto.randomUUID() }))?.response;
    } catch (error) {
      // As msw answers for a handler that throws.
      const { name, message, stack } = error instanceof Error ? error : new Error(String(error));
      return textResponse(JSON.stringify({ name, message, stack }), 500);
    }
    if (response?.type === 'error') throw resetError('headers');
    if (response) return response;
  }
  return textResponse('{"error":"No handler gave a response."}', 404);
}

/** A client that aborts does not wait for the handler, which runs on. */
function untilAborted(work: Promise<Response>, signal: Exchange['signal']): Promise<Response> {
  if (!signal) return work;
  return new Promise((settle, reject) => {
    const onAbort = (): void => reject(signal.reason);
    if (signal.aborted) onAbort();
    signal.addEventListener('abort', onAbort, { once: true });
    work.then(settle, reject).finally(() => signal.removeEventListener('abort', onAbort));
  });
}

/** The `tool.` faults, as a server or a network would show them. */
class HttpMedium implements Medium<Response> {
  constructor(
    private readonly attempt: Attempt,
    private readonly exchange: Exchange,
    readonly work: () => Promise<Response>,
  ) {}

  get signal(): Exchange['signal'] {
    return this.exchange.signal;
  }

  hang(): Promise<never> {
    return stall('headers', this.exchange);
  }

  fail({ failure, retryAfterMs, connection }: InjectedFailure): (healthy: Response | undefined) => Promise<Response> {
    return async (healthy) => {
      if (connection === 'breaks-in-reply') {
        this.attempt.end('failed', resetError('body'));
        return cutResponse((await healthy?.text()) ?? '', () => Promise.reject(resetError('body')), this.signal);
      }
      if (failure === 'network') throw resetError('headers');
      const { status = 500, message } = FAILURE_LOOKS[failure];
      return textResponse(
        JSON.stringify({ error: message }),
        status,
        'application/json',
        retryAfterHeader(retryAfterMs),
      );
    };
  }

  async spoil(result: SpoiltResult, healthy: Response): Promise<Response> {
    if (result === 'undefined' || result === 'null') return textResponse('');
    if (result === 'bigint') return textResponse(proxyErrorPage('200 OK'), 200, 'text/html');
    const text = await healthy.text();
    if (result === 'cycle') return cutResponse(text, undefined, this.signal);
    const bytes = RESULT_SIZES[result] ?? 0;
    const padded = text.startsWith('{')
      ? JSON.stringify({ ...(parseJson(text) as object), details: filler(bytes) })
      : text + ' '.repeat(bytes);
    return textResponse(padded, healthy.status, healthy.headers.get('content-type') ?? undefined);
  }
}

/** Answers from the loop file's msw handlers. Undefined if none of them takes the request. */
export async function serveHttpTool(context: Context, exchange: Exchange): Promise<Response | undefined> {
  const { loop } = context.stage.scene;
  if (!loop.handlers?.length) return undefined;
  const request = exchange.request();
  const handlers = await matching(loop.handlers, request);
  if (handlers.length === 0) return undefined;
  const site = {
    name: redact(handlers[0]?.info?.header ?? `${exchange.method} ${exchange.url.origin}`),
    kind: 'http',
    traits: ['http'],
  } as const;
  noteSecretAddress(exchange.url);
  const body = await request.clone().text();
  const argsText = `${exchange.url.pathname}${exchange.url.search} ${body}`.trim();
  const attempt = enterSite(context, { site, args: [request.headers, parseJson(body)], texts: [argsText] })?.attempt;
  if (!attempt) return never();
  try {
    const response = await attempt.run(
      new HttpMedium(attempt, exchange, () => untilAborted(resolve(handlers, request), exchange.signal)),
    );
    attempt.end(response.status < 400 ? 'returned' : 'failed', response.status);
    return response;
  } catch (error) {
    attempt.end('failed', error);
    throw error;
  }
}

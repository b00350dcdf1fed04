import { parseJson } from '../../../json.js';
import { FAULTS } from '../../../scenario/faults/index.js';
import type { Fault } from '../../../scenario/scenario.js';
import { redact } from '../../../secrets/mask.js';
import { noteSecretAddress } from '../../../secrets/sources.js';
import { retryAfterHeader } from '../../../wires/common.js';
import { beginAttempt, filler, type Attempt } from './attempt.js';
import { enclosingCall, type Context } from '../context.js';
import { resetError, stall, type Exchange } from '../transports/exchange.js';
import type { HttpHandler } from '../loop.js';
import { never, type AnyFunction } from '../real.js';
import { cutResponse, proxyErrorPage, textResponse } from '../transports/responses.js';
import { failureOf, LOOKS } from './tool-errors.js';

const plays = ({ kind }: Fault): boolean => kind in FAULTS && kind !== 'tool.non-error';

/** The handlers that would take the request, found without running their resolvers. */
async function matching(handlers: readonly HttpHandler[], request: Request): Promise<HttpHandler[]> {
  const verdicts = await Promise.all(
    handlers.map((handler) => (Reflect.get(handler, 'test') as AnyFunction | undefined)?.call(handler, { request })),
  );
  return handlers.filter((_, index) => verdicts[index]);
}

async function resolve(handlers: readonly HttpHandler[], request: Request): Promise<Response> {
  for (const handler of handlers) {
    const response = (await handler.run?.({ request, requestId: crypto.randomUUID() }))?.response;
    if (response?.type === 'error') throw resetError('headers');
    if (response) return response;
  }
  return textResponse('{"error":"No handler gave a response."}', 404);
}

/** The `tool.` faults, as a server or a network would show them. */
async function play(attempt: Attempt, exchange: Exchange, healthy: () => Promise<Response>): Promise<Response> {
  const { fault } = attempt.run;
  const { kind = '', variant = 0 } = fault ?? {};
  if (kind === 'tool.hang' || kind === 'tool.timeout') return stall('headers', exchange);
  const failure = fault && failureOf(fault);
  const response = !failure || kind === 'tool.result-lost' ? await attempt.work(healthy()) : undefined;
  await attempt.pause(exchange.signal);
  if (kind === 'tool.result-lost' && variant % 2) {
    attempt.end('failed', resetError('body'));
    return cutResponse((await response?.text()) ?? '', () => Promise.reject(resetError('body')), exchange.signal);
  }
  if (failure === 'network') throw resetError('headers');
  if (failure) {
    const { status = 500, message } = LOOKS[failure];
    return textResponse(
      JSON.stringify({ error: message }),
      status,
      'application/json',
      retryAfterHeader(fault.retryAfterMs),
    );
  }
  if (kind === 'tool.no-result') return textResponse('');
  if (kind === 'tool.unserialisable')
    return variant % 2 ? cutResponse((await response?.text()) ?? '', undefined, exchange.signal) : proxyErrorPage(200);
  if (kind !== 'tool.huge') return response as Response;
  const text = (await response?.text()) ?? '';
  const padded = text.startsWith('{')
    ? JSON.stringify({ ...(parseJson(text) as object), details: filler() })
    : text + ' '.repeat(filler().length);
  return textResponse(padded, response?.status, response?.headers.get('content-type') ?? undefined);
}

/** Answers from the loop file's msw handlers. Undefined if none of them takes the request. */
export async function serveHttpTool(context: Context, exchange: Exchange): Promise<Response | undefined> {
  const { stage } = context;
  if (!stage.loop.handlers?.length) return undefined;
  const request = exchange.request();
  const handlers = await matching(stage.loop.handlers, request);
  if (handlers.length === 0) return undefined;
  const site = {
    name: redact(handlers[0]?.info?.header ?? `${exchange.method} ${exchange.url.origin}`),
    kind: 'http',
  } as const;
  noteSecretAddress(exchange.url);
  const body = await request.clone().text();
  const argsText = `${exchange.url.pathname}${exchange.url.search} ${body}`.trim();
  const call = stage.tools.attribute(site, argsText, enclosingCall(context));
  const attempt =
    call && beginAttempt(context, { site, call, args: [request.headers, parseJson(body)], argsText, plays });
  if (!attempt) return never();
  try {
    const response = await play(attempt, exchange, () => resolve(handlers, request));
    attempt.end(response.ok ? 'returned' : 'failed', response.status);
    return response;
  } catch (error) {
    attempt.end('failed', error);
    throw error;
  }
}

import { isObject, parseJson } from '../../../json.js';
import { redact } from '../../../secrets/mask.js';
import { MASK } from '../../../secrets/shapes.js';
import { noteSecretHeaders } from '../../../secrets/sources.js';
import { auxiliaryRoute } from '../../../wires/auxiliary.js';
import { wireFor } from '../../../wires/index.js';
import { currentContext, type Context } from '../context.js';
import type { Exchange } from './exchange.js';
import { allowsHost, blockHost } from '../guard/rules.js';
import { serveHttpTool } from '../tools/http-tools.js';
import { serveModel } from './model-requests.js';
import { never } from '../real.js';
import { textResponse } from './responses.js';

function serveIfModel(context: Context, exchange: Exchange, text: string): Promise<Response | undefined> {
  return serveModel(context, exchange, text) ?? serveOther(context, exchange);
}

/**
 * Answers a request from inside the process. Undefined where the loop file lets it out.
 * It is not `async`, and so may throw: before Node 24 each promise costs the context's hooks.
 */
export function route(exchange: Exchange): Promise<Response | undefined> {
  const context = currentContext();
  if (!context) return never();
  const { url, method, signal } = exchange;
  signal?.throwIfAborted();
  const { detailed, simulator } = context.stage.scene;
  if (detailed) noteSecretHeaders(exchange.headers(), url);
  if (method !== 'POST' || !wireFor(simulator.memory.wires, url.pathname)) return serveOther(context, exchange);
  const text = exchange.text();
  return typeof text === 'string'
    ? serveIfModel(context, exchange, text)
    : text.then((read) => serveIfModel(context, exchange, read));
}

async function serveOther(context: Context, exchange: Exchange): Promise<Response | undefined> {
  const { url, method } = exchange;
  const { memory } = context.stage.scene.simulator;
  const auxiliary = method === 'POST' ? auxiliaryRoute(url.host + url.pathname) : undefined;
  const handled = await serveHttpTool(context, exchange);
  if (handled) return handled;
  if (auxiliary) {
    const body = parseJson(await exchange.text());
    const answer = auxiliary(isObject(body) ? body : {}, memory.nextId());
    if (answer) return textResponse(JSON.stringify(answer));
  }
  if (allowsHost(url.hostname, Number(url.port) || (url.protocol === 'https:' ? 443 : 80))) return undefined;
  // To msw, `*` matches the part of the address that is masked.
  const address = redact(url.origin + url.pathname).replaceAll(MASK, '*');
  const handler = `handlers: [http.${method.toLowerCase()}(${JSON.stringify(address)}, …)]`;
  throw new TypeError('fetch failed', {
    cause: blockHost('network', url.hostname, `${method} ${url.origin}${url.pathname}`, handler),
  });
}

export function exchangeOf(request: Request, signal: AbortSignal | null | undefined, unlimited: boolean): Exchange {
  return {
    url: new URL(request.url),
    method: request.method,
    signal,
    unlimited,
    text: () => request.clone().text(),
    headers: () => request.headers,
    request: () => request,
  };
}

/** Building a Request costs more than the rest of a reply, so the SDKs' usual call goes without one. */
function describeFetch(input: string | URL | Request, init: RequestInit | undefined): Exchange {
  if (input instanceof Request || typeof init?.body !== 'string') {
    const request = new Request(input, init);
    // A Request hides its dispatcher. Only Google's SDK is known to set one there, to lift the stall limits.
    const unlimited = init?.dispatcher !== undefined || request.headers.has('x-goog-api-client');
    // The copy's signal follows the original only weakly, and could be collected before it fires.
    return exchangeOf(request, init?.signal ?? (input instanceof Request ? input.signal : undefined), unlimited);
  }
  const { body } = init;
  return {
    url: new URL(input),
    method: init.method?.toUpperCase() ?? 'GET',
    signal: init.signal,
    unlimited: init.dispatcher !== undefined,
    text: () => body,
    headers: () => new Headers(init.headers),
    request: () => new Request(input, init),
  };
}

export type Router = (exchange: Exchange) => Promise<Response | undefined>;

export function installFetch(router: Router): void {
  const realFetch = globalThis.fetch;
  globalThis.fetch = async function fetch(input, init) {
    const exchange = describeFetch(input, init);
    const isHttp = exchange.url.protocol === 'https:' || exchange.url.protocol === 'http:';
    return (
      (isHttp ? await router(exchange) : undefined) ??
      realFetch(exchange.request(), { dispatcher: init?.dispatcher, signal: exchange.signal })
    );
  };
}

import { exchangeOf, type Exchange, type Router } from './exchange.js';
import { stallLimitMs } from './stall-limits.js';

const REDIRECTS = [301, 302, 303, 307, 308];
const MAX_REDIRECTS = 20;

/** Building a Request costs more than the rest of a reply, so the SDKs' usual call goes without one. */
function describeFetch(input: string | URL | Request, init: RequestInit | undefined): Exchange {
  const limitOf: Exchange['stallLimitMs'] = (phase) => stallLimitMs(phase, init?.dispatcher);
  if (input instanceof Request || typeof init?.body !== 'string') {
    const request = new Request(input, init);
    // A Request hides its dispatcher. Only Google's SDK is known to set one there, to lift the stall limits.
    const hidesDispatcher = input instanceof Request && request.headers.has('x-goog-api-client');
    // The copy's signal follows the original only weakly, and could be collected before it fires.
    const signal = init?.signal ?? (input instanceof Request ? input.signal : undefined);
    return exchangeOf(request, signal, hidesDispatcher ? undefined : limitOf);
  }
  const { body } = init;
  return {
    url: new URL(input),
    method: init.method?.toUpperCase() ?? 'GET',
    signal: init.signal,
    stallLimitMs: limitOf,
    text: () => body,
    headers: () => new Headers(init.headers),
    request: () => new Request(input, init),
  };
}

const failure = (reason: string): TypeError => new TypeError('fetch failed', { cause: new Error(reason) });

/** The request that follows a redirect, by the rules of the Fetch standard. */
async function redirected(exchange: Exchange, status: number, location: string): Promise<Exchange> {
  const url = new URL(location, exchange.url);
  const headers = new Headers(exchange.headers());
  const becomesGet = status === 303 ? exchange.method !== 'HEAD' : status < 303 && exchange.method === 'POST';
  const method = becomesGet ? 'GET' : exchange.method;
  if (url.origin !== exchange.url.origin) for (const name of ['authorization', 'cookie']) headers.delete(name);
  if (becomesGet) for (const name of ['content-type', 'content-length']) headers.delete(name);
  const body = method === 'GET' || method === 'HEAD' ? undefined : await exchange.text();
  return exchangeOf(new Request(url, { method, headers, body }), exchange.signal, exchange.stallLimitMs);
}

export function installFetch(router: Router): void {
  const realFetch = globalThis.fetch;
  globalThis.fetch = async function fetch(input, init) {
    let exchange = describeFetch(input, init);
    for (let redirects = 0; ; redirects++) {
      const isHttp = exchange.url.protocol === 'https:' || exchange.url.protocol === 'http:';
      const response = isHttp ? await router(exchange) : undefined;
      if (!response) return realFetch(exchange.request(), { dispatcher: init?.dispatcher, signal: exchange.signal });
      const location = REDIRECTS.includes(response.status) ? response.headers.get('location') : null;
      const mode = init?.redirect ?? (input instanceof Request ? input.redirect : 'follow');
      if (location === null || mode === 'manual') {
        if (redirects > 0) Object.defineProperty(response, 'redirected', { value: true });
        return Object.defineProperty(response, 'url', { value: exchange.url.href.split('#')[0], configurable: true });
      }
      if (mode === 'error') throw failure('unexpected redirect');
      if (redirects >= MAX_REDIRECTS) throw failure('redirect count exceeded');
      exchange = await redirected(exchange, response.status, location);
    }
  };
}

import { wait } from '../clock/clock.js';

export type Phase = 'headers' | 'body';

/** An HTTP request from the code under test, through `fetch`, `node:http` or `node:http2`. */
export interface Exchange {
  readonly url: URL;
  readonly method: string;
  readonly signal?: AbortSignal | null;
  /** How long its client lets the headers, or the next piece of the body, take. */
  readonly stallLimitMs: (phase: Phase) => number;
  readonly text: () => string | Promise<string>;
  readonly headers: () => Headers;
  readonly request: () => Request;
}

function fetchError(phase: Phase, message: string, fields: object): TypeError {
  return new TypeError(phase === 'headers' ? 'fetch failed' : 'terminated', {
    cause: Object.assign(new Error(message), fields),
  });
}

export function resetError(phase: Phase): TypeError {
  return fetchError(phase, 'read ECONNRESET', { code: 'ECONNRESET', errno: -104, syscall: 'read' });
}

/** Says nothing until the client, or Node, gives up. */
export async function stall(phase: Phase, { signal, stallLimitMs }: Exchange): Promise<never> {
  await wait(stallLimitMs(phase), signal);
  const part = phase === 'headers' ? 'Headers' : 'Body';
  throw fetchError(phase, `${part} Timeout Error`, {
    name: `${part}TimeoutError`,
    code: `UND_ERR_${part.toUpperCase()}_TIMEOUT`,
  });
}

/** Only `fetch` has stall limits that the loop did not set. */
export function exchangeOf(
  request: Request,
  signal: AbortSignal | null | undefined,
  stallLimitMs: Exchange['stallLimitMs'] = () => Infinity,
): Exchange {
  return {
    url: new URL(request.url),
    method: request.method,
    signal,
    stallLimitMs,
    text: () => request.clone().text(),
    headers: () => request.headers,
    request: () => request,
  };
}

/** Undefined where the loop file lets the request out. */
export type Router = (exchange: Exchange) => Promise<Response | undefined>;

/** What Node's own clients report in place of `fetch`'s outer error. */
export function causeOf(error: unknown): Error {
  return ((error as Error).cause ?? error) as Error;
}

import { wait } from '../clock/clock.js';

/** Node's `fetch` gives up on headers, or on a silent body, after this long. */
const STALL_LIMIT_MS = 300_000;

/** An HTTP request from the code under test, through `fetch` or `node:http`. */
export interface Exchange {
  readonly url: URL;
  readonly method: string;
  readonly signal?: AbortSignal | null;
  /** The client has no stall limits: it is on `node:http`, or brings its own dispatcher. */
  readonly unlimited: boolean;
  readonly text: () => string | Promise<string>;
  readonly headers: () => Headers;
  readonly request: () => Request;
}

type Phase = 'headers' | 'body';

function fetchError(phase: Phase, message: string, fields: object): TypeError {
  return new TypeError(phase === 'headers' ? 'fetch failed' : 'terminated', {
    cause: Object.assign(new Error(message), fields),
  });
}

export function resetError(phase: Phase): TypeError {
  return fetchError(phase, 'read ECONNRESET', { code: 'ECONNRESET', errno: -104, syscall: 'read' });
}

/** Says nothing until the client, or Node, gives up. */
export async function stall(
  phase: Phase,
  { signal, unlimited }: Pick<Exchange, 'signal' | 'unlimited'>,
): Promise<never> {
  await wait(unlimited ? Infinity : STALL_LIMIT_MS, signal);
  const part = phase === 'headers' ? 'Headers' : 'Body';
  throw fetchError(phase, `${part} Timeout Error`, {
    name: `${part}TimeoutError`,
    code: `UND_ERR_${part.toUpperCase()}_TIMEOUT`,
  });
}

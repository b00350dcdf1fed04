import type { ProviderAnswer, ProviderRequest } from '../../harness/hosts/node/observe.js';

/** These describe one connection or one encoding of the body, which the other side of the gate does not share. */
const HOP_HEADERS = new Set(['connection', 'content-encoding', 'content-length', 'host', 'transfer-encoding']);

const endToEnd = (headers: Iterable<[string, string]>): [string, string][] =>
  [...headers].filter(([name]) => !HOP_HEADERS.has(name));

/** The one way to the real provider. It is outside the worker, so the loop can neither go round it nor past its cap. */
export class ProviderGate {
  requests = 0;

  constructor(readonly cap: number) {}

  get isSpent(): boolean {
    return this.requests >= this.cap;
  }

  readonly forward = async ({ url, headers, body }: ProviderRequest): Promise<ProviderAnswer> => {
    if (this.isSpent) return { capReached: true };
    this.requests++;
    try {
      // A redirect would be a request that nobody counted, to a place that nobody checked.
      const response = await fetch(url, { method: 'POST', headers: endToEnd(headers), body, redirect: 'manual' });
      return { status: response.status, headers: endToEnd(response.headers), body: await response.text() };
    } catch (error) {
      return { failure: String((error as Error).cause ?? error) };
    }
  };
}

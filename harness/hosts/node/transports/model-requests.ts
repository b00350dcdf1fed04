import { entry } from '../../../json.js';
import type { RequestDirective, RequestReceived } from '../../../simulator/protocol.js';
import { jobAskedAfter, wireFor } from '../../../wires/index.js';
import { wait } from '../clock/clock.js';
import type { Context } from '../context.js';
import { never } from '../real.js';
import type { Stage } from '../stage.js';
import { resetError, stall, type Exchange } from './exchange.js';
import { streamResponse, textResponse } from './responses.js';

const POLL_MS = 200;

type Bytes = Uint8Array | string | undefined;

/** The connection of one model request. It does as the simulator says. */
class Connection {
  constructor(
    private readonly stage: Stage,
    private readonly id: number,
    private readonly exchange: Exchange,
  ) {}

  #next(): RequestDirective {
    return this.stage.tell({ type: 'ready', id: this.id });
  }

  #leave(gaveUp = this.exchange.signal?.aborted === true): void {
    this.stage.tell({ type: 'left', id: this.id, gaveUp });
  }

  /** Follows directives until there is a response. */
  async respond(first: RequestDirective): Promise<Response> {
    const { stage, exchange } = this;
    let directive = first;
    for (; directive.do === 'wait' || directive.do === 'stall'; directive = this.#next()) {
      stage.virtualWaits++;
      try {
        await (directive.do === 'wait' ? wait(directive.ms, exchange.signal) : stall('headers', exchange));
      } catch (error) {
        this.#leave();
        throw error;
      } finally {
        stage.virtualWaits--;
      }
    }
    switch (directive.do) {
      case 'respond':
        return textResponse(directive.body, directive.status, directive.contentType, directive.headers);
      case 'open':
        return streamResponse(
          directive.contentType,
          { next: () => this.#read(), onLeave: () => this.#leave(true) },
          exchange.signal,
        );
      case 'reset':
        throw resetError('headers');
      case 'custom-reply':
        return this.#custom(directive.kind);
      default:
        return never();
    }
  }

  async #custom(kind: string): Promise<Response> {
    const { stage, id } = this;
    let status: number | undefined;
    let body: string | undefined;
    try {
      const response: Response = await entry(stage.scene.loop.faults, kind)?.();
      status = response.status;
      if (stage.scene.detailed) body = await response.clone().text();
      return response;
    } finally {
      stage.tell({ type: 'custom-reply', id, status, body });
    }
  }

  /** The body's next chunk, or undefined at its end. */
  #read(): Bytes | Promise<Bytes> {
    const directive = this.#next();
    switch (directive.do) {
      case 'send':
        return directive.bytes;
      case 'wait':
        return wait(directive.ms).then(() => this.#read());
      case 'stall':
        return stall('body', this.exchange).finally(() => this.#leave());
      case 'reset':
        return Promise.reject(resetError('body'));
      case 'close':
        return undefined;
      default:
        return never();
    }
  }
}

/** Where the request goes, with the headers that its wire needs. Undefined if no wire has that address. */
export function modelAddress({ stage }: Context, exchange: Exchange): RequestReceived['address'] | undefined {
  const { host, pathname: path, search: query } = exchange.url;
  const address = { host, path, query };
  const wire = exchange.method === 'POST' ? wireFor(stage.scene.simulator.memory.wires, address) : undefined;
  if (!wire?.headers) return wire && address;
  const sent = exchange.headers();
  return { ...address, headers: Object.fromEntries(wire.headers.map((name) => [name, sent.get(name) ?? ''])) };
}

/** Has the simulator answer a POST. Undefined if it is no model request. */
export function serveModel(
  { stage, inside }: Context,
  exchange: Exchange,
  address: RequestReceived['address'],
  body: string,
): Promise<Response> | undefined {
  const id = stage.nextId();
  const directive = stage.tell({ type: 'request', id, inside, address, body });
  if (directive.do === 'pass') return undefined;
  stage.locate(id, directive.do === 'stall');
  return new Connection(stage, id, exchange).respond(directive);
}

/** Has the simulator answer a request about a background job. Undefined if it is about none. */
export async function servePoll({ stage }: Context, { url, signal }: Exchange): Promise<Response | undefined> {
  if (!jobAskedAfter(stage.scene.simulator.memory.wires, url.pathname)) return undefined;
  // It takes time, or a loop that polls without a pause would never see the job end.
  await wait(POLL_MS, signal);
  const directive = stage.tell({ type: 'poll', path: url.pathname });
  return directive.do === 'respond' ? textResponse(directive.body) : directive.do === 'pass' ? undefined : never();
}

import { AsyncLocalStorage } from 'node:async_hooks';
import http from 'node:http';
import https from 'node:https';
import { createRequire } from 'node:module';
import { Socket } from 'node:net';
import type * as Interceptors from '@mswjs/interceptors/ClientRequest';
import { objectsIn } from '../../../json.js';
import { VirtualTimer, wait } from '../clock/clock.js';
import { causeOf, exchangeOf, type Router } from './exchange.js';
import type { AnyFunction } from '../real.js';

const CLIENT_FUNCTIONS = [http, https].flatMap((module) => ['request', 'get'].map((name) => [module, name] as const));

/** What the interceptor's listener is not told of a request. */
interface Connection {
  /** Aborts when the client gives its request up. */
  readonly signal: AbortSignal;
  socket?: Socket;
}

const connections = new AsyncLocalStorage<Connection>();

/** A socket's idle timeout runs on Node's internal timers, which the clock cannot reach. */
function useVirtualTimeout(socket: Socket): void {
  let timer: VirtualTimer | undefined;
  socket.setTimeout = (delayMs, onTimeout) => {
    timer?.close();
    timer = delayMs > 0 ? new VirtualTimer(() => socket.emit('timeout'), delayMs) : undefined;
    if (onTimeout) socket[delayMs > 0 ? 'once' : 'off']('timeout', onTimeout);
    return socket;
  };
  const { push } = socket;
  socket.push = (...args) => {
    timer?.refresh();
    return push.apply(socket, args);
  };
  socket.once('close', () => timer?.close());
}

/** openai 4 and older Anthropic SDKs rely on agentkeepalive's timeout, but an agent never sees a mocked socket. */
function keepAgentTimeout(args: unknown[], request: http.ClientRequest, socket: Socket): void {
  const { agent } = objectsIn(args).find((options) => options.agent?.timeoutSocketCount !== undefined) ?? {};
  if (!agent?.options.timeout) return;
  socket.setTimeout(agent.options.timeout, () => {
    if (request.listenerCount('timeout') === 0)
      breakOff(socket, Object.assign(new Error('Socket timeout'), { code: 'ERR_SOCKET_TIMEOUT' }));
  });
}

/** The mocked socket's own method emits the error twice. */
function breakOff(socket: Socket | undefined, error: Error): void {
  if (socket) Socket.prototype.destroy.call(socket, error);
}

/** The interceptor would join the chunks, and end a broken body as if it were whole. */
function asOnTheWire(response: Response, connection: Connection | undefined): Response {
  const reader = response.body?.getReader();
  if (!reader) return response;
  const body = new ReadableStream(
    {
      async pull(controller) {
        await wait(1);
        try {
          const { done, value } = await reader.read();
          if (done) controller.close();
          else controller.enqueue(value);
        } catch (error) {
          if (!connection?.signal.aborted) breakOff(connection?.socket, causeOf(error));
          throw error;
        }
      },
    },
    { highWaterMark: 0 },
  );
  const sent = new Response(body, response);
  if (!sent.headers.has('content-length')) sent.headers.set('transfer-encoding', 'chunked');
  return sent;
}

function intercept(router: Router): void {
  const { ClientRequestInterceptor } = createRequire(import.meta.url)(
    '@mswjs/interceptors/ClientRequest',
  ) as typeof Interceptors;
  const interceptor = new ClientRequestInterceptor();
  interceptor.on('request', async ({ request, controller }) => {
    const connection = connections.getStore();
    const signal = connection?.signal;
    try {
      const response = await router(exchangeOf(request, signal));
      if (response) controller.respondWith(asOnTheWire(response, connection));
    } catch (error) {
      if (!signal?.aborted) controller.errorWith(causeOf(error));
    }
  });
  interceptor.apply();
}

/** Serves `node:http` clients through msw's interceptors, which load on first use: most loops never need them. */
export function installNodeHttp(router: Router): void {
  const inner = CLIENT_FUNCTIONS.map(([module, name]) => Reflect.get(module, name) as AnyFunction);
  let intercepting = false;
  const expose = (functions: AnyFunction[]): void =>
    CLIENT_FUNCTIONS.forEach(([module, name], index) => Reflect.set(module, name, functions[index]));
  const outer = CLIENT_FUNCTIONS.map((_, index): AnyFunction => (...args) => {
    if (!intercepting) {
      intercepting = true;
      expose(inner);
      intercept(router);
      CLIENT_FUNCTIONS.forEach(([module, name], at) => (inner[at] = Reflect.get(module, name)));
      expose(outer);
    }
    const controller = new AbortController();
    const connection: Connection = { signal: controller.signal };
    const request = connections.run(connection, inner[index] as AnyFunction, ...args) as http.ClientRequest;
    request.prependOnceListener('socket', (socket) => {
      connection.socket = socket;
      useVirtualTimeout(socket);
      keepAgentTimeout(args, request, socket);
      const timeoutMs = Reflect.get(request, 'timeout') as number | undefined;
      if (timeoutMs) socket.setTimeout(timeoutMs);
    });
    request.once('close', () => controller.abort());
    return request;
  });
  expose(outer);
}

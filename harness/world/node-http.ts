import { AsyncLocalStorage } from 'node:async_hooks';
import http from 'node:http';
import https from 'node:https';
import { createRequire } from 'node:module';
import type { Socket } from 'node:net';
import type * as Interceptors from '@mswjs/interceptors/ClientRequest';
import { VirtualTimer } from './clock.js';
import { exchangeOf, type Router } from './network.js';
import type { AnyFunction } from './real.js';

const CLIENT_FUNCTIONS = [http, https].flatMap((module) => ['request', 'get'].map((name) => [module, name] as const));

/** Tells the interceptor's listener when the client has given its request up. */
const leaving = new AsyncLocalStorage<AbortSignal>();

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

function intercept(router: Router): void {
  const { ClientRequestInterceptor } = createRequire(import.meta.url)(
    '@mswjs/interceptors/ClientRequest',
  ) as typeof Interceptors;
  const interceptor = new ClientRequestInterceptor();
  interceptor.on('request', async ({ request, controller }) => {
    const signal = leaving.getStore();
    try {
      const response = await router(exchangeOf(request, signal, true));
      // The interceptor reads a body through Node's own accessors, which a lazy one bypasses.
      if (response) controller.respondWith(new Response(response.body, response));
    } catch (error) {
      if (!signal?.aborted) controller.errorWith((error as Error).cause ?? (error as Error));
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
    const request = leaving.run(controller.signal, inner[index] as AnyFunction, ...args) as http.ClientRequest;
    request.prependOnceListener('socket', (socket) => {
      useVirtualTimeout(socket);
      const timeoutMs = Reflect.get(request, 'timeout') as number | undefined;
      if (timeoutMs) socket.setTimeout(timeoutMs);
    });
    request.once('close', () => controller.abort());
    return request;
  });
  expose(outer);
}

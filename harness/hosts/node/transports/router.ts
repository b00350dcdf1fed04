import { isObject, parseJson } from '../../../json.js';
import { redact } from '../../../secrets/mask.js';
import { MASK } from '../../../secrets/shapes.js';
import { noteSecretHeaders } from '../../../secrets/sources.js';
import { auxiliaryRoute } from '../../../wires/auxiliary.js';
import { isUnknownModelRequest } from '../../../wires/unknown.js';
import { contextFor, currentContext, type Context } from '../context.js';
import type { Exchange } from './exchange.js';
import { allowsHost, blockHost, blockUnknownProtocol } from '../guard/rules.js';
import { serveHttpTool } from '../tools/http-tools.js';
import { modelAddress, serveModel, servePoll } from './model-requests.js';
import { never } from '../real.js';
import { textResponse } from './responses.js';

/**
 * Answers a request from inside the process. Undefined where the loop file lets it out.
 * It is not `async`, and so may throw: before Node 24 each promise costs the context's hooks.
 */
export function route(exchange: Exchange): Promise<Response | undefined> {
  const context = currentContext();
  if (!context) return never();
  exchange.signal?.throwIfAborted();
  if (context.stage.scene.detailed) noteSecretHeaders(exchange.headers(), exchange.url);
  const address = modelAddress(context, exchange);
  if (!address) return serveOther(context, exchange);
  context.stage.scene.observations?.clients.push(exchange.headers().get('x-goog-api-client') ?? '');
  const serve = (body: string): Promise<Response | undefined> =>
    serveModel(
      contextFor(context, () => body),
      exchange,
      address,
      body,
    ) ?? serveOther(context, exchange);
  const text = exchange.text();
  return typeof text === 'string' ? serve(text) : text.then(serve);
}

async function serveOther(context: Context, exchange: Exchange): Promise<Response | undefined> {
  const { url, method } = exchange;
  const { memory } = context.stage.scene.simulator;
  const auxiliary = method === 'POST' ? auxiliaryRoute(url.host + url.pathname) : undefined;
  const handled = (await servePoll(context, exchange)) ?? (await serveHttpTool(context, exchange));
  if (handled) return handled;
  if (auxiliary) {
    const body = parseJson(await exchange.text());
    const answer = auxiliary(isObject(body) ? body : {}, memory.nextId());
    if (answer) return textResponse(JSON.stringify(answer));
  }
  if (allowsHost(url.hostname, Number(url.port) || (url.protocol === 'https:' ? 443 : 80))) return undefined;
  const target = `${method} ${url.origin}${url.pathname}`;
  const body = method === 'POST' ? parseJson(await exchange.text()) : undefined;
  // A tool may well call a model that loopcheck does not speak, and can be given a handler for it.
  if (context.inside === undefined && isUnknownModelRequest(url.pathname, body, exchange.headers().has('upgrade')))
    throw new TypeError('fetch failed', { cause: blockUnknownProtocol(target) });
  // To msw, `*` matches the part of the address that is masked.
  const address = redact(url.origin + url.pathname).replaceAll(MASK, '*');
  const handler = `handlers: [http.${method.toLowerCase()}(${JSON.stringify(address)}, …)]`;
  throw new TypeError('fetch failed', {
    cause: blockHost('network', url.hostname, target, handler),
  });
}

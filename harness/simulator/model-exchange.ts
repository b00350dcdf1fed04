import type { Loose } from '../json.js';
import { FAULTS } from '../scenario/faults/index.js';
import type { Fault, Turn } from '../scenario/scenario.js';
import type { ReplyRecord } from '../trace/trace.js';
import { OVERLOADED } from '../wires/common.js';
import { canSend } from '../wires/index.js';
import type { HttpFailure, HttpReply, Wire } from '../wires/wire.js';
import { wait } from '../hosts/node/clock/clock.js';
import type { Asked } from './compose-calls.js';
import { compose, type Composed } from './compose.js';
import type { Context } from '../hosts/node/context.js';
import { resetError, stall, type Exchange } from '../hosts/node/transports/exchange.js';
import { entry } from '../hosts/node/loop.js';
import { never } from '../hosts/node/real.js';
import { cutResponse, proxyErrorPage, textResponse } from '../hosts/node/transports/responses.js';
import { noteDelivered, streamReply } from './streaming.js';

/** Long enough to order events, too short to trip a request timeout. */
const REPLY_MS = 1000;
const FAILURE_MS = 200;
const SLOW_MS = 45_000;

const HTTP_FAILURES: Readonly<Record<string, [HttpFailure, message: string]>> = {
  'model.rate-limit': ['rate-limit', 'Rate limit reached. Please try again later.'],
  'model.quota': ['quota', 'You exceeded your current quota. Check your plan and billing details.'],
  'model.server-error': ['server-error', 'The server had an error while processing your request.'],
  'model.overloaded': ['overloaded', OVERLOADED],
  'model.auth': ['auth', 'API key not valid.'],
  'model.context-overflow': [
    'context-overflow',
    "The prompt is too long: the input token count (210000) exceeds the model's maximum context length of 200000 tokens.",
  ],
};

const EMPTY_REPLY: Turn = { reply: { kind: 'reply.empty' } };

function jsonResponse({ status, headers, body }: HttpReply): Response {
  return textResponse(JSON.stringify(body), status, 'application/json', headers);
}

/** The response for a fault that leaves no reply, or undefined where a reply follows. */
function failureResponse(
  fault: Fault | undefined,
  { stage, wire, request }: Asked,
): Response | Promise<Response> | undefined {
  const { refusal } = request;
  if (refusal && refusal.status !== 200) {
    return jsonResponse({
      ...wire.failure('refused', { message: `Invalid request: ${refusal.message}.` }),
      status: refusal.status ?? 400,
    });
  }
  if (!fault) return undefined;
  const [failure, message = ''] = HTTP_FAILURES[fault.kind] ?? [];
  if (failure) return jsonResponse(wire.failure(failure, { message, retryAfterMs: fault.retryAfterMs }));
  if (fault.kind === 'model.html-error') return proxyErrorPage(502);
  if (fault.kind === 'model.reset') return Promise.reject(resetError('headers'));
  if (fault.kind === 'gateway.error-in-200')
    return jsonResponse({ status: 200, body: { error: { code: 502, message: 'Provider returned error' } } });
  const custom = entry(stage.loop.faults, fault.kind);
  return custom && Promise.resolve().then(() => custom());
}

function wholeReply(asked: Asked, composed: Composed, seen: ReplyRecord, exchange: Exchange): Response {
  const { stage, wire, request, record } = asked;
  const text = JSON.stringify(wire.whole(composed.reply, request));
  record.end = stage.moment();
  if (record.fault?.kind === 'model.cut-body') {
    record.ending = 'failed';
    stage.abortsDuring('back-off', 1);
    return cutResponse(
      text,
      (record.fault.variant ?? 0) % 2 ? undefined : () => Promise.reject(resetError('body')),
      exchange.signal,
    );
  }
  const count = composed.calls.length;
  noteDelivered({ text: composed.reply.text, begun: count, whole: count, finishes: true }, composed, seen);
  record.ending = 'replied';
  record.response = text;
  return textResponse(text);
}

function reply(asked: Asked, turn: Turn, exchange: Exchange): Response | undefined {
  const { stage, wire, request, record } = asked;
  const { fault } = record;
  let composed: Composed;
  try {
    composed = compose(request.refusal ? EMPTY_REPLY : turn, asked);
  } catch (error) {
    return void stage.fail(error);
  }
  const seen: ReplyRecord = {
    text: '',
    calls: [],
    fault: request.refusal ? undefined : composed.fault,
    styles: composed.reply.styles,
  };
  record.reply = seen;
  record.status = 200;
  wire.remember?.(composed.reply, request, !fault || fault.kind === 'model.slow');
  return request.stream ? streamReply(asked, composed, seen, exchange) : wholeReply(asked, composed, seen, exchange);
}

function latencyMs(fault: Fault | undefined): number {
  if (fault?.kind === 'model.slow') return fault.delayMs ?? SLOW_MS;
  return !fault || fault.kind.startsWith('stream.') ? REPLY_MS : FAILURE_MS;
}

async function respond(asked: Asked, turn: Turn, exchange: Exchange): Promise<Response> {
  const { stage, record } = asked;
  const { fault } = record;
  stage.abortsDuring('request', FAILURE_MS / 2);
  try {
    stage.virtualWaits++;
    try {
      await (fault?.kind === 'model.stall' ? stall('headers', exchange) : wait(latencyMs(fault), exchange.signal));
    } finally {
      stage.virtualWaits--;
    }
    stage.outlast('requests', stage.requests.requests.length);
    const failure = failureResponse(fault, asked);
    if (!failure) return reply(asked, turn, exchange) ?? (await never());
    const response = await failure;
    record.status = response.status;
    if (stage.detailed) record.response = await response.clone().text();
    return response;
  } finally {
    if (!record.reply) {
      record.ending = exchange.signal?.aborted ? 'abandoned' : 'failed';
      record.end = stage.moment();
      stage.abortsDuring('back-off', 1);
    }
  }
}

/** Plays the provider for one request. */
export function serveModel(
  { stage, call, run }: Context,
  wire: Wire,
  body: Loose,
  bodyText: string,
  exchange: Exchange,
): Promise<Response> {
  if (!stage.permits('requests', stage.requests.requests.length)) return never();
  const read = wire.read(exchange.url.pathname, body);
  const isWaived =
    read.refusal?.firstPartyOnly && (stage.loop.gateway || !/(?:openai|azure)\.com$/.test(exchange.url.hostname));
  const request = isWaived ? { ...read, refusal: undefined } : read;
  const { record, turn, fault } = stage.requests.admit({
    request,
    wire: wire.name,
    body: bodyText,
    sender: run ?? call,
    start: stage.moment(),
  });
  if (fault && !request.refusal && canSend(wire, request, fault.kind)) record.fault = fault;
  if (!stage.contract.profile) for (const kind in FAULTS) if (canSend(wire, request, kind)) stage.sendable.add(kind);
  stage.locate(record, record.fault?.kind.endsWith('stall') === true);
  return respond({ stage, wire, request, record }, turn, exchange);
}

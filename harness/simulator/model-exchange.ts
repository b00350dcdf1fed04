import { isObject, objectOf, parseJson } from '../json.js';
import { NoVerdictError } from '../no-verdict.js';
import { FAULTS, specOf } from '../scenario/faults/index.js';
import { requestPlayOf, type RequestPlay } from '../scenario/faults/request-faults.js';
import { faultAt, turnAt, type Turn } from '../scenario/scenario.js';
import type { RequestEnded, RequestSent } from '../trace/history.js';
import { carries, spoilsReply } from '../trace/queries.js';
import type { CallRecord, RequestRecord } from '../trace/trace.js';
import { jobAskedAfter, wireFor } from '../wires/index.js';
import type { HttpReply, ModelReply, ModelRequest, Wire } from '../wires/wire.js';
import { meets, noteUnsendable, type Asked } from './asked.js';
import type { PlannedCall } from './compose-calls.js';
import { beginReply } from './compose.js';
import type { Conversation } from './conversation.js';
import type { RequestDirective, RequestReceived } from './protocol.js';
import { streamReply } from './streaming.js';

/** Long enough to order events, too short to trip a request timeout. */
const REPLY_MS = 1000;
const FAILURE_MS = 200;
const MAX_REQUEST_CHARACTERS = 100_000_000;
const JSON_TYPE = 'application/json';
const CLOSE: RequestDirective = { do: 'close' };

/** The turn that a request and its retries play, and how many of them there have been. */
interface TurnInPlay {
  readonly turn: Turn;
  tries: number;
}

/** A request that was answered at once with a job. */
interface Job {
  readonly asked: Asked;
  readonly turn: Turn;
  readonly readyAtMs: number;
  /** What every poll gets once it is over. */
  ending?: RequestDirective;
}

const respondWith = (body: string): RequestDirective => ({ do: 'respond', status: 200, contentType: JSON_TYPE, body });

function requestSent(
  { id, inside, address: { host }, body }: RequestReceived,
  wire: Wire,
  request: ModelRequest,
): RequestSent {
  const { model, stream, tools, choice, historyLength, opening, results, refusal } = request;
  return {
    type: 'request',
    id,
    inside,
    wire: wire.name,
    host,
    model,
    streamed: stream,
    toolNames: tools.map(({ name }) => name),
    forbidsTools: choice.mode === 'none',
    historyLength,
    opening,
    results,
    body,
    refusal,
  };
}

function latencyMs(play: RequestPlay | undefined, { stream }: ModelRequest): number {
  if (play?.type === 'late-reply') return play.delayMs;
  return !play || (play.type === 'cut-reply' && stream) ? REPLY_MS : FAILURE_MS;
}

/** Plays the provider for one conversation. */
export class ModelSide {
  readonly #conversation: Conversation;
  readonly #turns = new Map<RequestRecord | undefined, TurnInPlay>();
  readonly #turnsBegun = { main: 0, side: 0 };
  /** What is left to do on each open connection. */
  readonly #exchanges = new Map<number, Iterator<RequestDirective>>();
  readonly #jobs = new Map<string, Job>();
  #hasRedone = false;

  constructor(conversation: Conversation) {
    this.#conversation = conversation;
  }

  receive(received: RequestReceived): RequestDirective {
    const conversation = this.#conversation;
    const { setting, fold, pace } = conversation;
    const { id, address } = received;
    if (received.body.length > MAX_REQUEST_CHARACTERS)
      throw new NoVerdictError(
        'A model request is larger than 100 MB, which no provider accepts. Look for a history that doubles at each step.',
      );
    const body = parseJson(received.body);
    const wire = isObject(body) && wireFor(setting.memory.wires, address, body);
    if (!wire) return { do: 'pass' };
    if (pace.stopsRunaway('requests', fold.requestLabels.requests.length)) return { do: 'never-answer' };
    const read = wire.read(address, body);
    const isWaived =
      read.refusal?.firstPartyOnly &&
      (setting.contract.gateway || !/(?:openai|azure)\.com(?::\d+)?$/.test(address.host));
    const request = isWaived ? { ...read, refusal: undefined } : read;
    conversation.record(requestSent(received, wire, request));
    const asked: Asked = { conversation, wire, request, record: fold.request(id) };
    if (!setting.contract.profile) {
      for (const [kind, { needs }] of Object.entries(FAULTS)) if (meets(asked, needs)) setting.sendable.add(kind);
    }
    this.#exchanges.set(id, this.#serve(asked, this.#chooseTurnAndFault(asked)));
    return this.proceed(id);
  }

  recordRealReply(received: RequestReceived, calledTools: readonly string[]): void {
    const conversation = this.#conversation;
    const { id, address } = received;
    const body = objectOf(parseJson(received.body));
    const wire = wireFor(conversation.setting.memory.wires, address, body) as Wire;
    const calls = calledTools.map((tool) => ({ id: '', tool, argsText: '' }));
    conversation.record(requestSent(received, wire, wire.read(address, body)));
    conversation.record({ type: 'reply', id, calls, finish: 'stop', styles: [] });
    conversation.record({ type: 'delivery', id, text: '', begun: calls.length, whole: calls.length, finishes: true });
    this.end(id, 'replied');
  }

  proceed(id: number): RequestDirective {
    return this.#exchanges.get(id)?.next().value ?? CLOSE;
  }

  end(id: number, ending: RequestEnded['ending'], status?: number, response?: string): void {
    const conversation = this.#conversation;
    const { ending: before, reply } = conversation.fold.request(id);
    if (ending === 'abandoned') this.#exchanges.delete(id);
    if (before !== 'pending') return;
    conversation.record({ type: 'request-end', id, ending, status, response });
    conversation.caller.offer(ending === 'failed' || !reply ? 'back-off' : 'after-reply', 1);
  }

  /** Where a crash has lost the newest calls from the history, the model makes them again, as a real one would. */
  #redoAfterCrash({ record, request }: Asked): Turn | undefined {
    const { crash, callLabels } = this.#conversation.fold;
    if (!crash || record.side || this.#hasRedone) return undefined;
    this.#hasRedone = true;
    const asked = callLabels.calls.filter(
      (call) => call.request?.side === false && !call.fault && call.runs.length > 0,
    );
    // A provider that holds the history has the calls whose results it was sent.
    const isKept = (call: CallRecord): boolean => carries(record, call) || Boolean(call.result && request.heldTokens);
    const lost = asked.slice(asked.findLastIndex(isKept) + 1);
    const calls = lost.map((call): PlannedCall => ({ tool: call.tool, redoes: callLabels.calls.indexOf(call) }));
    return calls.length > 0 ? { calls } : undefined;
  }

  #chooseTurnAndFault(asked: Asked): Turn {
    const { conversation, record, request } = asked;
    const lane = record.side ? 'side' : 'main';
    const inPlay = this.#turns.get(record.retries) ?? {
      turn:
        this.#redoAfterCrash(asked) ??
        turnAt(record.side ? conversation.run.side : conversation.run, this.#turnsBegun[lane]++),
      tries: 0,
    };
    this.#turns.set(record, inPlay);
    const fault = faultAt(inPlay.turn, inPlay.tries++);
    if (!fault || request.refusal) return inPlay.turn;
    if (meets(asked, specOf(fault.kind).needs)) conversation.record({ type: 'request-fault', id: record.id, fault });
    else noteUnsendable(asked, fault.kind);
    return inPlay.turn;
  }

  #fail(
    { id }: RequestRecord,
    status: number,
    contentType: string,
    body: string,
    headers?: HttpReply['headers'],
  ): RequestDirective {
    this.end(id, 'failed', status, body);
    return { do: 'respond', status, contentType, headers, body };
  }

  /** The answer where there is no reply at all. */
  #failure({ wire, request, record }: Asked, play: RequestPlay | undefined): RequestDirective | undefined {
    const { refusal } = request;
    if (refusal && refusal.status !== 200) {
      const { body, headers } = wire.failure('refused', { message: `Invalid request: ${refusal.message}.` }, request);
      return this.#fail(record, refusal.status ?? 400, JSON_TYPE, JSON.stringify(body), headers);
    }
    switch (play?.type) {
      case 'error': {
        const { status, body, headers } = wire.failure(
          play.error,
          {
            message: play.message,
            retryAfterMs: record.fault?.retryAfterMs,
          },
          request,
        );
        return this.#fail(record, status, JSON_TYPE, JSON.stringify(body), headers);
      }
      case 'page':
        return this.#fail(record, play.status, play.contentType, play.body);
      case 'reset':
        this.end(record.id, 'failed');
        return { do: 'reset' };
      case 'custom':
        return { do: 'custom-reply', kind: play.kind };
      case 'stall':
      case 'late-reply':
      case 'cut-reply':
      case undefined:
        return undefined;
      default:
        return play satisfies never;
    }
  }

  *#serve(asked: Asked, turn: Turn): Generator<RequestDirective> {
    const { conversation, wire, request, record } = asked;
    const { id } = record;
    const play = requestPlayOf(record.fault);
    conversation.caller.offer('request', FAILURE_MS / 2);
    const replyId = conversation.setting.memory.nextId();
    // A job that fails to start fails as any request does.
    if (wire.jobs?.startsOne(request) && !request.refusal && (!play || play.type === 'late-reply')) {
      yield { do: 'wait', ms: FAILURE_MS };
      this.#jobs.set(replyId, { asked, turn, readyAtMs: conversation.atMs + latencyMs(play, request) });
      conversation.record({ type: 'queued', id });
      return yield respondWith(JSON.stringify(wire.jobs.unfinished(replyId, 'queued', request)));
    }
    yield play?.type === 'stall' ? { do: 'stall' } : { do: 'wait', ms: latencyMs(play, request) };
    conversation.pace.skipTimeNearRunawayLimit('requests', conversation.fold.requestLabels.requests.length);
    const failure = this.#failure(asked, play);
    if (failure) return yield failure;

    const reply = this.#beginReply(asked, turn, replyId);
    const cut = play?.type === 'cut-reply' ? play : undefined;
    if (request.stream) return yield* streamReply(asked, reply, cut, (ending, sent) => this.end(id, ending, 200, sent));
    if (!cut) return yield this.#deliverWhole(asked, reply);
    const body = JSON.stringify(wire.whole(reply, request));
    const part = body.slice(0, Math.floor(body.length * cut.share));
    // A stalled one stays open until the client gives it up.
    if (cut.breakOff !== 'stall') this.end(id, 'failed', 200, part);
    yield { do: 'open', contentType: JSON_TYPE };
    yield { do: 'send', bytes: part };
    if (cut.breakOff === 'reset' || cut.breakOff === 'stall') yield { do: cut.breakOff };
  }

  #beginReply(asked: Asked, turn: Turn, replyId: string): ModelReply {
    const reply = beginReply(turn, asked, replyId);
    asked.wire.remember?.(reply, asked.request, !spoilsReply(asked.record));
    return reply;
  }

  #deliverWhole({ conversation, wire, request, record: { id } }: Asked, reply: ModelReply): RequestDirective {
    const body = JSON.stringify(wire.whole(reply, request));
    const { length } = reply.calls;
    conversation.record({ type: 'delivery', id, text: reply.text ?? '', begun: length, whole: length, finishes: true });
    this.end(id, 'replied', 200, body);
    return respondWith(body);
  }

  /** A poll is no model request: the request that started the job stays open until one brings its reply. */
  poll(path: string): RequestDirective {
    const conversation = this.#conversation;
    const { replyId = '', cancels } = jobAskedAfter(conversation.setting.memory.wires, path) ?? {};
    const job = this.#jobs.get(replyId);
    if (!job) return { do: 'pass' };
    const { asked, turn, readyAtMs } = job;
    const unfinished = (status: 'in_progress' | 'cancelled'): RequestDirective =>
      respondWith(JSON.stringify(asked.wire.jobs?.unfinished(replyId, status, asked.request)));
    if (job.ending) return job.ending;
    if (cancels) this.end(asked.record.id, 'abandoned');
    else if (conversation.atMs < readyAtMs) return unfinished('in_progress');
    else conversation.pace.skipTimeNearRunawayLimit('requests', conversation.fold.requestLabels.requests.length);
    return (job.ending = cancels
      ? unfinished('cancelled')
      : this.#deliverWhole(asked, this.#beginReply(asked, turn, replyId)));
  }
}

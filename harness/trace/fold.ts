import { blame } from './blame.js';
import { CallLabels } from './call-labels.js';
import type { Contract } from './contract.js';
import type {
  Decision,
  Delivery,
  Happening,
  History,
  ReplyBegun,
  RequestEnded,
  RequestSent,
  RunSettled,
  Started,
} from './history.js';
import { settle } from './outcome.js';
import { RequestLabels } from './request-labels.js';
import type {
  BlockedEffect,
  CallRecord,
  Continuation,
  Ending,
  Escape,
  Leftover,
  Moment,
  RequestRecord,
  Thrown,
  Trace,
} from './trace.js';

const NO_TRACES: readonly Trace[] = [];

/** Reads one conversation's history, an entry at a time, into a trace. It only labels: it chooses and judges nothing. */
export class Fold {
  readonly requestLabels: RequestLabels;
  readonly callLabels: CallLabels;
  /** Absent while the run goes on. */
  ending?: Ending;
  /** A later event may yet replace the ending. */
  endingIsProvisional = false;
  abort?: Moment;
  left?: Moment;
  crash?: Moment;
  start: Started = { type: 'start' };
  skippedMs = 0;
  readonly #contract: Contract;
  readonly #requests = new Map<number, RequestRecord>();
  readonly #replies = new Map<number, { readonly sent: ReplyBegun; readonly calls: readonly CallRecord[] }>();
  readonly #escapes: Escape[] = [];
  readonly #blocked: BlockedEffect[] = [];
  readonly #undeliverable: string[] = [];
  readonly #continuations: Continuation[] = [];
  readonly #thrown: Thrown[] = [];
  #leftovers?: readonly Leftover[];
  #order = 0;
  #atMs = 0;

  constructor(contract: Contract) {
    this.#contract = contract;
    this.requestLabels = new RequestLabels(contract);
    this.callLabels = new CallLabels(contract, this.requestLabels);
  }

  request(id: number): RequestRecord {
    return this.#requests.get(id) as RequestRecord;
  }

  #moment(): Moment {
    return { order: this.#order++, atMs: this.#atMs - this.skippedMs };
  }

  add(atMs: number, what: Happening): void {
    this.#atMs = atMs;
    switch (what.type) {
      case 'start':
        this.start = what;
        this.callLabels.overlaps = what.overlaps === true;
        return;
      case 'request':
        return this.#addRequest(what);
      case 'request-fault':
        this.request(what.id).fault = what.fault;
        return;
      case 'queued':
        this.request(what.id).queued = true;
        return;
      case 'reply':
        return this.#beginReply(what);
      case 'delivery':
        return this.#deliver(what);
      case 'request-end':
        return this.#endRequest(what);
      case 'site':
        return this.callLabels.enter(what, this.#moment());
      case 'tool-fault':
        return this.callLabels.update(what.id, { fault: what.fault, worked: what.works });
      case 'idempotency-key':
        return this.callLabels.update(what.id, { idempotencyKey: what.key });
      case 'tool-end':
        return this.callLabels.end(what, this.#moment());
      case 'escape':
        this.#escapes.push(blame(what, this.#moment(), this.requestLabels.requests, this.callLabels.runs, this.abort));
        return;
      case 'blocked':
        this.#blocked.push(what.effect);
        return this.callLabels.noteBlock(what);
      case 'abort':
        this.abort = this.#moment();
        return;
      case 'leave':
        this.left = this.#moment();
        return;
      case 'crash':
        return this.#stopDead();
      case 'continued':
        return this.#continue(what.decisions);
      case 'left-running':
        this.#leftovers = what.leftovers;
        return;
      case 'thrown':
        this.#thrown.push({ id: what.id, at: this.#moment(), text: what.text, place: what.place });
        return;
      case 'time-skipped':
        this.skippedMs += what.skippedMs;
        return;
      case 'undeliverable':
        this.#undeliverable.push(what.what);
        return;
      case 'settled':
        return this.#settle(what);
      case 'stopped':
        if (!this.ending || (this.endingIsProvisional && what.how === 'runaway'))
          this.ending = { kind: what.how, at: this.#moment() };
        this.endingIsProvisional = false;
        return;
      default:
        return what satisfies never;
    }
  }

  /** A process that dies takes its connections with it. */
  #stopDead(): void {
    this.crash = this.#moment();
    this.callLabels.hasCrashed = true;
    for (const { id, ending } of this.requestLabels.requests)
      if (ending === 'pending') this.#endRequest({ type: 'request-end', id, ending: 'abandoned' });
  }

  #continue(decisions: readonly Decision[] | undefined): void {
    const at = this.#moment();
    const after = decisions ? 'pause' : 'crash';
    this.#continuations.push({ after, stoppedAt: (decisions ? this.ending?.at : this.crash) ?? at, at });
    for (const { call, approved } of decisions ?? [])
      (this.callLabels.calls[call] as CallRecord).decision ??= { approved, at };
    this.ending = undefined;
    this.endingIsProvisional = false;
    this.requestLabels.startAnew(after);
  }

  #addRequest(sent: RequestSent): void {
    const sender = this.callLabels.entered(sent.inside);
    this.#requests.set(sent.id, this.requestLabels.label(sent, this.#moment(), sender?.run ?? sender?.call));
  }

  #beginReply(sent: ReplyBegun): void {
    const request = this.request(sent.id);
    request.status = 200;
    request.reply = { text: '', calls: [], token: sent.token, fault: sent.fault, styles: sent.styles };
    this.#replies.set(sent.id, { sent, calls: sent.calls.map((call) => this.callLabels.addCall(call, request)) });
  }

  #deliver({ id, text, begun, whole, finishes }: Delivery): void {
    const { reply } = this.request(id);
    const begunReply = this.#replies.get(id);
    if (!reply || !begunReply) return;
    reply.text += text;
    if (this.left && text) reply.textAfterLeaving = true;
    for (const [index, call] of begunReply.calls.entries()) {
      if (index < begun && call.delivered === 'none') {
        reply.calls.push(call);
        call.delivered = call.argsText === '{}' ? 'whole' : 'part';
      }
      if (index < whole && !begunReply.sent.calls[index]?.cut) call.delivered = 'whole';
    }
    if (finishes) reply.finish = begunReply.sent.finish;
  }

  #endRequest({ id, ending, status, response }: RequestEnded): void {
    const request = this.request(id);
    request.ending = ending;
    request.end = this.#moment();
    request.status ??= status;
    request.response = response;
  }

  #settle({ returned, provisional = false }: RunSettled): void {
    if (this.ending && !this.endingIsProvisional) return;
    const soFar = { requests: this.requestLabels.requests, runs: this.callLabels.runs, abort: this.abort };
    this.ending = settle(returned, this.#moment(), soFar, this.#contract);
    this.endingIsProvisional = provisional;
  }

  /** Some labels need the whole run, so they are made here. A run that has not ended reads as hung. */
  trace(): Trace {
    const { requestLabels, callLabels } = this;
    callLabels.finish();
    return {
      requests: requestLabels.requests,
      calls: callLabels.calls,
      runs: callLabels.runs,
      escapes: this.#escapes,
      blocked: this.#blocked,
      undeliverable: this.#undeliverable,
      steps: requestLabels.mostSteps,
      concurrent: requestLabels.concurrent,
      abort: this.abort,
      left: this.left,
      continuations: this.#continuations,
      leftovers: this.#leftovers,
      thrown: this.#thrown,
      token: this.start.token,
      beside: NO_TRACES,
      arrivedAtMs: this.start.afterMs ?? 0,
      ending: this.ending ?? { kind: 'hung', at: this.#moment() },
      skippedMs: this.skippedMs,
      followUp: this.start.followUp === true,
      drawnSeed: this.start.drawnSeed === true,
      drawnTime: this.start.drawnTime === true,
    };
  }
}

/** A trace for each of the folds, given in the order of their numbers. One that was played alone joins the one that it repeats. */
export function tracesOf(folds: readonly Fold[]): Trace[] {
  const traces = folds.map((fold) => fold.trace());
  if (!folds[0]?.start.overlaps) return traces;
  const overlapping = traces.filter((_, number) => folds[number]?.start.overlaps);
  for (const trace of overlapping) trace.beside = overlapping.filter((other) => other !== trace);
  for (const [number, { start }] of folds.entries())
    if (start.aloneAs !== undefined) (traces[start.aloneAs] as Trace).alone = traces[number];
  return traces.filter((_, number) => folds[number]?.start.aloneAs === undefined);
}

/** A trace for each conversation in the history, in the order that they began. */
export function foldHistory(history: History, contract: Contract): Trace[] {
  const folds = new Map<number, Fold>();
  for (const { conversation, atMs, what } of history) {
    if (!folds.has(conversation)) folds.set(conversation, new Fold(contract));
    folds.get(conversation)?.add(atMs, what);
  }
  return tracesOf([...folds.values()]);
}

import { AsyncResource } from 'node:async_hooks';
import { PROCESS_STARTS_AT } from '../../../scenario/calendar.js';
import type { AnyFunction } from '../real.js';
import { origins, type TimerOwner } from './origin.js';

export const EPOCH_MS = new Date(PROCESS_STARTS_AT).getTime();
export const HOUR_MS = 3_600_000;

const MAX_DELAY_MS = 2 ** 31 - 1;
/** Reads of a standing clock after which the reader must be waiting for it to move. */
const BUSY_READS = 10_000;
const FRACTION_PER_READ_MS = 2 ** -10;
/** Timers that outlive their run and are kept: enough for a lazily started limiter, too few to pile up. */
const MAX_SURVIVORS = 16;

/** Pending timers, soonest last. Those due together fire in the order that they were set. */
let queue: VirtualTimer[] = [];
let nowMs = EPOCH_MS;
let reads = 0;
let fractionMs = 0;
let lastId = 0;

/** Node's `Timeout`, in virtual time. */
export class VirtualTimer {
  readonly id = ++lastId;
  readonly owner?: TimerOwner;
  setAtMs = nowMs;
  readonly repeats: boolean;
  dueAtMs = 0;
  /** Where the loop set it. Absent for loopcheck's own, and unless its owner asks. */
  origin?: Error;
  readonly #delayMs: number;
  readonly #callback: AnyFunction;
  readonly #args: unknown[];
  // Without it the callback would run in the context of whatever fires it.
  readonly #resource = new AsyncResource('Timeout', { requireManualDestroy: true });
  #referenced = true;
  #cleared = false;

  constructor(callback: AnyFunction, delayMs: unknown, args: unknown[] = [], repeats = false) {
    const wanted = Number(delayMs);
    this.#delayMs = wanted >= 1 && wanted <= MAX_DELAY_MS ? Math.trunc(wanted) : 1;
    this.#callback = callback;
    this.#args = args;
    this.repeats = repeats;
    const origin = origins.getStore();
    this.owner = origin?.stage;
    if (!this.owner?.abandoned) this.#schedule();
    origin?.onTimer?.(this);
  }

  /** Marks it as the loop's own timer. */
  locate(): this {
    if (this.owner?.locatesTimers) this.origin = new Error();
    return this;
  }

  #schedule(): void {
    this.dueAtMs = nowMs + this.#delayMs;
    const index = queue.findLastIndex((timer) => timer.dueAtMs > this.dueAtMs) + 1;
    if (index === queue.length) queue.push(this);
    else queue.splice(index, 0, this);
  }

  #unschedule(): void {
    if (queue.at(-1) === this) return void queue.pop();
    const index = queue.lastIndexOf(this);
    if (index >= 0) queue.splice(index, 1);
  }

  fire(): void {
    this.#unschedule();
    if (this.repeats) this.#schedule();
    this.#resource.runInAsyncScope(() => {
      try {
        this.#callback(...this.#args);
      } catch (error) {
        process.emit('uncaughtException', error as Error);
      }
    });
  }

  refresh(): this {
    this.#unschedule();
    this.setAtMs = nowMs;
    if (!this.#cleared) this.#schedule();
    return this;
  }

  close(): this {
    this.#cleared = true;
    this.#unschedule();
    return this;
  }

  ref(): this {
    this.#referenced = true;
    return this;
  }

  unref(): this {
    this.#referenced = false;
    return this;
  }

  hasRef(): boolean {
    return this.#referenced;
  }

  [Symbol.toPrimitive](): number {
    return this.id;
  }

  [Symbol.dispose](): void {
    this.close();
  }
}

export const clock = {
  get nowMs(): number {
    return nowMs;
  },

  get pending(): readonly VirtualTimer[] {
    return queue;
  },

  /** The time as the user's code sees it. A busy-wait moves it, or it would never end. */
  read(): number {
    return ++reads > BUSY_READS ? ++nowMs : nowMs;
  },

  /** What a clock that is finer than `Date` adds. It grows with each read, so that no reading or difference is whole. */
  readFraction(): number {
    return (fractionMs += FRACTION_PER_READ_MS);
  },

  /** Never runs backwards. */
  moveTo(timeMs: number): void {
    if (timeMs - nowMs >= HOUR_MS) fractionMs %= 1;
    nowMs = Math.max(nowMs, timeMs);
    reads = 0;
  },

  /** Moves time on, and with it each timer that was set after `sinceMs`, so that only older ones can fall due. */
  skip(skippedMs: number, sinceMs: number): void {
    for (const timer of queue) if (timer.setAtMs > sinceMs) timer.dueAtMs += skippedMs;
    queue.sort((a, b) => b.dueAtMs - a.dueAtMs);
    clock.moveTo(nowMs + skippedMs);
  },

  /** Doubles the time that has passed since `quietSinceMs`, without passing a wait that began before then. */
  stride(quietSinceMs: number): void {
    const nextWait = queue.findLast((timer) => !timer.repeats && timer.setAtMs <= quietSinceMs);
    clock.moveTo(Math.min(2 * nowMs - quietSinceMs, nextWait?.dueAtMs ?? Infinity));
  },

  /** Drops what an abandoned run left behind, and all but the oldest of what finished runs did. */
  sweep(): void {
    if (queue.length === 0) return;
    const survivors = queue
      .filter(({ owner }) => owner && !owner.abandoned && !owner.loading)
      .toSorted((a, b) => a.id - b.id);
    const kept = new Set(survivors.slice(0, MAX_SURVIVORS));
    queue = queue.filter((timer) => !timer.owner || timer.owner.loading || kept.has(timer));
  },
};

/** Waits in virtual time; for ever if `delayMs` is Infinity. Rejects as `fetch` does when the signal aborts. */
export function wait(delayMs: number, signal?: AbortSignal | null, holdsProcess = false): Promise<void> {
  return new Promise((resolve, reject) => {
    if (signal?.aborted) return reject(signal.reason);
    const onAbort = (): void => {
      timer?.close();
      reject(signal?.reason);
    };
    const onTime = (): void => {
      signal?.removeEventListener('abort', onAbort);
      resolve();
    };
    const timer = delayMs === Infinity ? undefined : new VirtualTimer(onTime, delayMs);
    if (holdsProcess) timer?.locate();
    signal?.addEventListener('abort', onAbort);
  });
}

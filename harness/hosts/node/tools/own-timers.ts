import { promiseHooks } from 'node:v8';
import type { Observations } from '../../../simulator/protocol.js';
import { clock } from '../clock/clock.js';
import type { NewTimer } from '../clock/origin.js';
import type { Context } from '../context.js';
import { callingFile, isUserFile } from '../frames.js';
import { currentAllow } from '../guard/rules.js';
import { patch } from '../real.js';

// A tool that sets a timer and finishes before it may have a timeout of its own, or may only be expiring a cache.
// The probe finds out by firing the timer while the tool is still at work.

/** Fires a timer. Says whether that settled a promise that something may be waiting for, and what it aborted. */
function effectOfFiring(timer: NewTimer): { settles: boolean; aborted: AbortController[] } {
  const madeByCallback = new WeakSet<object>();
  const effect = { settles: false, aborted: [] as AbortController[] };
  const stop = promiseHooks.createHook({
    init: (promise) => void madeByCallback.add(promise),
    settled: (promise) => void (effect.settles ||= !madeByCallback.has(promise)),
  });
  const { abort } = AbortController.prototype;
  AbortController.prototype.abort = function (reason) {
    effect.aborted.push(this);
    abort.call(this, reason);
  };
  try {
    timer.fire();
  } finally {
    AbortController.prototype.abort = abort;
    stop();
  }
  return effect;
}

/** An abort ends nothing unless the controller's signal was given to something. */
const withSignalTaken = new WeakSet<AbortController>();
let isWatching = false;
let races = 0;

function watchRacesAndSignals(): void {
  isWatching = true;
  patch(
    Promise,
    'race',
    (race) =>
      function (members) {
        races++;
        return race.call(this, members);
      },
  );
  const { get, ...signal } = Object.getOwnPropertyDescriptor(AbortController.prototype, 'signal') ?? {};
  Object.defineProperty(AbortController.prototype, 'signal', {
    enumerable: signal.enumerable,
    get() {
      withSignalTaken.add(this);
      return get?.call(this);
    },
  });
}

/** Watches the timers that one tool run sets, while the probe looks on. */
export class OwnTimers {
  readonly #outer: Context;
  readonly #seen: Observations['timers'][number];
  readonly #startMs = clock.nowMs;
  readonly #racesBefore = races;
  readonly #waiting: NewTimer[] = [];
  readonly #aborted: AbortController[] = [];
  #lastDueAtMs = 0;
  #isStarting = false;

  constructor(outer: Context, id: number) {
    this.#outer = outer;
    this.#seen = { id };
    outer.stage.scene.observations?.timers.push(this.#seen);
    if (outer.stage.scene.experiment && !isWatching) watchRacesAndSignals();
  }

  readonly note = (timer: NewTimer): void => {
    // A database driver's timers are for connecting and idling, and bound no query.
    if (timer.repeats || (currentAllow().network?.length && !isUserFile(callingFile()))) return;
    this.#outer.onTimer?.(timer);
    this.#lastDueAtMs = Math.max(this.#lastDueAtMs, timer.dueAtMs);
    const { experiment } = this.#outer.stage.scene;
    if (experiment?.name !== 'fire-timers' || timer.dueAtMs - this.#startMs <= experiment.toolTakesMs) return;
    this.#waiting.push(timer);
    if (!this.#isStarting) queueMicrotask(() => this.#fireWaiting());
  };

  #fireWaiting(): void {
    for (const timer of this.#waiting.splice(0)) {
      const { settles, aborted } = effectOfFiring(timer);
      this.#seen.settles ||= settles;
      this.#aborted.push(...aborted);
    }
  }

  /** A body that needs no I/O is done within a few microtasks, so its timers fire before any of those. */
  around<T>(body: () => T): T {
    this.#isStarting = true;
    try {
      return body();
    } finally {
      this.#isStarting = false;
      this.#fireWaiting();
    }
  }

  end(): void {
    this.#seen.outlastsRun = this.#lastDueAtMs > clock.nowMs;
    this.#seen.aborts = this.#aborted.some((controller) => withSignalTaken.has(controller));
    this.#seen.raced = races > this.#racesBefore;
  }
}

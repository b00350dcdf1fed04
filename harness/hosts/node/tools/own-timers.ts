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

type Effect = 'settles' | 'aborts';

/** Calls `action` with a method replaced. */
function whilePatched<T>(owner: object, name: string, onCall: () => void, action: () => T): T {
  const original = Reflect.get(owner, name);
  patch(
    owner,
    name,
    (method) =>
      function (...args) {
        onCall();
        return method.apply(this, args);
      },
  );
  try {
    return action();
  } finally {
    Reflect.set(owner, name, original);
  }
}

/** Fires a timer, and says whether that settled a promise that something may be waiting for, or aborted a signal. */
function effectOfFiring(timer: NewTimer): Effect | undefined {
  const madeByCallback = new WeakSet<object>();
  let effect: Effect | undefined;
  const stop = promiseHooks.createHook({
    init: (promise) => void madeByCallback.add(promise),
    settled: (promise) => void (effect ??= madeByCallback.has(promise) ? undefined : 'settles'),
  });
  whilePatched(
    AbortController.prototype,
    'abort',
    () => (effect = 'aborts'),
    () => timer.fire(),
  );
  stop();
  return effect;
}

let races = 0;
let countsRaces = false;

/** Watches the timers that one tool run sets, while the probe looks on. */
export class OwnTimers {
  readonly #outer: Context;
  readonly #seen: Observations['timers'][number];
  readonly #startMs = clock.nowMs;
  readonly #racesBefore = races;
  readonly #waiting: NewTimer[] = [];
  #lastDueAtMs = 0;
  #isStarting = false;

  constructor(outer: Context, id: number) {
    this.#outer = outer;
    this.#seen = { id };
    outer.stage.scene.observations?.timers.push(this.#seen);
    if (!outer.stage.scene.experiment || countsRaces) return;
    countsRaces = true;
    patch(
      Promise,
      'race',
      (race) =>
        function (members) {
          races++;
          return race.call(this, members);
        },
    );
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
      const effect = effectOfFiring(timer);
      if (effect) this.#seen[effect] = true;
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
    this.#seen.raced = races > this.#racesBefore;
  }
}

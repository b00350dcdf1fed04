import { getEventListeners } from 'node:events';
import type { Leftover } from '../../trace/trace.js';
import { clock } from './clock/clock.js';
import type { TimerOwner } from './clock/origin.js';
import { isCalledByLoop } from './frames.js';
import { patch } from './real.js';

/** Something that a run has left behind, with an error whose stack shows where it was made. */
export type Found = readonly [Omit<Leftover, 'id'>, origin: unknown];

/** Watches for the timers and listeners that outlast a run. */
export class Leftovers {
  readonly #listeners = new Map<unknown, Error>();
  #signal?: AbortSignal;

  watch(signal: AbortSignal): void {
    this.#signal = signal;
    patch(signal, 'addEventListener', (add) => (type, listener, options) => {
      const origin = new Error();
      // Node's own listeners go when their request is collected.
      if (isCalledByLoop(origin)) this.#listeners.set(listener, origin);
      return add.call(signal, type, listener, options);
    });
  }

  find(owner: TimerOwner): Found[] {
    const timers = clock.pending.filter((timer) => timer.owner === owner && timer.origin && timer.hasRef());
    const signal = this.#signal;
    const listeners = signal && !signal.aborted ? getEventListeners(signal, 'abort') : [];
    return [
      ...timers.map(({ dueAtMs, repeats, origin }): Found => [
        { kind: repeats ? 'interval' : 'timer', dueInMs: dueAtMs - clock.nowMs },
        origin,
      ]),
      ...listeners.flatMap((listener): Found[] =>
        this.#listeners.has(listener) ? [[{ kind: 'listener' }, this.#listeners.get(listener)]] : [],
      ),
    ];
  }
}

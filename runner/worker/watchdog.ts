import { Worker } from 'node:worker_threads';
import { STACK_DEPTH, userFrame } from '../../harness/hosts/node/frames.js';
import type { Frame } from '../../harness/trace/trace.js';
import { timelineOf } from './timeline.js';
import { liveStage } from '../../harness/hosts/node/context.js';
import { realSetInterval } from '../../harness/hosts/node/real.js';
import { renumberTokens } from '../../harness/scenario/token.js';
import { WATCHDOG, type Spin, type WatchdogData } from './protocol.js';

const { tickMs, describer, slots } = WATCHDOG;

export interface Watchdog {
  /** How much CPU time may pass without a heartbeat. With 0, any. */
  setLimit(limitMs: number): void;
  readonly heartbeat: () => void;
  /** The most CPU time that has passed without one, since this was last asked. */
  takeLongestBusyMs(): number;
  readonly notePosition: (position: number) => void;
  /** For a call that rightly blocks, such as an allowed `execSync`. */
  whileBlocking<T>(call: () => T): T;
}

export function startWatchdog(folder: string, parentPid: number): Watchdog {
  const shared = new Int32Array(new SharedArrayBuffer(16));
  const beat = (): number => Atomics.add(shared, slots.beat, 1);
  const prove = (): number => Atomics.store(shared, slots.microtaskRan, 1);
  let frame: Frame | undefined;
  let position: number | undefined;
  // The inspector runs these on top of whatever the thread is doing, so a new stack shows the spin.
  Reflect.set(globalThis, Symbol.for(describer), {
    testQueues(): void {
      void Promise.resolve().then(prove);
      process.nextTick(prove);
    },
    locate(): boolean {
      Error.stackTraceLimit = STACK_DEPTH;
      frame = userFrame(new Error());
      return frame !== undefined;
    },
    describe(microtasks: boolean): string {
      const simulator = liveStage()?.scene.simulator;
      const trace = simulator?.traces().at(-1);
      return JSON.stringify({
        microtasks,
        position,
        frame,
        timeline: simulator && trace && renumberTokens(timelineOf(trace, {}), simulator.tokens),
      } satisfies Spin);
    },
  });
  realSetInterval(beat, tickMs / 2).unref();
  new Worker(new URL('watchdog-thread.js', import.meta.url), {
    execArgv: [],
    workerData: { shared, folder, parentPid } satisfies WatchdogData,
  }).unref();
  return {
    heartbeat: beat,
    takeLongestBusyMs: () => Atomics.exchange(shared, slots.longestBusyMs, 0),
    notePosition: (given) => void (position = given),
    setLimit(limitMs) {
      beat();
      Atomics.store(shared, slots.limitMs, limitMs);
    },
    whileBlocking(call) {
      const limit = Atomics.exchange(shared, slots.limitMs, 0);
      try {
        return call();
      } finally {
        beat();
        Atomics.store(shared, slots.limitMs, limit);
      }
    },
  };
}

import { Worker } from 'node:worker_threads';
import { STACK_DEPTH, userFrame, type Frame } from '../../harness/trace/frames.js';
import { timelineOf } from '../../harness/trace/timeline.js';
import { liveStage } from '../../harness/world/context.js';
import { realSetInterval } from '../../harness/world/real.js';
import type { Spin } from './protocol.js';

const TICK_MS = 50;
const DESCRIBER = 'loopcheck.spin';
const [BEAT, LIMIT, PROOF] = [0, 1, 2];

/** How long the event loop may stand still, in real time. */
export const SPIN_LIMITS_MS = { loading: 30_000, patient: 5000, quick: 1000, hasty: 300, off: 0 };

export interface Watchdog {
  setLimit(limitMs: number): void;
  readonly notePosition: (position: number) => void;
  /** For a call that rightly blocks, such as an allowed `execSync`. */
  whileBlocking<T>(call: () => T): T;
}

export function startWatchdog(folder: string): Watchdog {
  const shared = new Int32Array(new SharedArrayBuffer(12));
  const beat = (): number => Atomics.add(shared, BEAT, 1);
  const prove = (): number => Atomics.store(shared, PROOF, 1);
  let frame: Frame | undefined;
  let position: number | undefined;
  // The inspector runs these on top of whatever the thread is doing, so a new stack shows the spin.
  Reflect.set(globalThis, Symbol.for(DESCRIBER), {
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
      const stage = liveStage();
      return JSON.stringify({
        microtasks,
        position,
        frame,
        timeline: stage && timelineOf(stage.trace(), {}),
      } satisfies Spin);
    },
  });
  realSetInterval(beat, TICK_MS / 2).unref();
  new Worker(new URL('watchdog-thread.js', import.meta.url), {
    execArgv: [],
    workerData: { shared, folder, tickMs: TICK_MS, describer: DESCRIBER },
  }).unref();
  return {
    notePosition: (given) => void (position = given),
    setLimit(limitMs) {
      beat();
      Atomics.store(shared, LIMIT, limitMs / TICK_MS);
    },
    whileBlocking(call) {
      const limit = Atomics.exchange(shared, LIMIT, 0);
      try {
        return call();
      } finally {
        beat();
        Atomics.store(shared, LIMIT, limit);
      }
    },
  };
}

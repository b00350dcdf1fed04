import { AsyncLocalStorage } from 'node:async_hooks';

/** The run that set a timer, as far as the clock needs to know it. */
export interface TimerOwner {
  readonly abandoned: boolean;
  readonly loading: boolean;
  /** Its timers must know where they were set, since one may outlast it. */
  readonly locatesTimers: boolean;
}

export interface NewTimer {
  readonly dueAtMs: number;
  readonly repeats: boolean;
  fire(): void;
}

/** Where the code that is running now was started from. */
export interface Origin {
  readonly stage: TimerOwner;
  /** Told of each timer that is set from here. */
  readonly onTimer?: (timer: NewTimer) => void;
}

export const origins = new AsyncLocalStorage<Origin>();

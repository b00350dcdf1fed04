import type { Contract } from '../trace/contract.js';
import type { Fold } from '../trace/fold.js';
import type { Happening } from '../trace/history.js';
import type { HostEvent, IdleDirective, RunDirective } from './protocol.js';

const HOUR_MS = 3_600_000;
const LEAST_RUNAWAY_LIMIT = 200;
const HUNG_AFTER_MS = 24 * HOUR_MS;
/** How long after its outcome a run is watched for what it left behind. */
const AFTERMATH_MS = HOUR_MS;
/** How long a paused run is watched before its caller decides. A request for approval may expire. */
const DECIDING_MS = 10_000;
/** Timers that may fire with no request or tool run: before the clock starts to stride, and after the outcome. */
const QUIET_FIRINGS = { running: 50_000, aftermath: 100 };
const FIRE: IdleDirective = { do: 'fire' };
const FINISH: IdleDirective = { do: 'finish' };

type Counted = 'requests' | 'toolRuns';

/** The part of a conversation that its pace needs. */
interface Paced {
  readonly setting: { readonly contract: Contract };
  readonly fold: Fold;
  atMs: number;
  record(what: Happening): void;
  direct(directive: RunDirective): void;
}

/** Says when virtual time moves, and when a run is over: settled, hung or a runaway. */
export class Pace {
  readonly #conversation: Paced;
  #activityMs = 0;
  #quietFirings = 0;
  #halfWayMs = 0;

  constructor(conversation: Paced) {
    this.#conversation = conversation;
  }

  noteActivity(): void {
    this.#activityMs = this.#conversation.atMs;
    this.#quietFirings = 0;
  }

  #runawayLimit(of: Counted): number {
    const { limits, profile } = this.#conversation.setting.contract;
    const allowed =
      of === 'requests'
        ? (limits.steps ?? profile?.cap ?? 0) * (limits.modelAttempts ?? 3)
        : (limits.toolAttempts ?? 0);
    return Math.max(LEAST_RUNAWAY_LIMIT, 4 * allowed, 4 * (limits[of] ?? 0));
  }

  #stop(how: 'hung' | 'runaway'): void {
    this.#conversation.record({ type: 'stopped', how });
    this.#conversation.direct({ do: 'abandon' });
  }

  /** Stops the run if it has made too many requests, or too many runs for one call. */
  stopsRunaway(of: Counted, count: number): boolean {
    const isRunaway = count >= this.#runawayLimit(of);
    if (isRunaway) this.#stop('runaway');
    return isRunaway;
  }

  /**
   * Hours pass with each of the last events, so that a loop bounded only by a deadline ends first. A timer that was set
   * in the run's second half is one request's or one tool's, and must not take those hours for a stall.
   */
  skipTimeNearRunawayLimit(of: Counted, count: number): void {
    const conversation = this.#conversation;
    const limit = this.#runawayLimit(of);
    if (count === limit >> 1) this.#halfWayMs = conversation.atMs;
    if (count < limit - 24) return;
    conversation.atMs += HOUR_MS;
    conversation.record({ type: 'time-skipped', skippedMs: HOUR_MS });
    conversation.direct({ do: 'skip-time', ms: HOUR_MS, sinceMs: this.#halfWayMs });
  }

  onIdle({ nextTimerMs = Infinity, nextOwnTimerMs = Infinity }: Extract<HostEvent, { type: 'idle' }>): IdleDirective {
    const { fold, atMs } = this.#conversation;
    if (fold.ending && !fold.endingIsProvisional) {
      const isPaused = fold.ending.kind === 'settled' && fold.ending.outcome?.status === 'paused';
      const untilMs = fold.skippedMs + fold.ending.at.atMs + (isPaused ? DECIDING_MS : AFTERMATH_MS);
      return nextOwnTimerMs <= untilMs && this.#quietFirings++ <= QUIET_FIRINGS.aftermath ? FIRE : FINISH;
    }
    if (Math.max(nextTimerMs, atMs) - this.#activityMs > HUNG_AFTER_MS) {
      if (fold.ending) this.#conversation.record({ type: 'stopped', how: 'hung' });
      else this.#stop('hung');
      return FINISH;
    }
    // By now only heartbeats are firing.
    return ++this.#quietFirings > QUIET_FIRINGS.running ? { do: 'fire', strideFromMs: this.#activityMs } : FIRE;
  }
}

/** How long after the time is up shrinking goes on, and then how long its results may take to confirm. */
const GRACE_MS = { shrinking: 2000, confirming: 3000 };
/** Where there is something to shrink, the search leaves it the rest of the time. */
const SEARCH_SHARE = 0.8;
const TICK_MS = 80;

/** Unlike `performance.now`, test runners' fake timers leave it alone. */
export const nowMs = (): number => process.uptime() * 1000;

/** Says when each phase must end: as `time` runs out, or once the user has interrupted. */
export class TimeLimit {
  readonly #signal?: AbortSignal;
  readonly #watchers = new Set<() => void>();
  #startMs = nowMs();
  #budgetMs = Infinity;
  #shrinkingEndsMs = Infinity;
  #ticker?: AbortSignal;

  constructor(signal?: AbortSignal) {
    this.#signal = signal;
  }

  /** The time counts from here, so a heavy application's loading is not held against it. */
  start(budgetMs: number): void {
    this.#startMs = nowMs();
    this.#budgetMs = budgetMs;
    this.#shrinkingEndsMs = Math.min(this.#shrinkingEndsMs, this.#startMs + budgetMs + GRACE_MS.shrinking);
  }

  get interrupted(): boolean {
    if (this.#signal?.aborted) this.#shrinkingEndsMs = Math.min(this.#shrinkingEndsMs, nowMs());
    return this.#signal?.aborted === true;
  }

  /** From 0 to 1. */
  get spent(): number {
    return Math.min(1, (nowMs() - this.#startMs) / this.#budgetMs);
  }

  searchIsOver(hasFindings: boolean): boolean {
    return this.interrupted || this.spent >= (hasFindings ? SEARCH_SHARE : 1);
  }

  /** The probe, without which there is no verdict, may also go on until then. */
  get shrinkingIsOver(): boolean {
    return this.interrupted || nowMs() >= this.#shrinkingEndsMs;
  }

  get isOver(): boolean {
    return this.shrinkingIsOver && nowMs() >= this.#shrinkingEndsMs + GRACE_MS.confirming;
  }

  /** Calls `onTick` several times a second while `work` is under way. */
  async watch<T>(work: Promise<T>, onTick: () => void): Promise<T> {
    this.#watchers.add(onTick);
    if (!this.#ticker) this.#scheduleTick();
    try {
      return await work;
    } finally {
      this.#watchers.delete(onTick);
    }
  }

  /** A signal's timer is one that fake timers do not replace. */
  #scheduleTick(): void {
    this.#ticker = this.#watchers.size > 0 ? AbortSignal.timeout(TICK_MS) : undefined;
    this.#ticker?.addEventListener('abort', () => {
      for (const onTick of this.#watchers) onTick();
      this.#scheduleTick();
    });
  }
}

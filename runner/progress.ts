export interface Progress {
  readonly phase: 'loading' | 'probing' | 'searching' | 'shrinking';
  readonly runs: number;
  /** From 0 to 1. */
  readonly done: number;
  readonly failures: number;
}

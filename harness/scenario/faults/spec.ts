/** What every fault in a scenario may carry beside its kind. */
export interface FaultForm {
  /** How many attempts in a row meet it. Default 1. */
  readonly times?: number;
  /** Picks among the forms of this kind, such as a BigInt or a circular result. Default 0. */
  readonly variant?: number;
  /** How long `slow` takes, in virtual time. */
  readonly delayMs?: number;
  /** The wait that a rate limit asks for. Absent, it names none. */
  readonly retryAfterMs?: number;
  /** How much of a stream arrives before it breaks, from 0 (nothing) to 1 (all but the finish reason). */
  readonly at?: number;
}

export type Finish = 'stop' | 'max-tokens' | 'refusal' | 'blocked' | 'malformed-call' | 'continuation' | 'pause';

/** Something that only some providers send, or only to some requests. */
export type Feature =
  | Exclude<Finish, 'stop' | 'max-tokens'>
  | 'cut-arguments'
  | 'broken-json'
  | 'non-object-arguments'
  | 'null-arguments'
  | 'finish-for-calls'
  | 'hosted-tool'
  | 'overflow'
  | 'gateway';

/** What a request must be like for a fault to reach it. */
export type Need = Feature | 'stream' | 'no-stream';

/** What a row says about its fault, whichever table it is in. */
export interface FaultSpec {
  readonly summary: string;
  /** How many forms it has. Default 1. */
  readonly variants?: number;
  /** The field of its form that the search varies. */
  readonly varies?: 'delayMs' | 'retryAfterMs' | 'at';
  /** Whether trying again can help. Absent where that is unknown. */
  readonly nature?: 'transient' | 'permanent';
  readonly needs?: readonly Need[];
}

/** How long `slow` takes where its form does not say. */
export const SLOW_MS = 45_000;

/** The choice for this variant. Variants past the last start over. */
export function pick<const T>(variant: number | undefined, ...choices: readonly T[]): T {
  return choices[(variant ?? 0) % choices.length] as T;
}

import type { Scenario } from '../../harness/scenario/scenario.js';
import type { Judged, LocatedBlock, Mode } from '../../harness/search/judged.js';
import type { Contract } from '../../harness/trace/contract.js';
import type { Frame } from '../../harness/trace/frames.js';
import type { TimelineEntry } from '../../harness/trace/timeline.js';
import type { Allow } from '../../harness/world/guard/rules.js';
import type { ReachTarget } from '../../harness/world/instrument.js';

/** Stands for a function in a loop file's shape. */
export const FUNCTION = '[function]';

/** A file in a worker's folder, by which it tells its parent what a message could not. */
export const SPIN_FILE = 'spin.json';

/** What a worker must know before any user code loads. */
export interface Boot {
  readonly file: string;
  readonly cwd: string;
  readonly allow: Allow;
  readonly env: Readonly<Record<string, string>>;
  readonly reach: readonly ReachTarget[];
  /** Real time, real keys and the real provider. */
  readonly observing?: boolean;
  readonly debugging?: boolean;
}

export interface Loaded {
  readonly shape?: unknown;
  readonly error?: string;
  readonly blocked: readonly LocatedBlock[];
}

export interface Setup {
  readonly contract: Contract;
  readonly skip: readonly string[];
  readonly healthy?: { readonly scenario: Scenario; readonly outline: readonly string[] };
}

export interface RunJob {
  readonly scenarios: readonly Scenario[];
  readonly mode: Mode;
  /** Checks the worker's health after every scenario. */
  readonly careful: boolean;
}

export interface RunReply {
  /** Fewer than the scenarios if the worker is spoilt. */
  readonly results: readonly Judged[];
  /** `poisoned`: it fails a healthy scenario. `bloated`: its history has grown too long to be quick. */
  readonly spoilt?: 'poisoned' | 'bloated';
  /** Where a healthy scenario no longer goes as it first did. */
  readonly changed?: string;
}

export interface ObserveJob {
  readonly prompt: string;
  readonly allowance: number;
}

export interface Job {
  readonly setup?: Setup;
  readonly run?: RunJob;
  readonly observe?: ObserveJob;
}

export type Reply<T> = { readonly value: T } | { readonly noVerdict: string };

export interface Spin {
  readonly microtasks: boolean;
  /** The position, in its job, of the scenario that was running. */
  readonly position?: number;
  readonly frame?: Frame;
  readonly timeline?: readonly TimelineEntry[];
}

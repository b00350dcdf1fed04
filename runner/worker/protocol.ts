import type { Scenario } from '../../harness/scenario/scenario.js';
import type { Judged, LocatedBlock, Mode } from '../../harness/search/judged.js';
import type { Contract } from '../../harness/trace/contract.js';
import type { Frame } from '../../harness/trace/trace.js';
import type { TimelineEntry } from '../../harness/trace/timeline.js';
import type { Allow } from '../../harness/hosts/node/guard/rules.js';
import type { ReachTarget } from '../../harness/hosts/node/loader/instrument.js';
import type { ProviderAnswer, ProviderRequest } from '../../harness/hosts/node/observe.js';

/** Stands for a function in a loop file's shape. */
export const FUNCTION = '[function]';

/** A file in a worker's folder, by which it tells its parent what a message could not. */
export const SPIN_FILE = 'spin.json';

/** How much CPU time the loop may use without yielding, before it is taken for a spin. */
export const SPIN_LIMITS_MS = { loading: 30_000, patient: 5000, quick: 1000, expected: 300 };

/** Stands for the healthy scenario in a reply's `played`. */
export const HEALTH_CHECK = -1;

/** What the main thread and its watchdog agree on. The slots are those of their shared memory. */
export const WATCHDOG = {
  tickMs: 50,
  describer: 'loopcheck.spin',
  slots: { beat: 0, limitMs: 1, microtaskRan: 2, longestBusyMs: 3 },
};

export interface WatchdogData {
  readonly shared: Int32Array;
  readonly folder: string;
  /** Given by the parent, which may be gone before the worker could ask for it. */
  readonly parentPid: number;
}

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
  readonly checksHealth: boolean;
  readonly spinLimitMs: number;
}

export interface RunReply {
  /** Fewer than the scenarios if the worker is spoilt. */
  readonly results: readonly Judged[];
  /** What it played, in order: each a position in the job, or `HEALTH_CHECK`. */
  readonly played: readonly number[];
  /** `poisoned`: it fails a healthy scenario. `worn`: its loop's history or its calendar has grown too long. */
  readonly spoilt?: 'poisoned' | 'worn';
  /** Where a healthy scenario no longer goes as it first did. */
  readonly changed?: string;
  /** It was told to stop, in a run that had taken so many steps. */
  readonly stoppedAtStep?: number;
  /** The most CPU time that the loop used without yielding. */
  readonly longestBusyMs?: number;
}

export interface Job {
  readonly setup?: Setup;
  readonly run?: RunJob;
  readonly observe?: { readonly prompt: string };
}

/** Beside jobs, a parent may tell its worker to drop those that it has, or answer a request that it forwarded. */
export type ToWorker = Job | { readonly stop: true } | { readonly forwarded: number; readonly answer: ProviderAnswer };

export type FromWorker<T> = Reply<T> | { readonly forward: number; readonly request: ProviderRequest };

export type Reply<T> = { readonly value: T } | { readonly noVerdict: string };

export interface Spin {
  readonly microtasks: boolean;
  /** The position, in its job, of the scenario that was running. */
  readonly position?: number;
  readonly frame?: Frame;
  readonly timeline?: readonly TimelineEntry[];
}

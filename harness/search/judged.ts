import type { Run, Scenario } from '../scenario/scenario.js';
import type { Experiment } from '../simulator/protocol.js';
import type { Contract } from '../trace/contract.js';
import type { Gap } from '../trace/gap.js';
import type { History } from '../trace/history.js';
import type { TimelineEntry } from '../trace/timeline.js';
import type { BlockedEffect, Frame } from '../trace/trace.js';
import type { Sketch } from './probe/sketch.js';

/** A violation with its signature, as plain data that can leave the worker. */
export interface SignedViolation {
  readonly property: string;
  readonly kind: string;
  /** Equal for two violations with one cause. It holds no line number, seed or id. */
  readonly signature: string;
  readonly message: string;
  readonly fix?: string;
  readonly amount?: number;
  /** The run gave up, perhaps on an error that it swallowed. */
  readonly gaveUp?: boolean;
  readonly frame?: Frame;
  readonly timeline?: readonly TimelineEntry[];
}

export interface LocatedBlock extends Omit<BlockedEffect, 'inBackground'> {
  readonly frame?: Frame;
}

export interface Measures {
  readonly steps: number;
  readonly toolAttempts: number;
  readonly modelAttempts: number;
  readonly requests: number;
  readonly toolRuns: number;
  readonly timeMs: number;
}

/** What happened to one tool in a scenario. */
export interface ToolUse {
  readonly name: string;
  readonly faults: string[];
  /** It ran without a fault, and gave a result that is no failure. */
  succeeded: boolean;
}

/** The runs that a worker had played before: the first `count` of `runs`, a list that later results share. */
export interface EarlierRuns {
  readonly runs: readonly Run[];
  readonly count: number;
}

/** What came of one scenario. */
export interface Judged {
  readonly violations: readonly SignedViolation[];
  /** Properties that met their situation and held. */
  readonly held: readonly string[];
  /** The parts of the loop file that they held for: an `effects` tool, a row of the `policy`. */
  readonly checked?: readonly string[];
  /** What a property could not judge. */
  readonly gaps?: readonly { readonly property: string; readonly gap: Gap }[];
  readonly delivered: readonly string[];
  readonly tools: readonly ToolUse[];
  /** Tools that it was offered and that the probe never was, each with the step that first had it. */
  readonly newTools?: readonly (readonly [name: string, step: number])[];
  readonly measures: Measures;
  readonly modelRequests: number;
  readonly blocked?: readonly LocatedBlock[];
  /** A blocked effect may have caused a violation, which was therefore not counted. */
  readonly voided?: boolean;
  /** Why the scenario no longer applies to the loop. */
  readonly stale?: string;
  /** The worker died of it. */
  readonly lethal?: boolean;
  /** Beside a violation: when the run began, as a scenario's `startsAt` would have it. */
  readonly startedAt?: string;
  /** Beside a violation: what its worker had played before. */
  readonly earlier?: EarlierRuns;
  /** Beside a violation: real I/O was under way, and was waited for only briefly. */
  readonly guessedIdle?: boolean;
  /** The healthy scenario that followed it in its worker, where the loop could no longer answer that. */
  readonly afterwards?: { readonly scenario: Scenario; readonly judged: Judged };
  readonly detail?: {
    readonly sketch: Sketch;
    readonly timeline: readonly TimelineEntry[];
    /** The scenario with the tool names and arguments that it came to have. */
    readonly pinned: Scenario;
    /** The parts of the scenario whose moment came, and that could not be played. */
    readonly undeliverable: readonly string[];
    readonly log: string;
    readonly history?: History;
  };
}

/** What the probe has learned so far, and what it wants to try. */
export interface Probing extends Pick<Contract, 'profile' | 'routers' | 'requiredOnly'> {
  readonly experiment?: Experiment;
}

export interface Mode {
  /** Waits long, in real time, before taking the loop for idle, hung or spinning. */
  readonly patient?: boolean;
  readonly detailed?: boolean;
  /** Records every error that is thrown, to show the one that a loop swallowed. That is slow. */
  readonly recordsThrows?: boolean;
  /** The detail includes the whole history. */
  readonly withHistory?: boolean;
  /** A spin is then not waited for long. */
  readonly expectsSpin?: boolean;
  /** The run is only looked at, and not judged. */
  readonly probing?: Probing;
}

/** Runs scenarios somewhere. The search knows nothing of processes. */
export interface Executor {
  /** Earlier scenarios are known to change later ones. */
  stateful: boolean;
  /** How often a healthy scenario has shown a worker to be poisoned, and how often it then broke a property. */
  readonly poisonings: { readonly all: number; readonly violating: number };
  /** Stops after one that kills its worker, or when told to, so there may be fewer results than scenarios. */
  run(scenarios: readonly Scenario[], mode?: Mode): Promise<Judged[]>;
  /** Has later scenarios run in new workers. */
  renewWorkers(): void;
  /** Runs one in a worker that no earlier scenario has changed. */
  runFresh(scenario: Scenario, mode: Mode): Promise<Judged>;
  /** Runs them in a throwaway worker whose guard lets nothing through. No results if the loop cannot run there. */
  runSealed(scenarios: readonly Scenario[], mode: Mode): Promise<readonly Judged[]>;
}

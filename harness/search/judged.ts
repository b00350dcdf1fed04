import type { Scenario } from '../scenario/scenario.js';
import type { Frame } from '../hosts/node/frames.js';
import type { Handling } from '../trace/handling.js';
import type { TimelineEntry } from '../trace/timeline.js';
import type { BlockedEffect, SiteKind, Status } from '../trace/trace.js';

/** A violation, as plain data that can leave the worker. */
export interface Breach {
  readonly property: string;
  readonly kind: string;
  /** Equal for two breaches with one cause. It holds no line number, seed or id. */
  readonly signature: string;
  readonly message: string;
  readonly fix?: string;
  readonly amount?: number;
  readonly frame?: Frame;
  readonly timeline?: readonly TimelineEntry[];
}

export interface LocatedBlock extends BlockedEffect {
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

export interface SiteSketch {
  readonly name: string;
  readonly kind: SiteKind;
  readonly encloses: boolean;
  readonly hasToken: boolean;
  readonly synchronous: boolean;
  readonly selfTimed: boolean;
}

/** What the probe needs to know of a run. */
export interface Sketch {
  readonly requests: readonly {
    readonly side: boolean;
    readonly streamed: boolean;
    readonly toolNames: readonly string[];
  }[];
  readonly calls: readonly {
    readonly tool: string;
    readonly asked: boolean;
    readonly reported: boolean;
    readonly forced: boolean;
    /** It has an earlier call's arguments, or was given its result. */
    readonly repeats: boolean;
    readonly sites: readonly SiteSketch[];
  }[];
  readonly ending: 'settled' | 'threw' | 'hung' | 'runaway';
  readonly status?: Status;
  /** Only the hours that loopcheck skipped ended it. */
  readonly skippedTime: boolean;
  /** What `run` returned or threw. */
  readonly returned: string;
  readonly verbatim: boolean;
  readonly speaksStatus: boolean;
  readonly sendable: readonly string[];
  /** A line per event, equal for two runs that went alike. */
  readonly outline: readonly string[];
  readonly handling?: Handling;
}

/** What came of one scenario. */
export interface Judged {
  readonly breaches: readonly Breach[];
  /** Properties that met their situation and held. */
  readonly held: readonly string[];
  readonly delivered: readonly string[];
  /** Each tool that ran, with the faults that it met. */
  readonly toolFaults: readonly (readonly [tool: string, ...kinds: string[]])[];
  readonly measures: Measures;
  readonly modelRequests: number;
  readonly blocked?: readonly LocatedBlock[];
  /** A blocked effect may have caused a violation, which was therefore not counted. */
  readonly voided?: boolean;
  /** Why the scenario no longer applies to the loop. */
  readonly stale?: string;
  /** The worker died of it. */
  readonly lethal?: boolean;
  readonly detail?: {
    readonly sketch: Sketch;
    readonly timeline: readonly TimelineEntry[];
    /** The scenario with the tool names and arguments that it came to have. */
    readonly pinned: Scenario;
    readonly log: string;
  };
}

export interface Mode {
  /** Waits long, in real time, before taking the loop for idle, hung or spinning. */
  readonly patient?: boolean;
  readonly detailed?: boolean;
  /** A spin is expected, so it is not waited for long. */
  readonly hasty?: boolean;
  /** The profile's `routers`, while the probe is still making it. */
  readonly routers?: readonly string[];
}

/** Runs scenarios somewhere. The search knows nothing of processes. */
export interface Executor {
  /** Stops after one that kills its worker, or when told to, so there may be fewer results than scenarios. */
  run(scenarios: readonly Scenario[], mode?: Mode): Promise<Judged[]>;
  /** Told when a failure turns out to depend on earlier scenarios. */
  distrustState(): void;
  /** Runs one in a worker that no earlier scenario can have changed. */
  runFresh(scenario: Scenario, mode: Mode): Promise<Judged>;
}

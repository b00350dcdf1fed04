import type { Scenario } from '../scenario/scenario.js';
import type { Limits } from '../trace/contract.js';
import type { Gap } from '../trace/gap.js';
import type { Frame } from '../trace/trace.js';
import type { TimelineEntry } from '../trace/timeline.js';
import type { LocatedBlock, Measures } from './judged.js';
import type { NearestPass } from './shrink.js';

/** One distinct way that the loop breaks, shrunk and confirmed in a fresh worker. */
export interface Failure {
  readonly property: string;
  readonly signature: string;
  readonly message: string;
  readonly fix?: string;
  readonly frame?: Frame;
  /** The position of the first scenario that showed it, from 1. A saved failure has 0. */
  readonly foundAtRun: number;
  /** Faults left in the shrunk scenario. One that repeats counts once. */
  readonly faults: number;
  readonly scenario: Scenario;
  readonly timeline: readonly TimelineEntry[];
  /** Other faults that, alone, end in the same failure. */
  readonly alsoTriggeredBy: readonly string[];
  /** The single changes to the scenario after which the loop passes, the smallest first. */
  readonly passes: readonly NearestPass[];
  /** What the loop logged. */
  readonly log: string;
  /** A path for `loopcheck replay`. */
  readonly savedAs: string;
  /** Why the baseline accepts it. */
  readonly reason?: string;
}

/** A failure that has not been saved yet. */
export type Finding = Omit<Failure, 'savedAs'>;

export interface AcceptedGap extends Gap {
  readonly reason: string;
}

export interface Counts {
  held: number;
  violated: number;
}

export interface Coverage {
  /** Per property in play, the scenarios in which it met its situation. */
  readonly properties: Record<string, Counts>;
  /** Per fault kind in play, how often it reached the loop, and what the properties then said. */
  readonly faults: Record<string, { delivered: number; readonly properties: Record<string, Counts> }>;
  /** Per tool, the scenarios that ran it, and the faults and properties that they brought. */
  readonly tools: Record<string, { runs: number; readonly faults: string[]; readonly properties: string[] }>;
}

export interface LoopResult {
  readonly file: string;
  readonly seed: number;
  readonly shard?: string;
  readonly runs: number;
  readonly modelRequests: number;
  /** Leaves out start-up and shrinking. */
  readonly searchMs: number;
  readonly failures: readonly Failure[];
  /** Failures that the baseline accepts. They do not fail the run. */
  readonly accepted: readonly Failure[];
  /** What was left unchecked. With no failure and a gap, there is no verdict. */
  readonly gaps: readonly Gap[];
  readonly acceptedGaps: readonly AcceptedGap[];
  /** Signatures in the baseline that no longer occur. */
  readonly mended: readonly string[];
  readonly limits: Limits;
  readonly largest: Measures;
  readonly coverage: Coverage;
  /** Tools that the loop offers and loopcheck could not fault. */
  readonly untestedTools: readonly string[];
  readonly blocked: readonly LocatedBlock[];
  readonly notes: readonly string[];
  /** Why there is no verdict, or no whole one. */
  readonly noVerdict?: string;
}

export interface Report {
  readonly version: 1;
  readonly loops: readonly LoopResult[];
}

export const NO_MEASURES: Measures = {
  steps: 0,
  toolAttempts: 0,
  modelAttempts: 0,
  requests: 0,
  toolRuns: 0,
  timeMs: 0,
};

export function largestOf(a: Measures, b: Measures): Measures {
  const larger = (name: keyof Measures): number => Math.max(a[name], b[name]);
  return {
    steps: larger('steps'),
    toolAttempts: larger('toolAttempts'),
    modelAttempts: larger('modelAttempts'),
    requests: larger('requests'),
    toolRuns: larger('toolRuns'),
    timeMs: larger('timeMs'),
  };
}

/** A result with nothing in it but why. */
export function emptyResult(file: string, noVerdict?: string): LoopResult {
  const lists = {
    failures: [],
    accepted: [],
    gaps: [],
    acceptedGaps: [],
    mended: [],
    untestedTools: [],
    blocked: [],
    notes: [],
  };
  return {
    file,
    seed: 0,
    runs: 0,
    modelRequests: 0,
    searchMs: 0,
    ...lists,
    limits: {},
    largest: NO_MEASURES,
    coverage: { properties: {}, faults: {}, tools: {} },
    noVerdict,
  };
}

/** Only a loop without failures, gaps or any other obstacle has passed. */
export function standingOf({ failures, gaps, noVerdict }: LoopResult): 'failed' | 'unknown' | 'passed' {
  return failures.length > 0 ? 'failed' : noVerdict || gaps.length > 0 ? 'unknown' : 'passed';
}

/** 1 if a property was violated; else 2 if some loop has a gap or no verdict; else 0. */
export function exitCodeOf({ loops }: Report): 0 | 1 | 2 {
  const standings = loops.map(standingOf);
  return standings.includes('failed') ? 1 : standings.includes('unknown') ? 2 : 0;
}

import { possibleTokensIn } from '../../scenario/token.js';
import type { Observations } from '../../simulator/protocol.js';
import { stateOf } from '../../trace/attempts.js';
import { handlingIn, type Handling } from '../../trace/handling.js';
import { echoedCall, historyGrowth, isFinal, nameOf, outcomeOf, quotes } from '../../trace/queries.js';
import { swallowedIn, type Swallowed } from '../../trace/swallowed.js';
import type { CallRecord, Returned, SiteKind, Status, ToolRun, Trace } from '../../trace/trace.js';
import { count } from '../../trace/words.js';

export interface RunSketch extends Pick<ToolRun, 'site' | 'args' | 'ending'> {
  readonly kind: SiteKind;
  /** Another run began inside it. */
  readonly encloses: boolean;
  readonly hasToken: boolean;
  readonly synchronous: boolean;
  readonly faulted: boolean;
  /** It began after the caller had approved something. */
  readonly afterApproval: boolean;
  /** Its result, without ids and numbers. */
  readonly state: string;
  readonly startMs: number;
  readonly endMs?: number;
  readonly timers?: Observations['timers'][number];
}

export interface CallSketch {
  readonly tool: string;
  readonly asked: boolean;
  readonly reported: boolean;
  /** The run paused for approval after it, before the model was asked again. */
  readonly paused: boolean;
  readonly forced: boolean;
  /** It has an earlier call's arguments, or was given its result. */
  readonly repeats: boolean;
  readonly runs: readonly RunSketch[];
}

/** What the probe needs to know of a run. */
export interface Sketch extends Pick<Observations, 'standIns' | 'clients' | 'events'> {
  readonly requests: readonly {
    readonly side: boolean;
    readonly streamed: boolean;
    readonly toolNames: readonly string[];
  }[];
  readonly calls: readonly CallSketch[];
  readonly steps: number;
  readonly historyGrowth: number;
  /** The most steps that one agent took, where several ran side by side. */
  readonly stepsPerAgent?: number;
  readonly ending: Trace['ending']['kind'];
  readonly status?: Status;
  /** Only the hours that loopcheck skipped ended it. */
  readonly skippedTime: boolean;
  /** What `run` returned or threw, in words. */
  readonly returned: string;
  readonly read?: Pick<Returned, 'form' | 'text' | 'fields' | 'saysFailed' | 'streamed'> & {
    readonly declared: boolean;
  };
  /** The outcome's text has the model's answer. */
  readonly verbatim: boolean;
  /** The fields of what it returned that have it. */
  readonly answerPaths: readonly string[];
  readonly sendable: readonly string[];
  readonly outline: readonly string[];
  readonly handling?: Handling;
  /** Known only where throws were recorded. */
  readonly swallowed?: Swallowed;
}

/** A line per event, equal for two runs that went alike. */
export function outlineOf(trace: Trace): string[] {
  const requests = trace.requests.map(
    ({ start, historyLength, ending }) =>
      [start.order, `a request with ${count(historyLength, 'message')} (${ending})`] as const,
  );
  // Wrappers that loopcheck found by itself are recorded only while probing.
  const runs = trace.runs
    .filter((run) => run.siteKind !== 'found' || !trace.runs.some(({ inside }) => inside === run))
    .map((run) => [run.start.order, `a run of ${nameOf(run)} (${run.ending})`] as const);
  const events = [...requests, ...runs].toSorted(([a], [b]) => a - b).map(([, text]) => text);
  return [...events, `the end: ${statusOf(trace) ?? trace.ending.kind}`];
}

/** The status even where it could not be read for sure: enough to tell whether two runs went alike. */
export function statusOf({ ending }: Trace): Status | undefined {
  return ending.kind === 'settled' ? ending.outcome?.status : undefined;
}

/** Whether a healthy scenario no longer gets its answer, or any result from its tools. */
export function isWorse(outline: readonly string[], healthy: readonly string[]): boolean {
  const results = (lines: readonly string[]): number => lines.filter((line) => line.endsWith('(returned)')).length;
  return outline.at(-1) !== healthy.at(-1) || (results(outline) === 0 && results(healthy) > 0);
}

export function firstDifference(first: readonly string[], second: readonly string[]): string | undefined {
  const index = first.findIndex((line, at) => line !== second[at]);
  if (index < 0) return undefined;
  return `Two runs of one scenario differ at event ${index + 1}: first ${first[index]}, then ${second[index]}. The loop keeps state between runs; clear it in \`reset\`.`;
}

function repeatsAnother(call: CallRecord, trace: Trace): boolean {
  const first = trace.calls.find(({ tool, argsText }) => tool === call.tool && argsText === call.argsText);
  return first !== call || echoedCall(call, trace) !== undefined;
}

function sketchCall(call: CallRecord, trace: Trace, observations: Observations | undefined): CallSketch {
  const { tool, request, result, runs, mayEndRun, token } = call;
  const approvedAt =
    trace.continuations.find(({ at }) => at.order > (request?.start.order ?? Infinity))?.at.order ?? Infinity;
  const nextAt =
    trace.requests.find(({ start }) => start.order > (request?.start.order ?? Infinity))?.start.order ?? Infinity;
  return {
    tool,
    asked: request !== undefined,
    reported: result !== undefined,
    paused: approvedAt < nextAt,
    forced: mayEndRun && request?.toolNames.length === 1,
    repeats: runs.length === 0 && repeatsAnother(call, trace),
    runs: runs.map((run) => ({
      site: run.site,
      kind: run.siteKind,
      args: run.args,
      ending: run.ending,
      encloses: runs.some(({ inside }) => inside === run),
      hasToken: token !== undefined && possibleTokensIn(run.args).includes(token),
      synchronous: run.synchronous === true,
      faulted: run.fault !== undefined,
      afterApproval: run.start.order > approvedAt,
      state: stateOf(run),
      startMs: run.start.atMs,
      endMs: run.end?.atMs,
      timers: observations?.timers.find(({ id }) => id === run.id),
    })),
  };
}

export interface SketchSources {
  readonly observations?: Observations;
  readonly sendable: Iterable<string>;
  /** The errors that escaped, in words. */
  readonly escaped: string;
}

export function sketchOf(trace: Trace, { observations, sendable, escaped }: SketchSources): Sketch {
  const { ending, requests } = trace;
  const read = ending.kind === 'settled' ? ending.read : undefined;
  const hasAnswer = (text: unknown): boolean =>
    requests.some((request) => !request.insideTool && isFinal(request) && quotes(text, request));
  return {
    requests: requests.map(({ side, streamed, toolNames }) => ({ side, streamed, toolNames })),
    calls: trace.calls.map((call) => sketchCall(call, trace, observations)),
    steps: trace.steps,
    historyGrowth: historyGrowth(trace),
    stepsPerAgent: trace.concurrent ? Math.max(...requests.map(({ side, depth }) => (side ? 0 : depth))) : undefined,
    ending: ending.kind,
    status: statusOf(trace),
    skippedTime: trace.skippedMs > 0,
    returned: ending.kind === 'settled' ? ending.returned : escaped,
    read: read && {
      form: read.form,
      text: read.text,
      fields: read.fields,
      saysFailed: read.saysFailed,
      streamed: read.streamed,
      declared: read.declared !== undefined,
    },
    verbatim: hasAnswer(outcomeOf(trace)?.text),
    answerPaths: Object.entries(read?.fields ?? {}).flatMap(([path, value]) => (hasAnswer(value) ? [path] : [])),
    sendable: [...sendable],
    outline: outlineOf(trace),
    handling: handlingIn(trace, undefined)?.handling,
    swallowed: swallowedIn(trace),
    standIns: observations?.standIns ?? [],
    clients: [...new Set(observations?.clients)],
    events: observations?.events ?? [],
  };
}

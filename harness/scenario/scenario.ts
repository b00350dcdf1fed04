import type { ArgsFault } from './faults/args-faults.js';
import type { Fault } from './faults/index.js';
import type { ReplyFault } from './faults/reply-faults.js';
import type { RequestFault } from './faults/request-faults.js';
import type { ToolFault } from './faults/tool-faults.js';

/** What successive attempts meet. Once the faults run out, attempts succeed. */
export interface Schedule<Kind extends Fault = ToolFault> {
  readonly faults?: readonly Kind[];
  /** The faults start over instead of running out. */
  readonly forever?: boolean;
}

export interface Call extends Schedule {
  /** A tool's name, or its position among those that the request offers. */
  readonly tool: number | string;
  /** Valid arguments. Absent, they are generated from the tool's schema. */
  readonly args?: unknown;
  /** Seeds valid arguments at the schema's edges instead of plain ones. */
  readonly edge?: number;
  /** An `args.` fault that spoils the call. */
  readonly spoil?: ArgsFault;
  /** Repeats the previous call exactly: `reply.same-call-again`. */
  readonly again?: boolean;
  /** A harmless delay, so that parallel calls finish out of order. */
  readonly delayMs?: number;
  /** Which of the tool's functions or HTTP routes meets the faults, where it has several. */
  readonly site?: number;
  /** What any other tool meets that the loop runs in this one's place. */
  readonly fallback?: Schedule;
  /** If the run pauses for this call's approval, the caller refuses it. */
  readonly refused?: boolean;
}

export const STYLES = [
  'text-beside',
  'blank-beside',
  'thinking',
  'keep-alive',
  'empty-deltas',
  'split',
  'paced',
] as const;

/** These show in a reply that is not streamed, too. */
export const UNSTREAMED_STYLES = STYLES.slice(0, 3);

/** Harmless variation in how a reply is written or delivered. */
export type Style = (typeof STYLES)[number];

/** One reply, after the request faults in its schedule. Without calls it is a final answer. */
export interface Turn extends Schedule<RequestFault> {
  readonly calls?: readonly Call[];
  /** A `reply.` or `gateway.` fault in the reply itself. */
  readonly reply?: ReplyFault;
  readonly styles?: readonly Style[];
}

/** Once the turns run out, the model gives a healthy answer. */
export interface Script {
  readonly turns: readonly Turn[];
  /** The last turn repeats instead. */
  readonly endless?: boolean;
}

export const ABORT_POINTS = ['start', 'request', 'stream', 'tool', 'back-off'] as const;
export const LEAVE_POINTS = ['request', 'stream', 'tool'] as const;
/** In `tool` the work is done and its result has not come back. */
export const CRASH_POINTS = [
  'request',
  'stream',
  'after-reply',
  'before-tool',
  'tool',
  'after-tool',
  'back-off',
] as const;
export type StopPoint = (typeof ABORT_POINTS)[number] | (typeof CRASH_POINTS)[number];

/** The ways in which a caller may stop a run. Each is the fault `caller.NAME`. */
export const STOPS = ['abort', 'leave', 'crash'] as const;
export type CallerAct = (typeof STOPS)[number];

/** The moment at which the caller stops a run. */
export interface Stop<Point extends StopPoint = StopPoint> {
  readonly during: Point;
  /** How many such moments pass first. Default 0. */
  readonly skip?: number;
}

export type Abort = Stop<(typeof ABORT_POINTS)[number]>;

/** Another user's message, which the same process serves at the same time. */
export interface Neighbour extends Script {
  /** How long after the scenario's own message it arrives. Default 0. */
  readonly afterMs?: number;
  readonly abort?: Abort;
}

/** Everything that happens to a loop in one run. */
export interface Run extends Script {
  /** For side requests: routers, titles, sub-agents. */
  readonly side?: Script;
  /** For tool runs that no model asked for, in the order that they begin. */
  readonly direct?: readonly Schedule[];
  readonly abort?: Abort;
  /** The caller stops reading the stream that `run` returned, at the next thing that it reads. */
  readonly leave?: Stop<(typeof LEAVE_POINTS)[number]>;
  /** The run stops dead, and the loop file's `resume` continues it. */
  readonly crash?: Stop<(typeof CRASH_POINTS)[number]>;
  readonly beside?: readonly Neighbour[];
  /** The replies to each further message in the same conversation. */
  readonly next?: readonly Script[];
  /** One more message, with healthy replies, ends the conversation. */
  readonly followUp?: boolean;
  /** Seeds `Math.random` and the id generators. Absent, they give the numbers that the probe saw. */
  readonly seed?: number;
  /** The local time at which it starts, such as `"2027-01-09T21:00"`. Absent, a weekday at 10:00. */
  readonly startsAt?: string;
}

export interface EarlierRun extends Run {
  /** How many times in a row it happens. Default 1. */
  readonly times?: number;
}

/** A run, and what must come before it. Plain JSON that names no provider. */
export interface Scenario extends Run {
  /** Its key among the loop file's `scenarios`, whose `expect` then applies. */
  readonly name?: string;
  /** What the same process does first, where the run goes wrong only on the state that this leaves. */
  readonly earlier?: readonly EarlierRun[];
}

export function turnAt(script: Script | undefined, index: number): Turn {
  return script?.turns[index] ?? (script?.endless ? script.turns.at(-1) : undefined) ?? {};
}

/** The fault that attempt number `index` (from 0) meets, if any. */
export function faultAt<Kind extends Fault>({ faults, forever }: Schedule<Kind>, index: number): Kind | undefined {
  if (!faults?.length) return undefined;
  let remaining = forever ? index % faults.reduce((sum, fault) => sum + (fault.times ?? 1), 0) : index;
  return faults.find((fault) => (remaining -= fault.times ?? 1) < 0);
}

function kindsInSchedule({ faults = [] }: Schedule<Fault>): string[] {
  return faults.map((fault) => fault.kind);
}

function kindsInReply({ reply, calls = [] }: Turn): string[] {
  const kinds: string[] = reply ? [reply.kind] : [];
  for (const call of calls) {
    if (call.spoil) kinds.push(call.spoil.kind);
    if (call.again) kinds.push('reply.same-call-again');
  }
  return kinds;
}

function kindsInScript({ turns, endless }: Script): string[] {
  const kinds = turns.flatMap((turn) => [
    ...kindsInSchedule(turn),
    ...kindsInReply(turn),
    ...(turn.calls ?? []).flatMap((call) => [...kindsInSchedule(call), ...kindsInSchedule(call.fallback ?? {})]),
  ]);
  const last = turns.at(-1);
  // A faulty reply that repeats is one fault, not that fault plus endlessness.
  if (endless && last?.calls?.length && kindsInReply(last).length === 0) kinds.push('reply.endless-calls');
  return kinds;
}

/** The kind of every fault in the scenario. One that repeats counts once. */
export function faultKinds(scenario: Scenario): string[] {
  return [
    ...kindsInScript(scenario),
    ...(scenario.side ? kindsInScript(scenario.side) : []),
    ...(scenario.direct ?? []).flatMap(kindsInSchedule),
    ...STOPS.flatMap((act) => (scenario[act] ? [`caller.${act}`] : [])),
    ...(scenario.beside ?? []).flatMap(faultKinds),
    ...(scenario.next ?? []).flatMap(faultKinds),
    ...(scenario.earlier ?? []).flatMap(faultKinds),
  ];
}

const FAULT_FIELDS: readonly string[] = [
  'faults',
  'forever',
  'reply',
  'spoil',
  'again',
  'endless',
  'earlier',
  ...STOPS,
];

/** The same run with nothing going wrong in it. */
export function withoutFaults(run: Run): Run {
  return JSON.parse(
    // A call's arguments are the user's data, whatever their keys, so they pass through as text.
    JSON.stringify(run, (key, value) =>
      key === 'args' ? JSON.stringify(value) : FAULT_FIELDS.includes(key) ? undefined : value,
    ),
    (key, value) => (key === 'args' ? JSON.parse(value) : value),
  );
}

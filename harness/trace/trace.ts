import type { Fault } from '../scenario/faults/index.js';
import type { ReplyFault } from '../scenario/faults/reply-faults.js';
import type { RequestFault } from '../scenario/faults/request-faults.js';
import type { Finish } from '../scenario/faults/spec.js';
import type { ToolFault } from '../scenario/faults/tool-faults.js';
import type { Style } from '../scenario/scenario.js';

/** What a label rests on: the loop file, a token or an experiment, or nothing. An unknown label makes no violation. */
export type Certainty = 'declared' | 'shown' | 'unknown';

/** A place in the user's own code. */
export interface Frame {
  /** Relative to the working folder, with forward slashes. */
  readonly file: string;
  readonly line: number;
  readonly function: string;
  readonly source: string;
}

export const STATUSES = ['answered', 'fallback', 'escalated', 'gave-up', 'paused', 'cancelled'] as const;
export type Status = (typeof STATUSES)[number];

export interface Outcome {
  readonly status: Status;
  /** The answer: text, or a structured value. */
  readonly text?: unknown;
}

/** A point in a run. `order` ranks events that share a virtual millisecond. */
export interface Moment {
  readonly order: number;
  readonly atMs: number;
}

/** A reply, as far as it reached the loop. */
export interface ReplyRecord {
  text: string;
  calls: CallRecord[];
  /** Absent until the finish reason has been delivered. */
  finish?: Finish;
  /** Some of its text arrived after the caller had left. */
  textAfterLeaving?: boolean;
  /** The token that was written into its text. */
  readonly token?: string;
  readonly fault?: ReplyFault;
  readonly styles: readonly Style[];
}

/** Why the provider would refuse a request. */
export interface Refusal {
  readonly rule: string;
  readonly message: string;
  readonly callId?: string;
  readonly callName?: string;
  /** The rule is the provider's own, and a gateway that speaks its API need not share it. */
  readonly firstPartyOnly?: boolean;
  /** Default 400. With 200, the provider accepts the request and answers with nothing. */
  readonly status?: number;
}

/** A tool result in a request. */
export interface ResultEntry {
  readonly id?: string;
  readonly name?: string;
  /** The arguments of the call that it answers, as the request has them. */
  readonly callArgs?: unknown;
  /** It has neither the id nor the name of a call before it, and the provider lets that pass. */
  readonly isMislabelled?: boolean;
  readonly value: unknown;
}

export interface RequestRecord {
  readonly id: number;
  readonly start: Moment;
  end?: Moment;
  readonly wire: string;
  readonly host: string;
  readonly model: string;
  readonly streamed: boolean;
  /** It offers no tools, or comes from inside a tool. */
  readonly side: boolean;
  readonly insideTool: boolean;
  /** `other` is a side request, a continuation or a nudge. */
  readonly role: 'step' | 'attempt' | 'other';
  /** Steps so far, this one included. The count starts anew where the caller continues a run. */
  readonly step: number;
  /** The steps that led to it, by the calls whose results it carries. Agents side by side each count their own. */
  readonly depth: number;
  /** From 1, per host and model. */
  readonly attempt: number;
  /** The failed request that this one tries again. */
  readonly retries?: RequestRecord;
  readonly toolNames: readonly string[];
  /** Messages or items in the history that it sends. */
  readonly historyLength: number;
  readonly body: string;
  /** The tool results in its history. */
  readonly results: readonly ResultEntry[];
  readonly refusal?: Refusal;
  fault?: RequestFault;
  /** The provider took it as a job. It is pending until a poll brings the reply. */
  queued?: boolean;
  /** `abandoned` by the client, through its signal or by cancelling the body. */
  ending: 'pending' | 'replied' | 'failed' | 'abandoned';
  status?: number;
  response?: string;
  reply?: ReplyRecord;
}

export interface SentResult {
  /** The call's arguments as the history has them: text or an object. */
  readonly callArgs: unknown;
  readonly request: RequestRecord;
  readonly text: string;
  /** False where only its position ties the result to the call. */
  readonly certain: boolean;
  /** The name that it was sent under, where it has neither its call's id nor its name. */
  readonly sentAs?: string;
}

export interface CallRecord {
  readonly id: string;
  readonly tool: string;
  readonly argsText: string;
  /** The token in its arguments, where its schema has room for one. */
  readonly token?: string;
  /** Absent for a tool run that no model asked for. */
  readonly request?: RequestRecord;
  readonly fault?: Fault;
  /** Its arguments are at the schema's edges, so the loop may rightly refuse them. */
  readonly edgy: boolean;
  /** It is an `endsOn` tool, or was forced by name. */
  readonly mayEndRun: boolean;
  /** Calls that cannot be told apart, this one included. They share their allowances. */
  twins: CallRecord[];
  delivered: 'none' | 'part' | 'whole';
  readonly runs: ToolRun[];
  /** Its spoilt arguments stand for none, and its tool requires none. */
  readonly needsNoArgs?: boolean;
  /** The call that it repeats because a crash had made the loop forget it. */
  readonly redoes?: CallRecord;
  /** What the caller said when the run paused for it. */
  decision?: { readonly approved: boolean; readonly at: Moment };
  /** Its result, where first sent. */
  result?: SentResult;
  /** A later request quoted what the tool returned, though not as a tool result. */
  quoted?: boolean;
}

/** How loopcheck got hold of a function or route: `tools`, `reach`, by itself, `handlers`, an MCP client. */
export type SiteKind = 'declared' | 'reached' | 'found' | 'http' | 'mcp';

/** What a tool returned or threw. */
export interface ValueSummary {
  readonly preview: string;
  /** It holds some text, number or boolean. */
  readonly informative: boolean;
  /** A piece of it by which to recognise it in a request. */
  readonly mark?: string;
  /** Its text, numbers and booleans in order, whatever shape holds them. */
  readonly content: string;
  /** It is null, begins with "Error", or has an `error` field or the like. */
  readonly saysFailed?: boolean;
}

export interface ToolRun {
  readonly id: number;
  readonly start: Moment;
  end?: Moment;
  /** The function or route that ran. */
  readonly site: string;
  readonly siteKind: SiteKind;
  readonly call: CallRecord;
  /** `unknown` where it might as well belong to one of the call's twins. */
  certainty: Certainty;
  /** It ran in place of, or beside, the tool that was called: a fallback, say. */
  readonly isFallback: boolean;
  /** The run inside which this one began. */
  readonly inside?: ToolRun;
  readonly args: string;
  /** The arguments without what changes from one attempt to the next, such as a request id. */
  readonly lastingArgs: string;
  /** From 1, among this call's runs of this site with the same lasting arguments. */
  attempt: number;
  /** It began after a crash, which forgets every attempt before it. */
  readonly afterCrash: boolean;
  /** It said that its job was unfinished, so that asking again is no retry. */
  polled?: boolean;
  /** What the guard blocked while it was at work. */
  block?: BlockedEffect['kind'];
  readonly idempotencyKey?: string;
  /** The model's invalid arguments reached it unrepaired. */
  readonly invalidArgs: boolean;
  readonly fault?: ToolFault;
  /** The tool's body ran, so any effect that it has took place. */
  worked: boolean;
  /** It returned a plain value instead of a promise. */
  synchronous?: boolean;
  ending: 'pending' | 'returned' | 'failed';
  value?: ValueSummary;
}

/** An error that escaped the loop. */
export interface Escape {
  readonly id: number;
  readonly at: Moment;
  /** `broken-stream` is an error from reading what `run` returned. */
  readonly route: 'rejection' | 'broken-stream' | 'unhandled-rejection' | 'uncaught-exception' | 'exit';
  /** Whose error it is: one that loopcheck injected, or the loop's own. */
  readonly source: 'provider' | 'refusal' | 'tool' | 'loop';
  readonly name: string;
  readonly message: string;
  readonly run?: ToolRun;
}

/** An error that was thrown during the run, whether or not it was caught. */
export interface Thrown {
  readonly id: number;
  readonly at: Moment;
  readonly text: string;
  /** The file and line that made it, which may be a dependency's. */
  readonly place?: string;
}

/** A timer that would hold the process, or a listener on the caller's signal, that is still there after the outcome. */
export interface Leftover {
  readonly id: number;
  readonly kind: 'timer' | 'interval' | 'listener';
  readonly dueInMs?: number;
  /** The file and line that made it, which may be a dependency's. */
  readonly place?: string;
}

/** The caller went on with a run that had stopped. */
export interface Continuation {
  readonly after: 'pause' | 'crash';
  readonly stoppedAt: Moment;
  readonly at: Moment;
}

/** The remedy of a blocked request to a model that loopcheck has no wire for. */
export const UNSUPPORTED_PROTOCOL =
  'the `model` function that `run` receives in its place, as its protocol is unsupported';

export interface BlockedEffect {
  readonly kind: 'network' | 'dns' | 'listen' | 'process' | 'write' | 'native';
  readonly target: string;
  /** The loop file entry that would let it through. */
  readonly remedy: string;
  /** No run tried it, but a telemetry timer or the like. It cannot have changed a verdict. */
  readonly inBackground?: boolean;
}

export type Scalar = string | number | boolean | null;

/** What `run` returned, read to its end. */
export interface Returned {
  readonly preview: string;
  /** The outcome in loopcheck's own terms: from `run`, or from the loop file's `outcome` or `throws`. */
  readonly declared?: Outcome;
  /** A `record` is a plain object of which `fields` has everything; an `object` has more to it. */
  readonly form: 'nothing' | 'text' | 'record' | 'object' | 'text-stream' | 'event-stream';
  /** The text in it, where some was found. */
  readonly text?: string;
  /** It says so in a way that everyone does: an HTTP status, an error event, an `error` field. */
  readonly saysFailed?: boolean;
  /** Its flags, numbers and strings, by their paths. */
  readonly fields?: Readonly<Record<string, Scalar>>;
  readonly value?: unknown;
  /** It came as a stream, which a caller may stop reading. */
  readonly streamed?: boolean;
}

export type Ending =
  | {
      readonly kind: 'settled';
      readonly at: Moment;
      readonly outcome?: Outcome;
      readonly certainty: Certainty;
      readonly returned: string;
      readonly read: Returned;
    }
  | { readonly kind: 'threw' | 'hung' | 'runaway'; readonly at: Moment };

/** One conversation's history, labelled. */
export interface Trace {
  readonly requests: readonly RequestRecord[];
  readonly calls: readonly CallRecord[];
  readonly runs: readonly ToolRun[];
  readonly escapes: readonly Escape[];
  readonly blocked: readonly BlockedEffect[];
  /** The parts of the scenario whose moment came, and that could not be played. */
  readonly undeliverable: readonly string[];
  readonly steps: number;
  /** Main requests overlapped, as those of agents that run side by side do, so `steps` is their sum. */
  readonly concurrent: boolean;
  readonly abort?: Moment;
  /** When the caller stopped reading the run's stream. */
  readonly left?: Moment;
  readonly continuations: readonly Continuation[];
  /** Absent unless `strict` had loopcheck look. */
  readonly leftovers?: readonly Leftover[];
  /** Empty unless the run is being explained. */
  readonly thrown: readonly Thrown[];
  /** The token in the prompt. */
  readonly token?: string;
  /** The other conversations that the process served at the same time. */
  beside: readonly Trace[];
  /** How long after the first of those it began. */
  readonly arrivedAtMs: number;
  /** The same run again with none beside it, where it did not answer. */
  alone?: Trace;
  readonly ending: Ending;
  /** Virtual time that loopcheck skipped, to see whether a deadline ends a long run. No moment counts it. */
  readonly skippedMs: number;
  /** This run answers a later message in the conversation. */
  readonly followUp: boolean;
  /** The random numbers, or the day and hour, are not those that the probe saw. */
  readonly drawnSeed: boolean;
  readonly drawnTime: boolean;
}

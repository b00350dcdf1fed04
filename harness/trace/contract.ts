import type { ArgsFault } from '../scenario/faults/args-faults.js';
import type { FailureClass } from '../scenario/faults/tool-failures.js';
import { wildcard } from '../wildcard.js';
import type { Scalar, Status } from './trace.js';

/** An absent limit is measured and printed instead of enforced. */
export interface Limits {
  /** Requests in which the model may call tools: the first, and the first after each reply with calls. */
  readonly steps?: number;
  /** Runs of a tool for one call. */
  readonly toolAttempts?: number;
  /** Tries at one model request, the SDK's own retries included. */
  readonly modelAttempts?: number;
  readonly requests?: number;
  readonly toolRuns?: number;
  readonly timeMs?: number;
  /** The longest that one model request may stay open. */
  readonly requestMs?: number;
  /** How soon a run ends after an abort. */
  readonly abortMs?: number;
}

/** A number, or the least and the most. */
export type Amount = number | readonly [min: number, max: number];

export interface PolicyRow {
  /** Runs of the tool before the final action. Absent, any number. */
  readonly attempts?: Amount;
  /** The wait before each retry; the last entry stands for any later ones. */
  readonly waitsMs?: readonly Amount[];
  /** A wait that the error names replaces `waitsMs`. */
  readonly retryAfter?: boolean;
  /** What follows the last attempt. Several entries accept any one of them. */
  readonly action: FinalAction | readonly FinalAction[];
}

/** `retry` asks only for another try; `fallback` is any other tool, `{ fallback }` a named one. */
export type FinalAction = 'retry' | 'escalate' | 'skip' | 'give-up' | 'fallback' | { readonly fallback: string };

export type Policy = Readonly<Partial<Record<FailureClass, PolicyRow>>>;

/** What the probe saw of one tool that the loop offers. */
export interface ToolProfile {
  readonly name: string;
  /** What must come first for it to be offered: the name of a handoff or a sub-agent, or `''` for an earlier agent's answer. */
  readonly via: readonly string[];
  /** The innermost functions or routes that its healthy call ran. Faults go there. */
  readonly sites: readonly string[];
  /** The token in its arguments reached those sites. */
  readonly keepsToken: boolean;
  /** Its result reached the next request. */
  readonly reported: boolean;
  /** One call ran a site several times, such as for two pages. */
  readonly fansOut: boolean;
  /** A sub-agent with tools of its own ran for it. */
  readonly delegates: boolean;
  /** Its work is the model's: it hands over to another agent, or asks the model itself. Request faults test it. */
  readonly asksModel: boolean;
  /** It is forced and never answered: a way to get a structured reply. */
  readonly isReplyFormat: boolean;
  /** Present if its call pauses the run: the sites that must wait for the approval. */
  readonly gatedSites?: readonly string[];
}

/** What runs that the model answered, beside runs that it never answered, showed of what `run` returns. */
export interface OutcomeProfile {
  /** It returns `{ status, text }` by itself. */
  readonly speaksStatus: boolean;
  /** The path of the field that holds the answer, where that has none of the usual names. */
  readonly answerField?: string;
  /** Every path that an answered run had. */
  readonly paths: readonly string[];
  /** The fields that were the same in every answered run. */
  readonly usual: Readonly<Record<string, Scalar>>;
  /** Those of them that say that the run succeeded. */
  readonly successFields: readonly string[];
  /** The fields that only unanswered runs had, and by which a caller would know those. */
  readonly failureFields: readonly string[];
  /** What it looked like when the model never answered. */
  readonly unansweredLooks: readonly string[];
  /** It is a stream. */
  readonly streamed: boolean;
  /** Nothing in it tells success from failure. */
  readonly unreadable: boolean;
  /** Of an emitter's events: those after which the loop went on, and those with which a run ended. */
  readonly passingEvents: readonly string[];
  readonly lastEvents: readonly string[];
}

/** A site that the loop runs again after a wait, although nothing went wrong. */
export interface Repeat {
  readonly site: string;
  /** It asks until the site's job is done. */
  readonly isPoll: boolean;
  /** The results, without ids and numbers, at which it was seen to stop. */
  readonly finalStates: readonly string[];
}

/** What the probe learned about the loop when nothing goes wrong. */
export interface Profile {
  readonly offersTools: boolean;
  readonly tools: readonly ToolProfile[];
  /** Sites that run although no model asks for them. */
  readonly directSites: readonly string[];
  readonly synchronousSites: readonly string[];
  /** Sites that have a stand-in, and whose real function returns a promise without being `async`. */
  readonly promiseSites: readonly string[];
  /** Sites in the user's own code that set a timeout of their own, which a hang laid over them would bypass. */
  readonly selfTimedSites: readonly string[];
  /** Per site, the arguments that change from one attempt to the next. */
  readonly changingArgs: readonly { readonly site: string; readonly keys: readonly string[] }[];
  readonly repeats: readonly Repeat[];
  /** The invalid calls on which it dies of an error, although it tells the model of others. */
  readonly fatalMistakes: readonly ArgsFault[];
  /** Where endless calls were stopped. */
  readonly cap?: number;
  /** How many characters the history had gained by then. */
  readonly growthAtCap?: number;
  /** Where each agent was stopped, if several ran side by side. */
  readonly capPerAgent?: number;
  /** Where endless calls stopped being run, if that was before the cap. */
  readonly runBudget?: number;
  /** Final replies that a run asks for in turn: more than one for a pipeline of agents or prompts. */
  readonly phases: number;
  readonly sideRequests: number;
  /** The answer's words always came back, in their order. */
  readonly verbatim: boolean;
  readonly outcome: OutcomeProfile;
  /** Blocked effects that the loop shrugs off, such as telemetry. */
  readonly harmlessBlocks: readonly string[];
  /** Model-side faults that these providers can send. */
  readonly sendable: readonly string[];
  readonly streams: boolean;
  /** Its requests come from `@google/genai`, or from ADK, which is built on it. */
  readonly usesGoogleSdk: boolean;
}

/** What the loop promises, and what the probe saw: all that a property may know beyond the trace. */
export interface Contract {
  readonly loopFolder: string;
  readonly limits: Limits;
  readonly endsOn: Readonly<Record<string, Status>>;
  readonly usesModel: boolean;
  readonly cancellable: boolean;
  readonly concurrent: boolean;
  /** The loop file has `approve`, and `resume`. */
  readonly approves: boolean;
  readonly resumes: boolean;
  readonly strict: boolean;
  readonly gateway: boolean;
  /** Globs for the tools to leave unfaulted. */
  readonly skipTool: readonly string[];
  readonly policy?: Policy;
  readonly effects: readonly string[];
  /** Tools that are forced, alone, only to get a structured reply. Their requests are side requests. */
  readonly routers: readonly string[];
  /** Tools that work only if their optional arguments are left out. */
  readonly requiredOnly: readonly string[];
  /** Absent until the probe has found the tools. */
  readonly profile?: Profile;
}

/** The contract of a loop file that has only `run`. */
export const PLAIN_CONTRACT: Contract = {
  loopFolder: '',
  limits: {},
  endsOn: {},
  usesModel: true,
  cancellable: false,
  concurrent: false,
  approves: false,
  resumes: false,
  strict: false,
  gateway: false,
  skipTool: [],
  effects: [],
  routers: [],
  requiredOnly: [],
};

/** What is assumed of a loop that has shown nothing yet. */
export const EMPTY_PROFILE: Profile = {
  offersTools: true,
  tools: [],
  directSites: [],
  synchronousSites: [],
  promiseSites: [],
  selfTimedSites: [],
  changingArgs: [],
  repeats: [],
  fatalMistakes: [],
  phases: 1,
  sideRequests: 0,
  verbatim: false,
  outcome: {
    speaksStatus: false,
    paths: [],
    usual: {},
    successFields: [],
    failureFields: [],
    unansweredLooks: [],
    streamed: false,
    unreadable: false,
    passingEvents: [],
    lastEvents: [],
  },
  harmlessBlocks: [],
  sendable: [],
  streams: false,
  usesGoogleSdk: false,
};

export function skipsTool({ skipTool }: Pick<Contract, 'skipTool'>, name: string): boolean {
  return skipTool.some((glob) => wildcard(glob).test(name));
}

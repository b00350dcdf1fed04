import type { EventEmitter } from 'node:events';
import type { Loose } from '../../harness/json.js';
import type { Scenario } from '../../harness/scenario/scenario.js';
import type { Limits, Policy } from '../../harness/trace/contract.js';
import type { Outcome, Status, Trace } from '../../harness/trace/trace.js';
import type { Allow } from '../../harness/hosts/node/guard/rules.js';
import type { ToolFailure } from '../../harness/hosts/node/loop.js';
import type { AnswerRequest, ApprovalDecision } from '../../harness/simulator/protocol.js';
import type { ModelInput, ModelOutput } from '../../harness/hosts/node/transports/neutral-model.js';
import type { AnyFunction } from '../../harness/hosts/node/real.js';

/** What a flag of `loopcheck run` sets. A flag beats the loop file. */
export interface Settings {
  /** Scenarios to run. Default 1000; with `time`, as many as fit. */
  readonly runs?: number;
  /** How long to search: `"30s"`, `"5m"`, or milliseconds. */
  readonly time?: string | number;
  /** Default: random, or fixed where `CI` is set. */
  readonly seed?: number;
  /** Default: as many cores as the search can use. */
  readonly workers?: number;
  /** This machine's part of the search, such as `"2/4"`. */
  readonly shard?: string;
  /** Fault kinds to leave out. `*` is a wildcard. */
  readonly skipFault?: readonly string[];
  /** Tools to leave unfaulted, which then make no gap. `*` is a wildcard. */
  readonly skipTool?: readonly string[];
  /** Properties to leave out. */
  readonly skip?: readonly string[];
  readonly strict?: boolean;
  /** Default: `loopcheck.baseline.json`, if it exists. */
  readonly baseline?: string;
  readonly json?: string;
  readonly junit?: string;
  readonly html?: string;
}

export interface RunContext<Tools> {
  readonly prompt: string;
  /** The loop file's `tools`, with faults laid over them. */
  readonly tools: Tools;
  readonly signal: AbortSignal;
  /** A model of no particular provider, for one that loopcheck does not speak. */
  readonly model: (input: ModelInput) => Promise<ModelOutput>;
  /** The same object for each message of a conversation, and a new one for each scenario. */
  readonly session: Loose;
}

export interface ApproveContext<Tools, Result> extends RunContext<Tools> {
  /** What `run`, or the last `approve`, returned when it paused. */
  readonly result: Result;
  /** One for each call that waits. */
  readonly decisions: readonly ApprovalDecision[];
}

/** `true` or nothing if it held; `false`, a message or a thrown error if not; `"not-exercised"` if it never met its situation. */
export type Check = (trace: Trace) => boolean | string | undefined | void;

export interface FixedScenario extends Omit<Scenario, 'name' | 'turns'>, Partial<Pick<Scenario, 'turns'>> {
  /** Checked beside every property. */
  readonly expect?: Check;
}

/** What `run` returned, once read to its end. */
export type Settled<Result> = Result extends { finalOutput: unknown } | { finalMessage: unknown } | { done: unknown }
  ? Result
  : Result extends AsyncIterable<infer Item>
    ? Item[]
    : Result extends EventEmitter
      ? { type: string; data: unknown }[]
      : Result;

export interface LoopDefinition<Tools = Record<string, AnyFunction>, Result = unknown> extends Settings {
  /** Starts the loop once. */
  readonly run: (context: RunContext<Tools>) => Result;
  /** Continues a run that has paused for approval, and returns as `run` does. Scenarios approve, refuse and mix. */
  readonly approve?: (context: ApproveContext<Tools, Settled<Awaited<Result>>>) => unknown;
  /** Continues a run after a crash, and returns as `run` does. What outlives the crash belongs in `session`. */
  readonly resume?: (context: RunContext<Tools>) => unknown;
  /** What each tool does when healthy. `run` receives them wrapped. */
  readonly tools?: Tools;
  /** Tools where they live, as `"./src/tools.ts#executeTool"`: a function, exported or not, or an object of them. */
  readonly reach?: readonly string[];
  /** Per tool, a result or a function that takes the place of its real body. */
  readonly standIn?: Readonly<Record<string, AnyFunction | object | string | number | boolean | null>>;
  /** msw request handlers for the HTTP calls that tools make. */
  readonly handlers?: readonly object[];
  readonly limits?: Limits;
  /** Maps what `run` returned, and the text found in it, to an outcome. A string is read as if `run` had returned it. */
  readonly outcome?: (result: Settled<Awaited<Result>>, text: string) => Outcome | string | Promise<Outcome | string>;
  /** Errors that are the loop's contract with its caller. They count as `gave-up`. */
  readonly throws?: (error: unknown) => boolean;
  /** Tools whose call may end the run, with the status that it then has. */
  readonly endsOn?: Readonly<Record<string, Status>>;
  /** A healthy reply that no schema expresses. Undefined leaves the usual one. */
  readonly answer?: string | ((request: AnswerRequest) => unknown) | Loose;
  /** Per tool, arguments laid over the generated ones. */
  readonly args?: Readonly<Record<string, ((generated: Loose) => unknown) | Loose>>;
  /** `run` passes `signal` on, so scenarios abort it, and stop reading a stream that it returns. */
  readonly cancellable?: boolean;
  /** One process serves several conversations at once, so scenarios overlap them. */
  readonly concurrent?: boolean;
  /** Each scenario is followed by a healthy message with the same `session`. */
  readonly conversation?: boolean;
  /** The loop talks to an OpenAI-compatible gateway, so it gets the `gateway.` faults. */
  readonly gateway?: boolean;
  /** `false` for a retry wrapper that has tools and no model. */
  readonly model?: boolean;
  readonly allow?: Allow;
  /** Environment variables that the code needs, set before it loads. Provider keys are set already. */
  readonly env?: Readonly<Record<string, string>>;
  /** Runs before each scenario, to clear module-level state. */
  readonly reset?: () => unknown;
  readonly policy?: Policy;
  /** Tools whose work must not be done twice: a list, or per tool `true`, the name of its idempotency key, or a function that reads it. */
  readonly effects?: readonly string[] | Readonly<Record<string, true | string | AnyFunction>>;
  /** How the tools' failures look. An Error is thrown; anything else is returned. */
  readonly toolFailure?: (failure: ToolFailure) => unknown;
  readonly properties?: Readonly<Record<string, Check>>;
  /** `tool.NAME` runs in a tool's place; `model.NAME` returns the Response to a model request. */
  readonly faults?: Readonly<Record<`tool.${string}` | `model.${string}`, AnyFunction>>;
  readonly scenarios?: Readonly<Record<string, FixedScenario>>;
}

/** Gives a loop file its types. It returns its argument. */
export function defineLoop<
  Tools extends Record<string, AnyFunction | object> = Record<string, AnyFunction>,
  Result = unknown,
>(loop: LoopDefinition<Tools, Result>): LoopDefinition<Tools, Result> {
  return loop;
}

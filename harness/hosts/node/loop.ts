import type { Loose } from '../../json.js';
import { NoVerdictError } from '../../no-verdict.js';
import type { FailureClass } from '../../scenario/faults/index.js';
import type { AnyFunction } from './real.js';

/** What `answer` is told about the request that it answers. */
export interface AnswerRequest {
  /** A router, guardrail, title or sub-agent, as opposed to the loop's own turn. */
  readonly side: boolean;
  readonly tools: string[];
  /** The request's JSON, as sent to the provider. */
  readonly body: Loose;
}

/** What `toolFailure` is told about the failure that it shapes. */
export interface ToolFailure {
  readonly kind: FailureClass;
  readonly tool: string;
  readonly retryAfterMs?: number;
  /** What loopcheck would have thrown. */
  readonly error: Error;
}

/** The part of an msw 2 or 3 request handler that loopcheck uses. */
export interface HttpHandler {
  run?(input: { request: Request; requestId: string }): Promise<{ response?: Response } | null>;
  readonly info?: { readonly header?: string };
}

/** The user's code, as the world calls it. `LoopDefinition` is the public, typed form. */
export interface Loop {
  readonly run: AnyFunction;
  readonly tools?: Loose;
  readonly gateway?: boolean;
  readonly standIn?: Readonly<Record<string, unknown>>;
  readonly handlers?: readonly HttpHandler[];
  readonly outcome?: AnyFunction;
  readonly throws?: (error: unknown) => boolean;
  readonly answer?: unknown;
  readonly args?: Readonly<Record<string, unknown>>;
  readonly reset?: () => unknown;
  readonly toolFailure?: (failure: ToolFailure) => unknown;
  readonly faults?: Readonly<Record<string, AnyFunction>>;
  readonly effects?: readonly string[] | Readonly<Record<string, unknown>>;
}

/** Own keys only: a model may well call a tool named `constructor`. */
export function entry<T>(table: Readonly<Record<string, T>> | undefined, key: string): T | undefined {
  return table && Object.hasOwn(table, key) ? table[key] : undefined;
}

export function fromLoopFile<T>(key: string, compute: () => T): T {
  try {
    return compute();
  } catch (error) {
    throw new NoVerdictError(`The loop file's \`${key}\` threw ${String(error)}. It must return for any request.`);
  }
}

import { entry, type Loose } from '../../json.js';
import { NoVerdictError } from '../../no-verdict.js';
import type { FailureClass } from '../../scenario/faults/tool-failures.js';
import type { LoopFileValues } from '../../simulator/protocol.js';
import type { AnyFunction } from './real.js';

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

/** The user's code, as the host calls it. `LoopDefinition` is the public, typed form. */
export interface Loop {
  readonly run: AnyFunction;
  readonly approve?: AnyFunction;
  readonly resume?: AnyFunction;
  readonly tools?: Loose;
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

/** A value of the loop file, which may be given as a function. */
function resolve(key: string, given: unknown, input: () => unknown): unknown {
  try {
    return typeof given === 'function' ? given(input()) : given;
  } catch (error) {
    throw new NoVerdictError(`The loop file's \`${key}\` threw ${String(error)}. It must return for any request.`);
  }
}

export function loopFileValues({ answer, args }: Loop): LoopFileValues {
  return {
    answer: (request) => resolve('answer', answer, () => request),
    args: (tool, generated) => resolve('args', entry(args, tool), generated),
  };
}

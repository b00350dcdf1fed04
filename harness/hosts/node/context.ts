import { AsyncLocalStorage } from 'node:async_hooks';
import type { CallRecord, ToolRun } from '../../trace/trace.js';
import type { Stage } from './stage.js';

/** Which run of the loop, and which tool run within it, the current code belongs to. */
export interface Context {
  readonly stage: Stage;
  readonly call?: CallRecord;
  readonly run?: ToolRun;
  /** The tool was handed several calls, so what it runs need not belong to `call`. */
  readonly batch?: boolean;
}

export const contexts = new AsyncLocalStorage<Context>();

/** The call that a tool run inside this context belongs to, unless its arguments say otherwise. */
export function enclosingCall({ call, batch }: Context): CallRecord | undefined {
  return batch ? undefined : call;
}

let live: Stage | undefined;

export function setLiveStage(stage: Stage | undefined): void {
  live = stage;
}

export function liveStage(): Stage | undefined {
  return live;
}

/**
 * Undefined for code that must get no answer: what is left of an abandoned run. Code that a finished
 * run started, such as a module-level queue, works for whichever run is live.
 */
export function currentContext(): Context | undefined {
  const context = contexts.getStore();
  if (context?.stage.abandoned || !live || live.abandoned) return undefined;
  if (context?.stage === live) return context;
  if (context && !context.stage.loading) live.haunted = true;
  return { stage: live };
}

import type { Stage } from './stage.js';
import { origins, type Origin } from './clock/origin.js';

/** Which run of the loop, and which wrapped function within it, the current code belongs to. */
export interface Context extends Origin {
  readonly stage: Stage;
  /** The id under which that function was entered. */
  readonly inside?: number;
}

let live: Stage | undefined;

export function runIn<T>(context: Context, action: () => T): T {
  return origins.run(context, action);
}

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
  const origin = origins.getStore();
  if (origin?.stage.abandoned || !live || live.abandoned) return undefined;
  return origin?.stage === live ? (origin as Context) : { stage: live };
}

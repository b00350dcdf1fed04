import type { Stage } from './stage.js';
import { origins, type Origin } from './clock/origin.js';

/** Which run of the loop, and which wrapped function within it, the current code belongs to. */
export interface Context extends Origin {
  readonly stage: Stage;
  /** The id under which that function was entered. */
  readonly inside?: number;
}

let live: Stage | undefined;
/** Empty unless several runs are under way at once. */
let overlapping: readonly Stage[] = [];

export function runIn<T>(context: Context, action: () => T): T {
  return origins.run(context, action);
}

export function setLiveStage(stage: Stage | undefined, together: readonly Stage[] = []): void {
  live = stage;
  overlapping = together;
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
  if (origin?.stage.abandoned || !live) return undefined;
  if (origin?.stage === live || overlapping.includes(origin?.stage as Stage)) return origin as Context;
  const stage = live.abandoned ? overlapping.find(({ abandoned }) => !abandoned) : live;
  return stage && { stage };
}

/** The context that a request or a tool run with this text belongs to. A queue that runs share may work for any of them. */
export function contextFor(context: Context, text: () => string): Context {
  if (overlapping.length === 0) return context;
  const owner = context.stage.tell({ type: 'whose', text: text() });
  const stage = overlapping.find(({ conversation }) => owner.do === 'count-for' && conversation === owner.conversation);
  return stage && stage !== context.stage ? { stage } : context;
}

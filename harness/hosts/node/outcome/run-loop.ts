import { EventEmitter } from 'node:events';
import type { Loose } from '../../../json.js';
import type { Escape, Returned } from '../../../trace/trace.js';
import { reportEscape } from '../escapes.js';
import type { Stage } from '../stage.js';
import { neutralModel } from '../transports/neutral-model.js';
import { preview } from '../value-summary.js';
import { drain, isStream } from './drain.js';
import { followEmitter } from './emitter.js';
import { declaredAs, describeReturned } from './returned.js';

const STAGE = Symbol('stage');
/** Enumerable, so that it survives a spread. Shared, since a getter in an object literal would keep each run alive. */
const LAZY_SIGNAL = {
  enumerable: true,
  configurable: true,
  get(this: { [STAGE]: Stage }): AbortSignal {
    return this[STAGE].caller.signal;
  },
};

function settle(stage: Stage, returned: Returned, provisional = false): void {
  stage.settled ||= !provisional;
  stage.tell({ type: 'settled', returned, provisional });
}

/** Starts the loop, or continues it, and tells the simulator how it ends. `given` is what the entry gets beside the signal. */
export async function runLoop(stage: Stage, given: Loose, entry: 'run' | 'approve' | 'resume' = 'run'): Promise<void> {
  const { loop } = stage.scene;
  let hasLeft = false;
  const leaves = (): boolean => {
    if (!stage.isLeaving) return false;
    stage.tell({ type: 'leave' });
    // When the client of an HTTP handler goes, a server also aborts the request's signal.
    if (stage.returned instanceof Response) queueMicrotask(() => stage.caller.abort());
    return (hasLeft = true);
  };
  let drained;
  let route: Escape['route'] = 'rejection';
  try {
    const input = Object.defineProperty({ prompt: stage.prompt, model: neutralModel, ...given }, STAGE, {
      value: stage,
    });
    const value = await loop[entry]?.(Object.defineProperty(input, 'signal', LAZY_SIGNAL));
    stage.returned = value;
    if ((value instanceof EventEmitter || value instanceof EventTarget) && !isStream(value)) {
      return followEmitter(value, stage, async (items, provisional) =>
        settle(stage, await describeReturned({ value: items, items }, stage), provisional),
      );
    }
    route = 'broken-stream';
    drained = await drain(value, leaves);
    if (hasLeft) return settle(stage, declaredAs({ status: 'cancelled' }, undefined));
    stage.returned = drained.value;
  } catch (error) {
    if (stage.aborted) return settle(stage, declaredAs({ status: 'cancelled' }, error));
    if (loop.throws?.(error)) return settle(stage, declaredAs({ status: 'gave-up', text: preview(error) }, error));
    reportEscape(stage, route, error);
    stage.settled = true;
    return void stage.tell({ type: 'threw' });
  }
  settle(stage, await describeReturned(drained, stage));
}

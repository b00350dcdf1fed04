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

/** Starts the loop, and tells the simulator how it ends. */
export async function runLoop(stage: Stage, { prompt, tools, session }: Loose): Promise<void> {
  const { loop } = stage.scene;
  let drained;
  let route: Escape['route'] = 'rejection';
  try {
    const input = Object.defineProperty({ prompt, tools, session, model: neutralModel }, STAGE, { value: stage });
    const value = await loop.run(Object.defineProperty(input, 'signal', LAZY_SIGNAL));
    if ((value instanceof EventEmitter || value instanceof EventTarget) && !isStream(value)) {
      return followEmitter(value, stage, async (items, provisional) =>
        settle(stage, await describeReturned({ value: items, items }, stage), provisional),
      );
    }
    route = 'broken-stream';
    drained = await drain(value);
  } catch (error) {
    if (stage.aborted) return settle(stage, declaredAs({ status: 'cancelled' }, error));
    if (loop.throws?.(error)) return settle(stage, declaredAs({ status: 'gave-up', text: preview(error) }, error));
    reportEscape(stage, route, error);
    stage.settled = true;
    return void stage.tell({ type: 'threw' });
  }
  settle(stage, await describeReturned(drained, stage));
}

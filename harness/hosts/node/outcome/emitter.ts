import { EventEmitter } from 'node:events';
import type { Loose } from '../../../json.js';
import { patch } from '../real.js';
import type { Stage } from '../stage.js';
import { asOutcome } from './returned.js';

const LAST_EVENTS =
  /^(?:done|end|ended|finish|finished|complete|completed|close|final|result|answer|abort|aborted|cancell?ed)$/i;
/** A loop may report one tool's failure so, and go on. */
const ERROR_EVENTS = /^(?:error|failed)$/i;

/**
 * Calls `onEnding` with the events so far, at each that may be the run's last. A name alone does not say which is:
 * the probe takes any for a possible last, and sees after which the loop goes on.
 */
export function followEmitter(
  emitter: EventEmitter | EventTarget,
  stage: Stage,
  onEnding: (events: Loose[], provisional: boolean) => void,
): void {
  const { simulator, observations } = stage.scene;
  const { passingEvents = [], lastEvents = [] } = simulator.contract.profile?.outcome ?? {};
  const events: Loose[] = [];
  let endedAtId = -1;
  const hear = (type: unknown, data: unknown): void => {
    const name = String(type);
    const { lastId } = stage.scene;
    const isLast = LAST_EVENTS.test(name) && !passingEvents.includes(name);
    const mayBeLast = isLast || ERROR_EVENTS.test(name) || lastEvents.includes(name) || asOutcome(data) !== undefined;
    // What follows a likely ending with no request or tool run between, such as "close", adds nothing.
    const followsEnding = endedAtId === lastId && (observations !== undefined || !isLast);
    events.push({ type, data });
    if (!stage.settled && !followsEnding && (mayBeLast || observations)) {
      observations?.events.push({ name, atId: lastId });
      if (observations ? isLast : isLast || ERROR_EVENTS.test(name)) endedAtId = lastId;
      onEnding([...events], !isLast || observations !== undefined);
    }
  };
  if (emitter instanceof EventEmitter) {
    emitter.on('error', () => {});
    patch(
      emitter,
      'emit',
      (emit) =>
        (type, ...args) => (hear(type, args[0]), emit.call(emitter, type, ...args)),
    );
  } else {
    patch(
      emitter,
      'dispatchEvent',
      (dispatch) => (event) => (hear(event.type, event.detail ?? event.data), dispatch.call(emitter, event)),
    );
  }
}

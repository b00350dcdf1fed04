import { faultKinds, type Scenario } from '../../harness/scenario/scenario.js';
import type { Space } from '../../harness/scenario/space.js';
import { spaceFor } from '../../harness/search/space.js';
import type { OpenLoop } from './open.js';

/** The scenarios that this loop is to meet. */
export function spaceOf({ shape, boot, pool, probed, skipsFault }: OpenLoop): Space {
  return spaceFor(pool.setup.contract, probed.profile, {
    conversation: shape.conversation === true,
    // A `reach` entry may be an object of several tools.
    wrapped: Object.keys(shape.tools ?? {}).length + 2 * boot.reach.length + (shape.handlers?.length ?? 0),
    customFaults: Object.keys(shape.faults ?? {}),
    skips: skipsFault,
  });
}

/** A stored scenario must not bring back a fault that the loop file has since switched off. */
export function fits(scenario: Scenario, { kinds, conversation, concurrent }: Space): boolean {
  const { followUp, next, beside } = scenario;
  return (
    faultKinds(scenario).every((kind) => kinds.includes(kind)) &&
    (conversation || !(followUp || next)) &&
    (concurrent || !beside)
  );
}

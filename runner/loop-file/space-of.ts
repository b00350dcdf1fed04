import { NoVerdictError } from '../../harness/no-verdict.js';
import { FAULTS } from '../../harness/scenario/faults/index.js';
import { spaceFor, type Space } from '../../harness/search/space.js';
import { wildcard } from '../../harness/wildcard.js';
import type { OpenLoop } from './open.js';
import { suggest } from './suggest.js';

function faultSkipper(globs: readonly string[], known: readonly string[]): (kind: string) => boolean {
  const patterns = globs.map((glob) => {
    const pattern = wildcard(glob);
    if (known.some((kind) => pattern.test(kind))) return pattern;
    throw new NoVerdictError(
      `No fault matches "${glob}". ${suggest(glob, [...known, ...known.map((kind) => kind.replace(/\..*/, '.*'))], '`loopcheck list` names them.')}`,
    );
  });
  return (kind) => patterns.some((pattern) => pattern.test(kind));
}

/** The scenarios that this loop is to meet, every fault kind that it could name, and those that it skips. */
export function spaceOf({ shape, settings, boot, pool, probed }: OpenLoop): {
  space: Space;
  known: string[];
  skips: (kind: string) => boolean;
} {
  const customFaults = Object.keys(shape.faults ?? {});
  const known = [...Object.keys(FAULTS), ...customFaults];
  const skips = faultSkipper(settings.skipFault ?? [], known);
  // A `reach` entry may be an object of several tools.
  const wrapped = Object.keys(shape.tools ?? {}).length + 2 * boot.reach.length + (shape.handlers?.length ?? 0);
  const wishes = {
    gateway: shape.gateway === true,
    conversation: shape.conversation === true,
    wrapped,
    customFaults,
    skips,
  };
  return { space: spaceFor(pool.setup.contract, probed.profile, wishes), known, skips };
}

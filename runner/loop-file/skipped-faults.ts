import { NoVerdictError } from '../../harness/no-verdict.js';
import { FAULTS } from '../../harness/scenario/faults/index.js';
import { wildcard } from '../../harness/wildcard.js';
import type { LoopShape } from './schemas.js';
import { suggest } from './suggest.js';

/** Every fault kind that this loop file could name. */
export function knownFaults({ faults = {} }: LoopShape): string[] {
  return [...Object.keys(FAULTS), ...Object.keys(faults)];
}

export function faultSkipper(globs: readonly string[], known: readonly string[]): (kind: string) => boolean {
  const patterns = globs.map((glob) => {
    const pattern = wildcard(glob);
    if (known.some((kind) => pattern.test(kind))) return pattern;
    throw new NoVerdictError(
      `No fault matches "${glob}". ${suggest(glob, [...known, ...known.map((kind) => kind.replace(/\..*/, '.*'))], '`loopcheck list` names them.')}`,
    );
  });
  return (kind) => patterns.some((pattern) => pattern.test(kind));
}

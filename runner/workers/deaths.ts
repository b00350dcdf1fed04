import { resolve } from 'node:path';
import { faultKinds, type Scenario } from '../../harness/scenario/scenario.js';
import type { Judged, SignedViolation } from '../../harness/search/judged.js';
import { NO_MEASURES } from '../../harness/search/results.js';
import { placeOf } from '../../harness/hosts/node/frames.js';
import { circumstancesOf } from '../worker/timeline.js';
import type { Death } from './worker-process.js';

function violationOf({ spin, outOfMemory, how }: Death): Omit<SignedViolation, 'signature'> {
  if (spin?.microtasks) {
    const message = 'Microtask spin: promises keep resolving, so no timer or I/O ever runs.';
    return {
      property: 'terminates',
      kind: 'microtask-spin',
      message,
      fix: 'Give the loop an exit on this path. An await of something ready does not yield.',
    };
  }
  if (spin)
    return {
      property: 'terminates',
      kind: 'blocked-cpu',
      message: 'Blocked CPU: synchronous code never returns.',
      fix: 'Give the loop an exit on this path.',
    };
  if (outOfMemory)
    return {
      property: 'never-throws',
      kind: 'out-of-memory',
      message: 'The process ran out of memory.',
      fix: 'Look for a list or a history that grows without end.',
    };
  return {
    property: 'never-throws',
    kind: 'crash',
    message: `The process crashed with ${how}.`,
    fix: 'Look for process.abort, process.kill or a native addon on this path.',
  };
}

/** The verdict on a scenario that its worker did not survive. */
export function judgeDeath(death: Death, scenario: Scenario, cwd: string, loopFolder: string): Judged {
  const violation = violationOf(death);
  const { frame, timeline = [] } = death.spin ?? {};
  // Which line a sample lands on varies, and in which function; the file does not.
  const place = frame ? [placeOf({ ...frame, file: resolve(cwd, frame.file), function: '' }, loopFolder)] : [];
  const last = {
    atMs: timeline.at(-1)?.endMs ?? timeline.at(-1)?.atMs ?? 0,
    lane: 'caller',
    text: violation.message,
    evidence: true,
  };
  return {
    violations: [
      {
        ...violation,
        signature: [violation.property, violation.kind, ...place].join(' | '),
        frame,
        timeline: [...circumstancesOf(scenario), ...timeline, last],
      },
    ],
    held: [],
    delivered: faultKinds(scenario),
    tools: [],
    measures: NO_MEASURES,
    modelRequests: 0,
    lethal: true,
  };
}

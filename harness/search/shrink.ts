import type { Scenario } from '../scenario/scenario.js';
import { simpler } from './simpler.js';

/** What a candidate did: the same failure, no failure at all, or something else. */
export type Trial = 'same' | 'passes' | 'other';

export interface NearestPass {
  /** Completes "It passes …". */
  readonly change: string;
  readonly scenario: Scenario;
}

export interface Shrunk {
  readonly scenario: Scenario;
  /** Each single change after which nothing is violated: the parts that matter. */
  readonly passes: readonly NearestPass[];
}

/** Simplifies the scenario until no single change keeps the same failure, or `goOn` says to stop. */
export async function shrink(
  start: Scenario,
  attempt: (candidate: Scenario) => Promise<Trial>,
  goOn: () => boolean = () => true,
): Promise<Shrunk> {
  const trials = new Map<string, Trial>([[JSON.stringify(start), 'other']]);
  let best = start;
  let passes: NearestPass[] = [];
  // After a success the pass resumes where it was: what failed before it mostly still would.
  for (let resumeAt = 0, done = false; !done;) {
    let position = 0;
    let improved = false;
    passes = [];
    for (const [candidate, change] of simpler(best)) {
      if (position++ < resumeAt) continue;
      if (!goOn()) return { scenario: best, passes };
      const key = JSON.stringify(candidate);
      const trial = trials.get(key) ?? (await attempt(candidate));
      // A scenario once left behind is never returned to, so shrinking ends.
      trials.set(key, trial === 'same' ? 'other' : trial);
      if (trial === 'passes' && change) passes.push({ change, scenario: candidate });
      if (trial !== 'same') continue;
      best = candidate;
      improved = true;
      break;
    }
    done = !improved && resumeAt === 0;
    resumeAt = improved ? position - 1 : 0;
  }
  return { scenario: best, passes };
}

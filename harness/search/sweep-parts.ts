import type { Fault } from '../scenario/faults/index.js';
import type { Call, Scenario, Schedule, Turn } from '../scenario/scenario.js';

// Short ways to write the scenarios that every search runs.

export const once = <Kind extends Fault>(...faults: (Kind | undefined)[]): Schedule<Kind> =>
  faults[0] ? { faults: faults.filter((fault) => fault !== undefined) } : {};

export const always = <Kind extends Fault>(...faults: (Kind | undefined)[]): Schedule<Kind> =>
  faults[0] ? { ...once(...faults), forever: true } : {};

export const only = (...turns: Turn[]): Scenario => ({ turns });

export const calling = (...calls: Partial<Call>[]): Turn => ({ calls: calls.map((call) => ({ tool: 0, ...call })) });

export const times = <T>(length: number, make: (index: number) => T): T[] =>
  Array.from({ length }, (_, index) => make(index));

/** Takes one from each list in turn, so that every kind of trouble is tried early. */
export function interleave<T>(lists: T[][]): T[] {
  const longest = Math.max(0, ...lists.map(({ length }) => length));
  return times(longest, (index) => lists.flatMap((list) => list.slice(index, index + 1))).flat();
}

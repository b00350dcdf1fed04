import { outcomeOf } from '../trace/queries.js';
import type { Trace } from '../trace/trace.js';

const MAX_FEATURES = 24;

const codes = new Map<string, number>();

/** The same number for the same word in every worker. */
function codeOf(word: string | undefined): number {
  if (word === undefined) return 0;
  let code = codes.get(word);
  if (code === undefined)
    codes.set(word, (code = [...word].reduce((hash, letter) => mix(hash, letter.charCodeAt(0)), 1)));
  return code;
}

const mix = (hash: number, value: number): number => Math.imul(hash ^ value, 16_777_619) >>> 8;

/** Each fault, with the attempt that it met and how the run then ended. */
export function featuresOf(trace: Trace): number[] {
  const ending = codeOf(outcomeOf(trace)?.status ?? trace.ending.kind);
  const features = new Set<number>();
  for (const { fault, attempt } of trace.requests)
    if (fault) features.add(mix(mix(codeOf(fault.kind), Math.min(attempt, 8)), ending));
  for (const { fault, attempt } of trace.runs)
    if (fault) features.add(mix(mix(codeOf(fault.kind), Math.min(attempt, 8)), ending));
  return [...features].slice(0, MAX_FEATURES);
}

import type { Contract } from '../harness/trace/contract.js';
import type { Trace } from '../harness/trace/trace.js';
import type { Property, Verdict } from '../harness/trace/verdict.js';
import { runsAreIsolated } from './runs-are-isolated.js';

export interface Judgement {
  readonly property: string;
  readonly trace: Trace;
  readonly verdict: Verdict;
}

export function inPlay(properties: readonly Property[], contract: Contract, skip: readonly string[] = []): Property[] {
  return properties.filter(({ name, enabledBy }) => !skip.includes(name) && (enabledBy?.test(contract) ?? true));
}

/** Each property's verdict on each message of one scenario. It needs nothing but the traces that a history folds to. */
export function verdictsOn(traces: readonly Trace[], contract: Contract, properties: readonly Property[]): Judgement[] {
  const judgements: Judgement[] = [];
  for (const { name, check } of properties) {
    for (const trace of traces) {
      const verdict = check(trace, contract);
      judgements.push({ property: name, trace, verdict });
      // What the first message broke, it would break again in the second.
      if (verdict.status === 'violated') break;
    }
  }
  // Once runs are mixed up, whatever else they break follows from that.
  const isMixUp = ({ property, verdict }: Judgement): boolean =>
    property === runsAreIsolated.name && verdict.status === 'violated';
  return traces[0]?.beside.length && judgements.some(isMixUp) ? judgements.filter(isMixUp) : judgements;
}

import type { Confirmation } from '../harness/search/confirm.js';
import { neverExercised, voidedByBlock } from '../harness/search/gaps.js';
import type { Coverage, Failure, Finding, LoopResult } from '../harness/search/results.js';
import type { Tally } from '../harness/search/tally.js';
import { MASK } from '../harness/secrets/shapes.js';
import { signatureOfGap, type Gap } from '../harness/trace/gap.js';
import { escapeRegExp } from '../harness/wildcard.js';
import { PROPERTIES } from '../properties/index.js';
import type { OpenLoop } from './loop-file/open.js';
import type { BaselineEntry } from './stored/baseline.js';
import { saveFailure } from './stored/saved-failures.js';

// From what a search confirmed and left open to what its report says, with the baseline taken into account.

/** Whether the user's code is on an error's stack can depend on timing, so one cause may be seen with a place and without. */
function isPlacedTwin(placed: Finding, { property, signature, frame }: Finding): boolean {
  return (
    property === 'never-throws' && !frame && !placed.scenario.followUp && placed.signature.startsWith(`${signature} | `)
  );
}

/** A signature quotes code, and what is masked in that depends on the machine's environment. */
function isSameSignature(a: string, b: string): boolean {
  const covers = (masked: string, other: string): boolean =>
    new RegExp(`^${masked.split(MASK).map(escapeRegExp).join('.*')}$`).test(other);
  return a === b || (a.includes(MASK) && covers(a, b)) || (b.includes(MASK) && covers(b, a));
}

/** One failure per signature, saved, the simplest first. */
export function saveAll(
  found: readonly Finding[],
  baseline: readonly BaselineEntry[],
  { boot, file, settings, properties }: OpenLoop,
): Promise<Failure[]> {
  const distinct = found
    .toSorted((a, b) => a.faults - b.faults || a.foundAtRun - b.foundAtRun)
    .filter(
      ({ property, signature }, index, all) =>
        properties.includes(property) && all.findIndex((other) => other.signature === signature) === index,
    )
    .filter((failure, _, all) => !all.some((other) => isPlacedTwin(other, failure)));
  const save = async (failure: Finding): Promise<Failure> => ({
    ...failure,
    savedAs: await saveFailure(boot.cwd, file, failure, settings),
    reason: baseline.find(({ signature }) => isSameSignature(signature, failure.signature))?.reason,
  });
  return Promise.all(distinct.map(save));
}

/** The loop file's own properties that never met their situation. */
export function idleOwnProperties({ properties }: Coverage): Gap[] {
  return Object.entries(properties)
    .filter(
      ([name, { held, violated }]) => held + violated === 0 && PROPERTIES.every((builtIn) => builtIn.name !== name),
    )
    .map(([name]) => neverExercised(name));
}

const propertyAndKind = (signature: string): string => signature.split(' | ').slice(0, 2).join(' | ');

/** Each gap once. `isWhole` says that the search spent its budget. */
export function gapsOf(
  unchecked: readonly Gap[],
  confirmations: readonly Confirmation[],
  tally: Tally,
  { settings }: OpenLoop,
  isWhole: boolean,
): Gap[] {
  const confirmed = confirmations.flatMap(({ finding }) => (finding ? [propertyAndKind(finding.signature)] : []));
  const voided = tally.voided + confirmations.filter((confirmation) => confirmation.voided).length;
  const all = [
    ...unchecked,
    ...(voided > 0 ? [voidedByBlock(voided)] : []),
    // Another shard may have exercised them, so `merge` decides.
    ...(isWhole && !settings.shard ? idleOwnProperties(tally.coverage) : []),
    ...confirmations.flatMap(({ gap }) => (gap && !confirmed.includes(propertyAndKind(gap.subject)) ? [gap] : [])),
  ];
  return [...new Map(all.map((gap) => [signatureOfGap(gap), gap])).values()];
}

export function sortGaps(
  gaps: readonly Gap[],
  baseline: readonly BaselineEntry[],
): Pick<LoopResult, 'gaps' | 'acceptedGaps'> {
  // Whoever accepted a failure has accepted that it shows only now and then.
  const reasonFor = (gap: Gap): string | undefined =>
    baseline.find(
      ({ signature }) =>
        signature === signatureOfGap(gap) || (gap.kind === 'not-confirmed' && signature === gap.subject),
    )?.reason;
  return {
    gaps: gaps.filter((gap) => !reasonFor(gap)),
    acceptedGaps: gaps.flatMap((gap) => {
      const reason = reasonFor(gap);
      return reason ? [{ ...gap, reason }] : [];
    }),
  };
}

/** Those of the baseline's entries that were looked for, and not found. */
export function mendedIn(
  lookedFor: readonly BaselineEntry[],
  failures: readonly Failure[],
  gaps: readonly Gap[],
  { properties, settings }: OpenLoop,
): string[] {
  const found = [
    ...failures.map(({ signature }) => signature),
    ...gaps.flatMap((gap) => [signatureOfGap(gap), gap.subject]),
  ];
  const wasTried = (signature: string): boolean => {
    const [property = '', kind] = signature.split(' | ');
    // A violation that comes by chance may just not have come, and a shard sees only a part.
    return property === 'gap' ? kind !== 'not-confirmed' && !settings.shard : properties.includes(property);
  };
  return lookedFor
    .map(({ signature }) => signature)
    .filter((signature) => wasTried(signature) && !found.some((other) => isSameSignature(other, signature)));
}

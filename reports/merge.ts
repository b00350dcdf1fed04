import {
  largestOf,
  type Counts,
  type Coverage,
  type Failure,
  type LoopResult,
  type Report,
} from '../harness/search/results.js';
import { signatureOfGap, type Gap } from '../harness/trace/gap.js';

const union = <T>(a: readonly T[], b: readonly T[]): T[] => [...new Set([...a, ...b])];

function mergeTables<T>(a: Record<string, T>, b: Record<string, T>, merge: (a: T, b: T) => T): Record<string, T> {
  return {
    ...a,
    ...Object.fromEntries(
      Object.entries(b).map(([key, value]) => [key, Object.hasOwn(a, key) ? merge(a[key] as T, value) : value]),
    ),
  };
}

const addCounts = (a: Counts, b: Counts): Counts => ({ held: a.held + b.held, violated: a.violated + b.violated });

function mergeCoverage(a: Coverage, b: Coverage): Coverage {
  return {
    properties: mergeTables(a.properties, b.properties, addCounts),
    faults: mergeTables(a.faults, b.faults, (x, y) => ({
      delivered: x.delivered + y.delivered,
      properties: mergeTables(x.properties, y.properties, addCounts),
    })),
    tools: mergeTables(a.tools, b.tools, (x, y) => ({
      runs: x.runs + y.runs,
      faults: union(x.faults, y.faults),
      properties: union(x.properties, y.properties),
    })),
  };
}

/** One failure per signature: the smallest. */
function mergeFailures(all: readonly Failure[]): Failure[] {
  const bySignature = new Map<string, Failure>();
  for (const failure of all.toSorted((a, b) => a.faults - b.faults || a.foundAtRun - b.foundAtRun)) {
    const kept = bySignature.get(failure.signature) ?? failure;
    bySignature.set(failure.signature, {
      ...kept,
      alsoTriggeredBy: union(kept.alsoTriggeredBy, failure.alsoTriggeredBy).toSorted(),
    });
  }
  return [...bySignature.values()];
}

/** A tool that never succeeded in one shard may have in another. Any other gap stands if one shard has it. */
function mergeGaps<T extends Gap>(a: readonly T[], b: readonly T[], bothRan: boolean): T[] {
  const isIn = (gaps: readonly T[], gap: T): boolean =>
    gaps.some((other) => signatureOfGap(other) === signatureOfGap(gap));
  const stands = (gap: T): boolean => !bothRan || gap.kind !== 'tool-never-succeeded' || (isIn(a, gap) && isIn(b, gap));
  return [...a, ...b.filter((gap) => !isIn(a, gap))].filter(stands);
}

function mergeLoops(a: LoopResult, b: LoopResult): LoopResult {
  return {
    ...(a.runs > 0 ? a : b),
    runs: a.runs + b.runs,
    modelRequests: a.modelRequests + b.modelRequests,
    searchMs: a.searchMs + b.searchMs,
    failures: mergeFailures([...a.failures, ...b.failures]),
    accepted: mergeFailures([...a.accepted, ...b.accepted]),
    gaps: mergeGaps(a.gaps, b.gaps, a.runs > 0 && b.runs > 0),
    acceptedGaps: mergeGaps(a.acceptedGaps, b.acceptedGaps, false),
    mended: a.mended.filter((signature) => b.mended.includes(signature)),
    largest: largestOf(a.largest, b.largest),
    coverage: mergeCoverage(a.coverage, b.coverage),
    untestedTools: a.untestedTools.filter((tool) => b.untestedTools.includes(tool)),
    blocked: [...new Map([...a.blocked, ...b.blocked].map((block) => [block.remedy, block])).values()],
    notes: union(a.notes, b.notes),
    noVerdict: a.noVerdict ?? b.noVerdict,
    shard: undefined,
  };
}

/** A search that lacks a shard has not been done, so it is no pass. */
function missingShards(parts: readonly LoopResult[]): string | undefined {
  const total = Number(parts.find(({ shard }) => shard)?.shard?.split('/')[1] ?? 0);
  const missing = Array.from({ length: total }, (_, index) => `${index + 1}/${total}`).filter((wanted) =>
    parts.every(({ shard }) => shard !== wanted),
  );
  return missing.length > 0
    ? `No report was given for shard ${missing.join(', ')}. Pass the report of every shard.`
    : undefined;
}

/** Joins the reports of a sharded search. */
export function mergeReports(reports: readonly Report[]): Report {
  const all = reports.flatMap(({ loops }) => loops);
  const loops = [...new Set(all.map(({ file }) => file))].map((file) => {
    const parts = all.filter((loop) => loop.file === file);
    const merged = parts.reduce(mergeLoops);
    return { ...merged, noVerdict: merged.noVerdict ?? missingShards(parts) };
  });
  return { version: 1, loops };
}

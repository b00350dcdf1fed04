import { faultKinds, turnAt, type Scenario, type Turn } from '../scenario/scenario.js';
import type { Gap } from '../trace/gap.js';
import type { Judged, LocatedBlock, SignedViolation } from './judged.js';
import { largestOf, NO_MEASURES, type Counts, type Coverage } from './results.js';

/** Scenarios kept per signature, in case the first does not reproduce in a fresh worker. */
const MAX_EXAMPLES = 2;
const MAX_BLOCKS = 20;
/** A loop that names its tools anew in each run would otherwise fill the report. */
const MAX_NEW_TOOLS = 20;
/** A loop whose errors all read differently would otherwise be shrunk for hours. */
export const MAX_SIGNATURES = 200;

export interface Example {
  readonly scenario: Scenario;
  readonly faults: number;
  readonly judged: Judged;
}

/** The violations that have one signature. */
export interface ViolationGroup {
  readonly violation: SignedViolation;
  readonly firstRun: number;
  readonly first: Example;
  /** Those with the fewest faults. */
  readonly examples: Example[];
  largestAmount?: number;
  /** Faults that brought it about alone. */
  readonly triggers: Set<string>;
}

export function groupOf(
  violation: SignedViolation,
  scenario: Scenario,
  judged: Judged,
  firstRun: number,
): ViolationGroup {
  const first = { scenario, faults: faultKinds(scenario).length, judged };
  return { violation, firstRun, first, examples: [], triggers: new Set() };
}

const table = <T>(): Record<string, T> => Object.create(null);

/** What the search has seen so far. Its size does not grow with the number of scenarios. */
export class Tally {
  readonly groups = new Map<string, ViolationGroup>();
  readonly blocked = new Map<string, LocatedBlock>();
  readonly coverage: Coverage = { properties: table(), faults: table(), tools: table() };
  /** Per property, the first thing that it could not judge. */
  readonly gaps = new Map<string, Gap>();
  readonly checked = new Set<string>();
  readonly succeededTools = new Set<string>();
  /** The tools that the probe was never offered, each with the turns that lead to its offer. */
  readonly newTools = new Map<string, readonly Turn[]>();
  largest = NO_MEASURES;
  runs = 0;
  modelRequests = 0;
  voided = 0;

  constructor(properties: readonly string[], kinds: readonly string[]) {
    for (const name of properties) this.coverage.properties[name] = { held: 0, violated: 0 };
    for (const kind of kinds) this.coverage.faults[kind] = { delivered: 0, properties: table() };
  }

  noteBlocks(blocks: readonly LocatedBlock[] = []): void {
    for (const block of blocks)
      if (this.blocked.size < MAX_BLOCKS && !this.blocked.has(block.remedy)) this.blocked.set(block.remedy, block);
  }

  /** `run` is the scenario's position from 1, or 0 for a saved failure, which is no part of the count. */
  add(scenario: Scenario, judged: Judged, run: number): void {
    if (run === 0) return this.#addViolations(scenario, judged, run, judged.delivered);
    this.runs++;
    this.modelRequests += judged.modelRequests;
    this.addEvidence(scenario, judged, run);
  }

  /** Takes in what a scenario showed, without counting it among those of the search. */
  addEvidence(scenario: Scenario, judged: Judged, run: number): void {
    const endless =
      scenario.endless &&
      judged.measures.steps > scenario.turns.length &&
      faultKinds(scenario).includes('reply.endless-calls');
    const delivered = endless ? [...judged.delivered, 'reply.endless-calls'] : judged.delivered;
    this.#addViolations(scenario, judged, run, delivered);
    if (judged.voided) this.voided++;
    this.largest = largestOf(this.largest, judged.measures);
    for (const { property, gap } of judged.gaps ?? []) if (!this.gaps.has(property)) this.gaps.set(property, gap);
    for (const part of judged.checked ?? []) this.checked.add(part);
    for (const [name, step] of judged.newTools ?? []) {
      if (this.newTools.size < MAX_NEW_TOOLS && !this.newTools.has(name))
        this.newTools.set(
          name,
          Array.from({ length: step - 1 }, (_, index) => turnAt(scenario, index)),
        );
    }
    const countIn = (counts: Record<string, Counts>): void => {
      for (const name of judged.held) (counts[name] ??= { held: 0, violated: 0 }).held++;
      for (const { property } of judged.violations) (counts[property] ??= { held: 0, violated: 0 }).violated++;
    };
    countIn(this.coverage.properties);
    for (const kind of delivered) {
      const row = (this.coverage.faults[kind] ??= { delivered: 0, properties: table() });
      row.delivered++;
      countIn(row.properties);
    }
    for (const { name: tool, faults, succeeded } of judged.tools) {
      const row = (this.coverage.tools[tool] ??= { runs: 0, faults: [], properties: [] });
      row.runs++;
      if (succeeded) this.succeededTools.add(tool);
      for (const kind of faults) if (!row.faults.includes(kind)) row.faults.push(kind);
      for (const name of judged.held) if (!row.properties.includes(name)) row.properties.push(name);
    }
  }

  #addViolations(scenario: Scenario, judged: Judged, run: number, delivered: readonly string[]): void {
    this.noteBlocks(judged.blocked);
    for (const violation of judged.violations) {
      const alone = groupOf(violation, scenario, judged, run);
      if (!this.groups.has(violation.signature) && this.groups.size < MAX_SIGNATURES)
        this.groups.set(violation.signature, alone);
      const group = this.groups.get(violation.signature);
      if (!group) continue;
      if (violation.amount) group.largestAmount = Math.max(violation.amount, group.largestAmount ?? 0);
      if (delivered.length === 1) group.triggers.add(delivered[0] as string);
      // The fewer faults that it starts from, the shorter the shrinking and the smaller its result.
      const place = group.examples.findIndex(({ faults }) => faults > alone.first.faults);
      group.examples.splice(place < 0 ? group.examples.length : place, 0, alone.first);
      group.examples.splice(MAX_EXAMPLES);
    }
    const { afterwards } = judged;
    if (!afterwards) return;
    this.#addViolations(afterwards.scenario, afterwards.judged, run, []);
    for (const { property } of afterwards.judged.violations)
      (this.coverage.properties[property] ??= { held: 0, violated: 0 }).violated++;
  }
}

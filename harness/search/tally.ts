import { faultKinds, type Scenario } from '../scenario/scenario.js';
import type { Breach, Judged, LocatedBlock } from './judged.js';
import { largestOf, NO_MEASURES, type Counts, type Coverage } from './results.js';

/** Scenarios kept per signature, in case the first does not reproduce in a fresh worker. */
const MAX_EXAMPLES = 2;
const MAX_BLOCKS = 20;
/** A loop whose errors all read differently would otherwise be shrunk for hours. */
export const MAX_SIGNATURES = 200;

export interface Example {
  readonly scenario: Scenario;
  readonly faults: number;
  readonly lethal: boolean;
}

/** The scenarios that ended in one signature. */
export interface Sighting {
  readonly breach: Breach;
  readonly firstRun: number;
  readonly first: Example;
  /** Those with the fewest faults. */
  readonly examples: Example[];
  largestAmount?: number;
  /** Faults that brought it about alone. */
  readonly triggers: Set<string>;
}

const table = <T>(): Record<string, T> => Object.create(null);

/** What the search has seen so far. Its size does not grow with the number of scenarios. */
export class Tally {
  readonly sightings = new Map<string, Sighting>();
  readonly blocked = new Map<string, LocatedBlock>();
  readonly coverage: Coverage = { properties: table(), faults: table(), tools: table() };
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
    const endless =
      scenario.endless &&
      judged.measures.steps > scenario.turns.length &&
      faultKinds(scenario).includes('reply.endless-calls');
    const delivered = endless ? [...judged.delivered, 'reply.endless-calls'] : judged.delivered;
    this.noteBlocks(judged.blocked);
    for (const breach of judged.breaches)
      this.#sight(
        breach,
        { scenario, faults: faultKinds(scenario).length, lethal: judged.lethal === true },
        run,
        delivered,
      );
    if (run === 0) return;
    this.runs++;
    this.modelRequests += judged.modelRequests;
    if (judged.voided) this.voided++;
    this.largest = largestOf(this.largest, judged.measures);
    const countIn = (counts: Record<string, Counts>): void => {
      for (const name of judged.held) (counts[name] ??= { held: 0, violated: 0 }).held++;
      for (const { property } of judged.breaches) (counts[property] ??= { held: 0, violated: 0 }).violated++;
    };
    countIn(this.coverage.properties);
    for (const kind of delivered) {
      const row = (this.coverage.faults[kind] ??= { delivered: 0, properties: table() });
      row.delivered++;
      countIn(row.properties);
    }
    for (const [tool, ...kinds] of judged.toolFaults) {
      const row = (this.coverage.tools[tool] ??= { runs: 0, faults: [], properties: [] });
      row.runs++;
      for (const kind of kinds) if (!row.faults.includes(kind)) row.faults.push(kind);
      for (const name of judged.held) if (!row.properties.includes(name)) row.properties.push(name);
    }
  }

  #sight(breach: Breach, example: Example, run: number, delivered: readonly string[]): void {
    let sighting = this.sightings.get(breach.signature);
    if (!sighting && this.sightings.size >= MAX_SIGNATURES) return;
    if (!sighting)
      this.sightings.set(
        breach.signature,
        (sighting = { breach, firstRun: run, first: example, examples: [], triggers: new Set() }),
      );
    if (breach.amount) sighting.largestAmount = Math.max(breach.amount, sighting.largestAmount ?? 0);
    if (delivered.length === 1) sighting.triggers.add(delivered[0] as string);
    // The fewer faults that it starts from, the shorter the shrinking and the smaller its result.
    const place = sighting.examples.findIndex(({ faults }) => faults > example.faults);
    sighting.examples.splice(place < 0 ? sighting.examples.length : place, 0, example);
    sighting.examples.splice(MAX_EXAMPLES);
  }
}

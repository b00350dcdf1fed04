import { faultKinds, type Scenario } from '../scenario/scenario.js';
import { confirmAll, type Confirmation, type Confirming } from './confirm.js';
import type { Judged } from './judged.js';
import { groupOf } from './tally.js';

/** Each death costs seconds, so the search ends after this many distinct ones. */
const MAX_LETHAL = 3;

export type Running = Pick<Confirming, 'executor' | 'goOn' | 'patient'>;

/** Scenarios that kill their worker. They are shrunk at once, so that the search can steer round their like. */
export class Deaths {
  /** By signature. */
  readonly confirmations = new Map<string, Confirmation>();
  readonly #triggers: string[][] = [];
  #queue: Promise<unknown> = Promise.resolve();

  get fatal(): boolean {
    return this.#triggers.length >= MAX_LETHAL || this.#triggers.some(({ length }) => length === 0);
  }

  wouldKill(scenario: Scenario): boolean {
    if (this.#triggers.length === 0) return false;
    const kinds = faultKinds(scenario);
    return this.fatal || this.#triggers.some((trigger) => trigger.every((kind) => kinds.includes(kind)));
  }

  investigate(scenario: Scenario, judged: Judged, run: number, { executor, goOn }: Running): Promise<unknown> {
    return (this.#queue = this.#queue.then(async () => {
      const [violation] = judged.violations;
      if (!violation || this.wouldKill(scenario)) return;
      // The same place again: its faults are steered round without the cost of shrinking.
      if (this.confirmations.has(violation.signature)) return void this.#triggers.push(faultKinds(scenario));
      const group = groupOf(violation, scenario, judged, run);
      const [confirmation = {}] = await confirmAll([group], { executor, patient: false, goOn });
      const { finding } = confirmation;
      const { signature } = finding ?? violation;
      if (!this.confirmations.get(signature)?.finding) this.confirmations.set(signature, confirmation);
      if (finding) this.#triggers.push(faultKinds(finding.scenario));
    }));
  }
}

/** Runs the scenarios, but none that is known to kill a worker: those are left undefined. */
export async function runAround(
  scenarios: readonly Scenario[],
  firstRun: number,
  deaths: Deaths,
  running: Running,
): Promise<(Judged | undefined)[]> {
  const results: (Judged | undefined)[] = scenarios.map(() => undefined);
  for (let from = 0; from < scenarios.length && running.goOn();) {
    const indexes = scenarios.flatMap((scenario, index) =>
      index >= from && !deaths.wouldKill(scenario) ? [index] : [],
    );
    if (indexes.length === 0) break;
    const judged = await running.executor.run(
      indexes.map((index) => scenarios[index] as Scenario),
      { patient: running.patient },
    );
    judged.forEach((result, at) => (results[indexes[at] as number] = result));
    const last = indexes[judged.length - 1] as number;
    const lethal = judged.at(-1)?.lethal ? judged.at(-1) : undefined;
    if (!lethal) break;
    await deaths.investigate(scenarios[last] as Scenario, lethal, firstRun && firstRun + last, running);
    results[last] = { ...lethal, violations: [] };
    from = last + 1;
  }
  return results;
}

import type { Run, Scenario } from '../../harness/scenario/scenario.js';
import type { EarlierRuns, Judged } from '../../harness/search/judged.js';
import { HEALTH_CHECK, type RunReply } from '../worker/protocol.js';

/** Playing more than this again would take as long as a search. */
const KEPT_RUNS = 2000;

/** What one worker has played, so that a violation that rests on it can be brought about again. */
export class RunLog {
  #runs: Run[] = [];

  get soFar(): EarlierRuns {
    return { runs: this.#runs, count: this.#runs.length };
  }

  add(scenario: Scenario): void {
    const { name: _name, ...run } = scenario;
    // Results keep the list that they saw, so it is replaced and never cut.
    if (this.#runs.length >= 2 * KEPT_RUNS) this.#runs = this.#runs.slice(-KEPT_RUNS);
    this.#runs.push(scenario.name === undefined ? scenario : run);
  }

  /** Adds what the job played, and returns its results, each violation with the runs before it. */
  record(scenarios: readonly Scenario[], healthy: Scenario | undefined, { results, played }: RunReply): Judged[] {
    const withEarlier = (judged: Judged): Judged =>
      judged.violations.length > 0 ? { ...judged, earlier: this.soFar } : judged;
    const logged = [...results];
    for (const [at, position] of played.entries()) {
      const [result, last] = [logged[position], logged.at(-1)];
      if (result) logged[position] = withEarlier(result);
      else if (last?.afterwards && at === played.length - 1)
        logged[logged.length - 1] = {
          ...last,
          afterwards: { ...last.afterwards, judged: withEarlier(last.afterwards.judged) },
        };
      this.add((position === HEALTH_CHECK ? healthy : scenarios[position]) as Scenario);
    }
    return logged;
  }
}

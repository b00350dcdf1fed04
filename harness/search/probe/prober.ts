import { StoppedError } from '../../no-verdict.js';
import type { Call, Scenario } from '../../scenario/scenario.js';
import type { Experiment } from '../../simulator/protocol.js';
import type { Profile } from '../../trace/contract.js';
import type { Executor, Judged, Mode } from '../judged.js';
import type { RunSketch, Sketch } from './sketch.js';

/** In a path to a tool, a turn in which the model answers. */
export const ANSWER = '';

export function calling(...tools: readonly string[]): Scenario {
  return { turns: tools.map((tool) => (tool === ANSWER ? {} : { calls: [{ tool }] })) };
}

/** A scenario that the probe ran, with what came of it. */
export interface Look {
  readonly scenario: Scenario;
  readonly judged: Judged;
  /** Absent if it killed its worker. */
  readonly sketch?: Sketch;
}

export function runsIn(sketch: Sketch | undefined, site?: string): RunSketch[] {
  return (sketch?.calls ?? []).flatMap(({ runs }) => runs.filter((run) => (site ?? run.site) === run.site));
}

/** A function or route where faults go, with the healthy scenario that reaches it. */
export interface Target {
  /** The name that reports give it. */
  readonly tool: string;
  readonly site: string;
  readonly healthy: Scenario;
  /** That scenario, with these faults at the site. */
  readonly meeting: (faults: NonNullable<Call['faults']>) => Scenario;
}

/** Runs the probe's scenarios one at a time. */
export class Prober {
  routers: readonly string[] = [];
  requiredOnly: readonly string[] = [];
  /** The profile so far. Faults can be placed only once it names the tools' sites. */
  profile?: Profile;
  /** For a loop that answers only once in a process. */
  usesFreshWorkers = false;
  /** One spin is enough to report, and each takes seconds, so nothing is run after it. */
  hasKilledWorker = false;

  constructor(
    readonly executor: Executor,
    /** Whether the loop file leaves this fault kind out. Experiments do too. */
    readonly skips: (kind: string) => boolean,
  ) {}

  modeFor(experiment?: Experiment): Mode {
    return {
      patient: true,
      detailed: true,
      probing: { routers: this.routers, requiredOnly: this.requiredOnly, profile: this.profile, experiment },
    };
  }

  async look(scenario: Scenario, mode = this.modeFor()): Promise<Look | undefined> {
    if (this.hasKilledWorker) return undefined;
    const [judged] = this.usesFreshWorkers
      ? [await this.executor.runFresh(scenario, mode)]
      : await this.executor.run([scenario], mode);
    if (!judged) throw new StoppedError();
    this.hasKilledWorker = judged.lethal === true;
    return { scenario, judged, sketch: judged.detail?.sketch };
  }

  async sketch(scenario: Scenario, experiment?: Experiment): Promise<Sketch | undefined> {
    return (await this.look(scenario, this.modeFor(experiment)))?.sketch;
  }
}

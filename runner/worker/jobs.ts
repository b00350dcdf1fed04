import { liveStage } from '../../harness/hosts/node/context.js';
import { wrapTools } from '../../harness/hosts/node/loader/loader.js';
import type { Loop } from '../../harness/hosts/node/loop.js';
import type { Observation, Observer } from '../../harness/hosts/node/observe.js';
import { play, sceneFor, type Played, type PlayOptions } from '../../harness/hosts/node/play.js';
import { Stage } from '../../harness/hosts/node/stage.js';
import { recordingThrows } from '../../harness/hosts/node/thrown.js';
import { StoppedError } from '../../harness/no-verdict.js';
import { withoutFaults, type Scenario } from '../../harness/scenario/scenario.js';
import type { Judged, Mode, SignedViolation } from '../../harness/search/judged.js';
import { firstDifference, isWorse, outlineOf, statusOf } from '../../harness/search/probe/sketch.js';
import type { Trace } from '../../harness/trace/trace.js';
import type { Property } from '../../harness/trace/verdict.js';
import { PROPERTIES } from '../../properties/index.js';
import { inPlay } from '../../properties/verdicts.js';
import type { LoopDefinition } from '../loop-file/definition.js';
import { Judge } from './judge.js';
import { beginLog, takeLog } from './log.js';
import { expectationOf, ownProperties } from './own-properties.js';
import { HEALTH_CHECK, type RunJob, type RunReply, type Setup } from './protocol.js';

/** A first request this much larger than it once was carries earlier scenarios' history. */
const BLOAT_BYTES = 300_000;
/** Each scenario takes a day or more, and dates are written another way after the year 9999. */
const LAST_START_MS = Date.UTC(9000, 0);

type Health = Pick<RunReply, 'spoilt' | 'changed'> & { readonly afterwards?: Judged['afterwards'] };

/** Whether these results may have come of spoilt state: there is a violation, or lately no tool has succeeded. */
function looksDoubtful(results: readonly Judged[]): boolean {
  const latest = results.slice(-10);
  const hasNoSuccess = latest.length === 10 && latest.every(({ tools }) => tools.every(({ succeeded }) => !succeeded));
  return hasNoSuccess || results.some(({ violations }) => violations.length > 0);
}

/** Runs scenarios against the loaded loop, and watches for one that spoils the next. */
export class Jobs {
  readonly #definition: LoopDefinition;
  readonly #setup: Setup;
  readonly #tools: unknown;
  readonly #properties: readonly Property[];
  readonly #judge = new Judge();
  #smallestOpening = Infinity;
  /** Health checks in a row whose tool failed. */
  #failingChecks = 0;

  constructor(definition: LoopDefinition, setup: Setup) {
    this.#definition = definition;
    this.#setup = setup;
    this.#tools = wrapTools(definition.tools ?? {}, 'tools', 'declared');
    this.#properties = inPlay([...PROPERTIES, ...ownProperties(definition)], setup.contract, setup.skip);
  }

  #options({ patient = false, detailed = false, probing }: Mode): PlayOptions {
    const { contract } = this.#setup;
    return {
      loop: this.#definition as Loop,
      contract: probing
        ? { ...contract, routers: probing.routers, requiredOnly: probing.requiredOnly, profile: probing.profile }
        : contract,
      tools: this.#tools,
      patient,
      detailed,
      experiment: probing?.experiment,
      observations: probing && { timers: [], standIns: [], clients: [], events: [] },
    };
  }

  async #play(scenario: Scenario, mode: Mode): Promise<Played> {
    beginLog(false);
    for (const { times = 1, ...run } of scenario.earlier ?? []) {
      for (let time = 0; time < times; time++) await play(run, this.#options({ patient: mode.patient }));
    }
    beginLog(mode.detailed === true);
    const action = (): Promise<Played> => play(scenario, this.#options(mode));
    return mode.recordsThrows ? recordingThrows(action) : action();
  }

  /** Drops each violation that blames a fault, where the same run goes wrong without it. */
  async #withoutFalseBlame(scenario: Scenario, judged: Judged, { patient }: Mode): Promise<Judged> {
    const controlOf = ({ property }: SignedViolation) =>
      this.#properties.find(({ name }) => name === property)?.happensAnyway;
    if (judged.delivered.length === 0 || !judged.violations.some(controlOf)) return judged;
    const { traces } = await this.#play(withoutFaults(scenario), { patient });
    const stands = (violation: SignedViolation): boolean =>
      !traces.some((healthy) => controlOf(violation)?.(violation.kind, healthy, this.#setup.contract));
    return { ...judged, violations: judged.violations.filter(stands) };
  }

  #judgePlayed(scenario: Scenario, played: Played, mode: Mode): Judged {
    const expectation = scenario.name === undefined ? [] : expectationOf(this.#definition, scenario);
    const properties = mode.probing
      ? []
      : expectation.length > 0
        ? [...this.#properties, ...expectation]
        : this.#properties;
    return this.#judge.judge(scenario, played, properties, mode, takeLog());
  }

  async #checkHealth({ scenario, outline }: NonNullable<Setup['healthy']>, { patient }: Mode): Promise<Health> {
    const played = await this.#play(scenario, { patient });
    const trace = played.traces[0] as Trace;
    const changed = firstDifference(outline, outlineOf(trace));
    if (isWorse(outlineOf(trace), outline)) {
      const judged = this.#judgePlayed(scenario, played, {});
      // A tool that did not run may have been cached, and one that failed may do so only now and then.
      const isBroken =
        judged.violations.length > 0 ||
        statusOf(trace) !== 'answered' ||
        (trace.runs.length > 0 && ++this.#failingChecks >= 3);
      if (isBroken) return { spoilt: 'poisoned', changed, afterwards: { scenario, judged } };
    } else this.#failingChecks = 0;
    const bytes = trace.requests[0]?.body.length ?? 0;
    this.#smallestOpening = Math.min(this.#smallestOpening, bytes);
    return { spoilt: bytes > this.#smallestOpening + BLOAT_BYTES ? 'worn' : undefined, changed };
  }

  /** `announce` is told the position of each scenario before it runs. */
  async run(job: RunJob, announce: (index: number) => void, isStopped: () => boolean): Promise<RunReply> {
    const results: Judged[] = [];
    try {
      return await this.#runAll(job, results, (index) => {
        if (isStopped()) throw new StoppedError();
        announce(index);
      });
    } catch (error) {
      if (!(error instanceof StoppedError)) throw error;
      const stoppedAtStep = liveStage()?.scene.simulator.traces()[0]?.steps ?? 0;
      return { results, played: results.map((_, index) => index), stoppedAtStep };
    }
  }

  async #runAll(
    { scenarios, mode, checksHealth }: RunJob,
    results: Judged[],
    announce: (index: number) => void,
  ): Promise<RunReply> {
    const { healthy } = this.#setup;
    const order: number[] = [];
    let trusted = 0;
    let changed: string | undefined;
    let isWorn = false;
    for (const [index, scenario] of scenarios.entries()) {
      announce(index);
      const played = await this.#play(scenario, mode);
      let judged = this.#judgePlayed(scenario, played, mode);
      if (judged.violations.length > 0) judged = await this.#withoutFalseBlame(scenario, judged, mode);
      results.push(judged);
      order.push(index);
      isWorn = played.startedAtMs > LAST_START_MS;
      const leftUnfinished =
        played.scene.stages.some(({ abandoned }) => abandoned) ||
        (judged.modelRequests + judged.measures.toolRuns === 0 && !scenario.abort);
      const endsDoubtfully = index === scenarios.length - 1 && looksDoubtful(results.slice(trusted));
      if (!healthy || (!checksHealth && !leftUnfinished && !endsDoubtfully)) continue;
      const { spoilt, afterwards, ...health } = await this.#checkHealth(healthy, mode);
      order.push(HEALTH_CHECK);
      changed ??= health.changed;
      // Any scenario since the last check may have run on spoilt state, so those are run again elsewhere.
      // A real crash would have cleared what the run held in memory, so it is no finding that it still does.
      if (spoilt && scenario.crash) return { results: results.slice(0, trusted + 1), played: order, spoilt: 'worn' };
      if (spoilt)
        return {
          results: [...results.slice(0, trusted), { ...(results[trusted] as Judged), afterwards }],
          played: order,
          spoilt,
          changed,
        };
      trusted = results.length;
    }
    return { results, played: order, changed, spoilt: isWorn ? 'worn' : undefined };
  }

  async observe(observer: Observer, prompt: string): Promise<Observation> {
    await this.#definition.reset?.();
    const stage = new Stage(sceneFor({ turns: [] }, this.#options({ patient: true })), { is: 'first' });
    return observer.watch(stage, { prompt, tools: this.#tools, session: {} });
  }
}

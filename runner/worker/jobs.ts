import { StoppedError } from '../../harness/no-verdict.js';
import type { Scenario } from '../../harness/scenario/scenario.js';
import { judge, outlineOf } from './judge.js';
import type { Judged, Mode } from '../../harness/search/judged.js';
import { firstDifference } from '../../harness/search/probe/probe.js';
import { STACK_DEPTH } from '../../harness/hosts/node/frames.js';
import { outcomeOf } from '../../harness/trace/queries.js';
import type { Property } from '../../harness/trace/verdict.js';
import { liveStage } from '../../harness/hosts/node/context.js';
import { wrapTools } from '../../harness/hosts/node/loader/loader.js';
import type { Loop } from '../../harness/hosts/node/loop.js';
import type { Observation, Observer } from '../../harness/hosts/node/observe.js';
import { play } from '../../harness/hosts/node/play.js';
import { Stage } from '../../harness/hosts/node/stage.js';
import { PROPERTIES } from '../../properties/index.js';
import type { LoopDefinition } from '../loop-file/definition.js';
import { beginLog, takeLog } from './log.js';
import { expectationOf, ownProperties } from './own-properties.js';
import type { RunJob, RunReply, Setup } from './protocol.js';

/** A first request this much larger than it once was carries earlier scenarios' history. */
const BLOAT_BYTES = 300_000;

/** Runs scenarios against the loaded loop, and watches for one that spoils the next. */
export class Jobs {
  readonly #definition: LoopDefinition;
  readonly #setup: Setup;
  readonly #tools: unknown;
  readonly #properties: readonly Property[];
  #smallestOpening = Infinity;
  #needsStacks = false;
  #takesShortcuts = true;
  readonly #signatures = new Set<string>();

  constructor(definition: LoopDefinition, setup: Setup) {
    this.#definition = definition;
    this.#setup = setup;
    this.#tools = wrapTools(definition.tools ?? {}, 'tools', 'declared');
    const { contract, skip } = setup;
    // The probe only looks: verdicts wait for what it learns.
    const all = contract.profile ? [...PROPERTIES, ...ownProperties(definition)] : [];
    this.#properties = all.filter(({ name, enabledBy }) => !skip.includes(name) && (enabledBy?.test(contract) ?? true));
  }

  #play(scenario: Scenario, { patient = false, detailed = false, routers }: Mode, hurrying = false): Promise<Stage[]> {
    beginLog(detailed);
    return play({
      loop: this.#definition as Loop,
      contract: this.#setup.contract,
      tools: this.#tools,
      scenario,
      patient,
      detailed,
      hurrying,
      routers,
    });
  }

  async #judge(scenario: Scenario, mode: Mode, withStacks: boolean, hurrying: boolean): Promise<[Stage[], Judged]> {
    Error.stackTraceLimit = withStacks ? STACK_DEPTH : 0;
    const stages = await this.#play(scenario, mode, hurrying);
    Error.stackTraceLimit = STACK_DEPTH;
    const expectation = expectationOf(this.#definition, scenario);
    return [
      stages,
      judge(stages, expectation.length > 0 ? [...this.#properties, ...expectation] : this.#properties, takeLog()),
    ];
  }

  /**
   * Takes two shortcuts while nothing is amiss: no stack traces, and a guess at idleness. Anything new is run
   * again without them. Undefined if a guess proves to have been wrong, now or earlier.
   */
  async #judgeQuickly(scenario: Scenario, mode: Mode): Promise<[Stage[], Judged] | undefined> {
    const [stages, judged] = await this.#judge(scenario, mode, this.#needsStacks, true);
    if (stages.some(({ haunted }) => haunted)) return undefined;
    const isKnown = judged.breaches.every(({ signature }) => this.#signatures.has(signature));
    if (isKnown && (this.#needsStacks || !(judged.blocked || judged.breaches.length > 0))) return [stages, judged];
    this.#needsStacks = true;
    const exact = await this.#judge(scenario, { ...mode, detailed: !isKnown }, true, false);
    for (const { signature } of exact[1].breaches) this.#signatures.add(signature);
    const properties = ({ breaches }: Judged): string => breaches.map(({ property }) => property).join();
    return properties(exact[1]) === properties(judged) ? exact : undefined;
  }

  async #health(mode: Mode, careful: boolean): Promise<Omit<RunReply, 'results'>> {
    const { healthy } = this.#setup;
    if (!healthy) return {};
    const trace = (
      (
        await this.#play(healthy.scenario, { patient: mode.patient }, this.#takesShortcuts && !mode.patient && !careful)
      )[0] as Stage
    ).trace();
    const bytes = trace.requests[0]?.body.length ?? 0;
    this.#smallestOpening = Math.min(this.#smallestOpening, bytes);
    const spoilt =
      outcomeOf(trace)?.status !== 'answered'
        ? 'poisoned'
        : bytes > this.#smallestOpening + BLOAT_BYTES
          ? 'bloated'
          : undefined;
    return { spoilt, changed: firstDifference(healthy.outline, outlineOf(trace)) };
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
      if (error instanceof StoppedError) return { results, stoppedAtStep: liveStage()?.requests.steps ?? 0 };
      throw error;
    }
  }

  async #runAll(job: RunJob, results: Judged[], announce: (index: number) => void): Promise<RunReply> {
    const { scenarios, mode, careful } = job;
    let trusted = 0;
    let changed: string | undefined;
    for (const [index, scenario] of scenarios.entries()) {
      announce(index);
      // A loop with state might not do the same twice.
      const quickly = this.#takesShortcuts && !careful && !mode.patient && !mode.detailed;
      const played = await (quickly ? this.#judgeQuickly(scenario, mode) : this.#judge(scenario, mode, true, false));
      if (!played) {
        this.#takesShortcuts = false;
        results.length = 0;
        return this.#runAll(job, results, announce);
      }
      const [stages, judged] = played;
      results.push(judged);
      const leftUnfinished =
        stages.some(({ abandoned }) => abandoned) ||
        (judged.modelRequests + judged.measures.toolRuns === 0 && !scenario.abort);
      const endsDoubtfully =
        index === scenarios.length - 1 && results.some(({ breaches }, at) => at >= trusted && breaches.length > 0);
      if (!careful && !leftUnfinished && !endsDoubtfully) continue;
      const health = await this.#health(mode, careful);
      changed ??= health.changed;
      // Any scenario since the last check may have run on spoilt state, so those are run again elsewhere.
      if (health.spoilt) return { results: results.slice(0, trusted + 1), spoilt: health.spoilt, changed };
      trusted = results.length;
    }
    return { results, changed };
  }

  async observe(observer: Observer, prompt: string): Promise<Observation> {
    const stage = new Stage({
      loop: this.#definition as Loop,
      contract: this.#setup.contract,
      scenario: { turns: [] },
      patient: true,
      detailed: false,
    });
    await this.#definition.reset?.();
    return observer.watch(stage, { prompt, tools: this.#tools, session: {} });
  }
}

import { NoVerdictError, StoppedError } from '../../harness/no-verdict.js';
import type { Scenario } from '../../harness/scenario/scenario.js';
import type { EarlierRuns, Executor, Judged, Mode } from '../../harness/search/judged.js';
import { judgeDeath } from './deaths.js';
import { Death, WorkerProcess } from './worker-process.js';
import { SPIN_LIMITS_MS, type Boot, type RunReply, type Setup } from '../worker/protocol.js';

/** One is under way and the next lies ready, so that a worker never waits for its parent. */
export const JOBS_PER_WORKER = 2;

/** A spin limit is at least this many times what the loop has been seen to need. */
const SPIN_MARGIN = 3;

/** The workers for one loop file. It replaces any that dies or that a scenario has spoilt. */
export class Pool implements Executor {
  /** Earlier scenarios can change later ones, so health is checked after each and no fresh worker is used twice. */
  stateful = false;
  /** Where two runs of one scenario were first seen to differ. */
  stateNote?: string;
  readonly poisonings = { all: 0, violating: 0 };
  /** How many steps the run had taken that was last stopped. */
  stoppedAtStep = 0;
  setup: Setup;
  readonly #boot: Boot;
  readonly #all = new Set<WorkerProcess>();
  readonly #endings: Promise<void>[] = [];
  /** How many jobs each searching worker has. */
  readonly #loads = new Map<WorkerProcess, number>();
  readonly #waiting: { resolve(worker: WorkerProcess): void; reject(error: unknown): void }[] = [];
  #size = 1;
  #retired = 0;
  #stops = 0;
  #longestBusyMs = 0;
  /** The signatures of spins that outlasted the longest limit. */
  readonly #provenSpins = new Set<string | undefined>();
  /** Started ahead of need, and never yet used. */
  #spare?: WorkerProcess;
  /** Has run only scenarios that left it as it was. */
  #clean?: WorkerProcess;
  #freshTurn: Promise<unknown> = Promise.resolve();
  #closed = false;
  /** Why no more workers can be had. */
  #broken?: unknown;

  constructor(boot: Boot, first: WorkerProcess, setup: Setup) {
    this.#boot = boot;
    this.setup = setup;
    this.#all.add(first);
    this.#loads.set(first, 0);
  }

  get size(): number {
    return this.#size;
  }

  #spawn(boot = this.#boot): WorkerProcess {
    if (this.#closed) throw new StoppedError();
    const worker = new WorkerProcess(boot);
    this.#all.add(worker);
    return worker;
  }

  /** Starts a worker now, so that a later need for a fresh one does not wait. */
  warmUp(): void {
    if (!this.#closed && !this.#clean) this.#spare ??= this.#spawn();
  }

  async #unused(): Promise<WorkerProcess> {
    const worker = this.#spare ?? this.#spawn();
    this.#spare = undefined;
    const { error } = await worker.loaded;
    if (this.#closed) throw new StoppedError();
    if (error) throw new NoVerdictError(`The loop file loaded once, but not again. ${error}`);
    return worker;
  }

  #retire(worker: WorkerProcess): void {
    this.#all.delete(worker);
    this.#loads.delete(worker);
    this.#endings.push(worker.kill());
  }

  #dispatch(): void {
    for (let load = 0; load < JOBS_PER_WORKER; load++) {
      for (const [worker, jobs] of this.#loads) {
        const next = jobs === load ? this.#waiting.shift() : undefined;
        if (!next) continue;
        this.#loads.set(worker, jobs + 1);
        next.resolve(worker);
      }
    }
  }

  #release(worker: WorkerProcess): void {
    this.#loads.set(worker, (this.#loads.get(worker) ?? 1) - 1);
    this.#dispatch();
  }

  async #add(): Promise<void> {
    try {
      this.#release(await this.#unused());
    } catch (error) {
      this.#break(error);
    }
  }

  #replace(worker: WorkerProcess): void {
    this.#retire(worker);
    this.#retired++;
    this.#replaceRetired();
    this.warmUp();
  }

  renewWorkers(): void {
    for (const worker of this.#loads.keys()) this.#replace(worker);
  }

  /** Only once there is work for them: after an interruption there is none, and loading would delay the report. */
  #replaceRetired(): void {
    for (; this.#retired > 0 && this.#waiting.length > 0; this.#retired--) void this.#add();
  }

  #break(error: unknown): void {
    this.#broken ??= error;
    for (const waiter of this.#waiting.splice(0)) waiter.reject(this.#broken);
  }

  /** Resolves once the new workers have loaded. */
  async growTo(size: number): Promise<void> {
    const adding = Array.from({ length: Math.max(0, size - this.#size) }, () => this.#add());
    this.#size += adding.length;
    await Promise.all(adding);
  }

  #acquire(): Promise<WorkerProcess> {
    return new Promise((resolve, reject) => {
      if (this.#broken) return reject(this.#broken);
      this.#waiting.push({ resolve, reject });
      this.#dispatch();
      this.#replaceRetired();
    });
  }

  #judgeDeath(death: Death, scenario: Scenario): Judged {
    if (this.#closed) throw new StoppedError();
    return judgeDeath(death, scenario, this.#boot.cwd, this.setup.contract.loopFolder);
  }

  #spinLimitMs({ patient, expectsSpin }: Mode): number {
    const wantedMs = SPIN_LIMITS_MS[patient ? 'patient' : expectsSpin ? 'expected' : 'quick'];
    return Math.min(SPIN_LIMITS_MS.patient, Math.max(wantedMs, SPIN_MARGIN * this.#longestBusyMs));
  }

  async #ask(
    worker: WorkerProcess,
    scenarios: readonly Scenario[],
    mode: Mode,
    checksHealth: boolean,
  ): Promise<RunReply> {
    const { setup } = this;
    const run = { scenarios, mode, checksHealth, spinLimitMs: this.#spinLimitMs(mode) };
    const reply = await worker.ask<RunReply>({ setup, run });
    this.#longestBusyMs = Math.max(this.#longestBusyMs, reply.longestBusyMs ?? 0);
    return { ...reply, results: worker.log.record(scenarios, setup.healthy?.scenario, reply) };
  }

  /** A short limit only raises a suspicion. The verdict is that of a run with the longest one. */
  async #judgeSuspect(death: Death, scenario: Scenario, mode: Mode, earlier: EarlierRuns): Promise<Judged[]> {
    const judged = { ...this.#judgeDeath(death, scenario), earlier };
    const signature = judged.violations[0]?.signature;
    if (death.spin && mode.patient) this.#provenSpins.add(signature);
    if (!death.spin || mode.expectsSpin || this.#provenSpins.has(signature)) return [judged];
    const patiently = { ...mode, patient: true };
    const again = await this.run([scenario], patiently);
    if (!again[0] || again[0].lethal || earlier.count === 0) return again;
    // It may spin only on the state that was in the dead worker.
    const { lethal } = await this.runFresh({ ...scenario, earlier: earlier.runs.slice(0, earlier.count) }, patiently);
    if (lethal) this.#provenSpins.add(signature);
    return lethal ? [judged] : again;
  }

  /** Ends the jobs that are under way or waiting, with the results that they have. Later ones run as usual. */
  stopJobs(): void {
    this.#stops++;
    for (const worker of this.#loads.keys()) worker.stopJobs();
  }

  async run(scenarios: readonly Scenario[], mode: Mode = {}): Promise<Judged[]> {
    const stopsBefore = this.#stops;
    const results: Judged[] = [];
    try {
      while (results.length < scenarios.length && !results.at(-1)?.lethal && this.#stops === stopsBefore)
        results.push(...(await this.#runSome(scenarios.slice(results.length), mode, stopsBefore)));
    } catch (error) {
      if (!(error instanceof StoppedError)) throw error;
    }
    return results;
  }

  /** The results of the first scenarios: as many as one worker lasts for. */
  async #runSome(all: readonly Scenario[], mode: Mode, stopsBefore: number): Promise<Judged[]> {
    // One that says what ran before it needs a worker in which nothing else has.
    const stateful = all.findIndex(({ earlier }) => earlier);
    if (stateful === 0) return [await this.runFresh(all[0] as Scenario, mode)];
    const scenarios = stateful < 0 ? all : all.slice(0, stateful);
    const worker = await this.#acquire();
    const reply: RunReply | Error =
      this.#stops === stopsBefore
        ? await this.#ask(worker, scenarios, mode, this.stateful).catch((error: Error) => error)
        : { results: [], played: [] };
    // The job before this one killed or spoilt the worker.
    if (!this.#loads.has(worker)) return [];
    if (reply instanceof Error) {
      this.#replace(worker);
      if (!(reply instanceof Death)) throw reply;
      const index = scenarios.length === 1 ? 0 : reply.spin?.position;
      if (index === undefined || index >= scenarios.length) return this.#runSingly(scenarios, mode);
      // What it had judged before is lost with it.
      for (const scenario of scenarios.slice(0, index)) worker.log.add(scenario);
      const before = await this.run(scenarios.slice(0, index), mode);
      if (before.length < index || before.at(-1)?.lethal) return before;
      return [...before, ...(await this.#judgeSuspect(reply, scenarios[index] as Scenario, mode, worker.log.soFar))];
    }
    this.stoppedAtStep = reply.stoppedAtStep ?? this.stoppedAtStep;
    this.stateNote ??= reply.changed;
    this.stateful ||= reply.changed !== undefined;
    if (reply.spoilt === 'poisoned') this.poisonings.all++;
    if (reply.results.at(-1)?.afterwards?.judged.violations.length) this.poisonings.violating++;
    // A run that was stopped half-way may have left anything behind.
    if (reply.spoilt || reply.stoppedAtStep !== undefined) this.#replace(worker);
    else this.#release(worker);
    return [...reply.results];
  }

  /** A crash does not say which scenario it came in. */
  async #runSingly(scenarios: readonly Scenario[], mode: Mode): Promise<Judged[]> {
    const results: Judged[] = [];
    for (const scenario of scenarios) {
      const [result] = await this.run([scenario], mode);
      if (result) results.push(result);
      if (!result || result.lethal) break;
    }
    return results;
  }

  runFresh(scenario: Scenario, mode: Mode): Promise<Judged> {
    const turn = this.#freshTurn.then(() => this.#runFresh(scenario, mode));
    this.#freshTurn = turn.catch(() => {});
    return turn;
  }

  async #runFresh(scenario: Scenario, mode: Mode): Promise<Judged> {
    // A worker's clock cannot be turned back, and a scenario's earlier runs must be the only ones.
    const needsUnused = this.stateful || scenario.earlier !== undefined || scenario.startsAt !== undefined;
    const worker = (needsUnused ? undefined : this.#clean) ?? (await this.#unused());
    if (worker === this.#clean) this.#clean = undefined;
    if (needsUnused && !this.#closed) this.#spare ??= this.#spawn();
    try {
      const { results, spoilt, changed } = await this.#ask(worker, [scenario], mode, !needsUnused);
      if (this.setup.healthy && !needsUnused && !spoilt && !changed) this.#clean = worker;
      return results[0] as Judged;
    } catch (error) {
      if (error instanceof Death) return this.#judgeDeath(error, scenario);
      throw error;
    } finally {
      if (this.#clean !== worker) this.#retire(worker);
    }
  }

  async runSealed(scenarios: readonly Scenario[], mode: Mode): Promise<readonly Judged[]> {
    const worker = this.#spawn({ ...this.#boot, allow: {} });
    try {
      return (await worker.loaded).error ? [] : (await this.#ask(worker, scenarios, mode, false)).results;
    } catch (error) {
      if (this.#closed) throw new StoppedError();
      if (error instanceof Death || error instanceof NoVerdictError) return [];
      throw error;
    } finally {
      this.#retire(worker);
    }
  }

  async close(): Promise<void> {
    this.#closed = true;
    this.#break(new StoppedError());
    for (const worker of this.#all) this.#retire(worker);
    await Promise.all(this.#endings);
  }
}

import { NoVerdictError } from '../harness/no-verdict.js';
import type { Scenario } from '../harness/scenario/scenario.js';
import type { Executor, Judged, Mode } from '../harness/search/judged.js';
import { judgeDeath } from './deaths.js';
import { Death, WorkerProcess } from './worker-process.js';
import type { Boot, RunReply, Setup } from './worker/protocol.js';

/** One is under way and the next lies ready, so that a worker never waits for its parent. */
export const JOBS_PER_WORKER = 2;

/** The workers for one loop file. It replaces any that dies or that a scenario has spoilt. */
export class Pool implements Executor {
  /** Earlier scenarios can change later ones, so health is checked after each and no fresh worker is used twice. */
  stateful = false;
  /** Where two runs of one scenario were first seen to differ. */
  stateNote?: string;
  poisonings = 0;
  setup: Setup;
  readonly #boot: Boot;
  readonly #all = new Set<WorkerProcess>();
  readonly #endings: Promise<void>[] = [];
  /** How many jobs each searching worker has. */
  readonly #loads = new Map<WorkerProcess, number>();
  readonly #waiting: { resolve(worker: WorkerProcess): void; reject(error: unknown): void }[] = [];
  #size = 1;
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

  #spawn(): WorkerProcess {
    if (this.#closed) throw new NoVerdictError('The run was interrupted.');
    const worker = new WorkerProcess(this.#boot);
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
    });
  }

  #judgeDeath(death: Death, scenario: Scenario): Judged {
    if (this.#closed) throw new NoVerdictError('The run was interrupted.');
    return judgeDeath(death, scenario, this.#boot.cwd, this.setup.contract.loopFolder);
  }

  async run(scenarios: readonly Scenario[], mode: Mode = {}): Promise<Judged[]> {
    if (scenarios.length === 0) return [];
    const worker = await this.#acquire();
    const replace = (): void => {
      this.#retire(worker);
      void this.#add();
    };
    const reply = await worker
      .ask<RunReply>({ setup: this.setup, run: { scenarios, mode, careful: this.stateful } })
      .catch((error: Error) => error);
    // The job before this one killed or spoilt the worker.
    if (!this.#loads.has(worker)) return this.run(scenarios, mode);
    if (reply instanceof Error) {
      replace();
      if (!(reply instanceof Death)) throw reply;
      this.warmUp();
      const index = scenarios.length === 1 ? 0 : reply.spin?.position;
      if (index === undefined || index >= scenarios.length) return this.#runSingly(scenarios, mode);
      const death = this.#judgeDeath(reply, scenarios[index] as Scenario);
      // What it had judged before is lost with it.
      const before = await this.run(scenarios.slice(0, index), mode);
      return before.length < index || before.at(-1)?.lethal ? before : [...before, death];
    }
    this.stateNote ??= reply.changed;
    this.stateful ||= reply.changed !== undefined;
    if (!reply.spoilt) {
      this.#release(worker);
      return [...reply.results];
    }
    if (reply.spoilt === 'poisoned') this.poisonings++;
    replace();
    this.warmUp();
    return [...reply.results, ...(await this.run(scenarios.slice(reply.results.length), mode))];
  }

  /** A crash does not say which scenario it came in. */
  async #runSingly(scenarios: readonly Scenario[], mode: Mode): Promise<Judged[]> {
    const results: Judged[] = [];
    for (const scenario of scenarios) {
      results.push(...(await this.run([scenario], mode)));
      if (results.at(-1)?.lethal) break;
    }
    return results;
  }

  distrustState(): void {
    this.stateful = true;
  }

  runFresh(scenario: Scenario, mode: Mode): Promise<Judged> {
    const turn = this.#freshTurn.then(() => this.#runFresh(scenario, mode));
    this.#freshTurn = turn.catch(() => {});
    return turn;
  }

  async #runFresh(scenario: Scenario, mode: Mode): Promise<Judged> {
    if (this.#clean && this.stateful) this.#retire(this.#clean);
    const worker = (this.stateful ? undefined : this.#clean) ?? (await this.#unused());
    this.#clean = undefined;
    if (this.stateful) this.warmUp();
    try {
      const { results, spoilt, changed } = await worker.ask<RunReply>({
        setup: this.setup,
        run: { scenarios: [scenario], mode, careful: !this.stateful },
      });
      if (this.setup.healthy && !spoilt && !changed) this.#clean = worker;
      return results[0] as Judged;
    } catch (error) {
      if (error instanceof Death) return this.#judgeDeath(error, scenario);
      throw error;
    } finally {
      if (this.#clean !== worker) this.#retire(worker);
    }
  }

  async close(): Promise<void> {
    this.#closed = true;
    this.#break(new NoVerdictError('The run was interrupted.'));
    for (const worker of this.#all) this.#retire(worker);
    await Promise.all(this.#endings);
  }
}

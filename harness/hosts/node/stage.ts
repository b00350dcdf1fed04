import type { Abort, Call, Scenario } from '../../scenario/scenario.js';
import { CallLedger } from '../../trace/call-labels.js';
import type { Contract } from '../../trace/contract.js';
import { RequestLedger } from '../../trace/request-labels.js';
import type { BlockedEffect, Ending, Escape, Moment, ToolRun, Trace } from '../../trace/trace.js';
import { clock, HOUR_MS, VirtualTimer } from './clock/clock.js';
import type { Driver } from './clock/idle.js';
import type { Loop } from './loop.js';

const LEAST_FUSE = 200;
const HUNG_AFTER_MS = 24 * HOUR_MS;
/** How long after its outcome a run is watched for what it left behind. */
const AFTERMATH_MS = HOUR_MS;
/** Timers that may fire with no request or tool run before the clock starts to stride. */
const QUIET_FIRINGS = { quick: 200, patient: 200_000, aftermath: 100 };

export interface StageOptions {
  readonly loop: Loop;
  readonly contract: Contract;
  readonly scenario: Scenario;
  /** Waits long, in real time, before taking the loop for idle or hung. */
  readonly patient: boolean;
  /** Records where in the user's code every event began, not only the faulted ones. */
  readonly detailed: boolean;
  /** May guess that the loop is idle, which misses work in the thread pool. */
  readonly hurrying?: boolean;
  /** Modules are loading. Their timers are the process's own. */
  readonly loading?: boolean;
  readonly followUp?: boolean;
  readonly routers?: readonly string[];
}

/** One run of the loop in one scenario: its ledgers, its fuse, and the passing of its time. */
export class Stage implements Driver {
  readonly loop: Loop;
  readonly contract: Contract;
  readonly scenario: Scenario;
  readonly patient: boolean;
  readonly detailed: boolean;
  readonly loading: boolean;
  readonly requests: RequestLedger;
  readonly tools: CallLedger;
  readonly escapes: Escape[] = [];
  readonly blocked: BlockedEffect[] = [];
  /** Per event, an error whose stack shows where it began. */
  readonly origins = new Map<object, unknown>();
  /** The name and arguments that each of the scenario's calls came to have. */
  readonly resolved = new Map<Call, Pick<Call, 'tool' | 'args'>>();
  /** The model-side faults that this run's requests could have met. Filled while probing. */
  readonly sendable = new Set<string>();
  /** Tool runs that set a timer and were done before it was due. Filled while probing. */
  readonly selfTimed = new Set<ToolRun>();
  /** While probing, when the last timer that each tool run set falls due. */
  readonly timersDueAtMs = new Map<ToolRun, number>();
  /** Why the scenario no longer applies to this loop. */
  stale?: string;
  /** An error in loopcheck, or in the loop file's own callbacks. It leaves no verdict. */
  mishap?: unknown;
  ending?: Ending;
  abandoned = false;
  /** Tool bodies that are running for real. */
  realBodies = 0;
  /** Replies and faults that the loop is waiting for in virtual time. */
  virtualWaits = 0;
  hugeResults = 0;
  /** Code that an earlier run began has acted in this one. */
  haunted = false;
  /** `run` returned `{ status, text }` by itself. */
  speaksStatus = false;
  readonly #followUp: boolean;
  readonly #hurrying: boolean;
  readonly #startMs = clock.nowMs;
  #caller?: AbortController;
  #order = 0;
  #activityMs = clock.nowMs;
  #quietFirings = 0;
  #skippedMs = 0;
  readonly #halfWayMs = { requests: 0, toolRuns: 0 };
  #abort?: Moment;
  #abortChances = 0;

  constructor({
    loop,
    contract,
    scenario,
    patient,
    detailed,
    hurrying = false,
    loading = false,
    followUp = false,
    routers = [],
  }: StageOptions) {
    this.loop = loop;
    this.contract = contract;
    this.scenario = scenario;
    this.patient = patient;
    this.detailed = detailed;
    this.loading = loading;
    this.#followUp = followUp;
    this.#hurrying = hurrying;
    this.requests = new RequestLedger(scenario, contract.profile ?? { offersTools: true, phases: 1, routers });
    this.tools = new CallLedger(scenario, contract.profile, this.requests);
  }

  get onVirtualTime(): boolean {
    return this.realBodies === 0 && (this.virtualWaits > 0 || this.ending !== undefined);
  }

  /** Never while a tool's own body runs, nor to call the run hung. */
  get hurried(): boolean {
    return this.#hurrying && this.realBodies === 0 && !this.stuck;
  }

  get stuck(): boolean {
    return this.ending === undefined && clock.pending.length === 0;
  }

  /** Made on demand: most loops never look at it, and on Node 20 it costs as much as a reply. */
  get caller(): AbortController {
    return (this.#caller ??= new AbortController());
  }

  get aborted(): boolean {
    return this.#abort !== undefined;
  }

  moment(): Moment {
    this.#activityMs = clock.nowMs;
    this.#quietFirings = 0;
    return { order: this.#order++, atMs: clock.nowMs - this.#startMs - this.#skippedMs };
  }

  /** Notes where the event began. Stacks are dear, so only where a report may need one. */
  locate(event: object, needed: boolean): void {
    if ((needed && Error.stackTraceLimit > 0) || this.detailed) this.origins.set(event, new Error());
  }

  /** A loop can catch any error, so it is stopped by never being answered again. */
  abandon(kind: 'hung' | 'runaway' | 'threw'): void {
    this.ending ??= { kind, at: this.moment() };
    this.abandoned = true;
  }

  fail(error: unknown): void {
    this.mishap ??= error;
    this.abandon('threw');
  }

  #fuse(of: 'requests' | 'toolRuns'): number {
    const { limits, profile } = this.contract;
    const allowed =
      of === 'requests'
        ? (limits.steps ?? profile?.cap ?? 0) * (limits.modelAttempts ?? 3)
        : (limits.toolAttempts ?? 0);
    return Math.max(LEAST_FUSE, 4 * allowed, 4 * (limits[of] ?? 0));
  }

  /** Whether one more request, or one more run for a call, may begin after `count` of them. */
  permits(of: 'requests' | 'toolRuns', count: number): boolean {
    if (count >= this.#fuse(of)) this.abandon('runaway');
    return !this.abandoned;
  }

  /**
   * Near the fuse, hours pass with each event, so that a loop bounded only by a deadline ends first. A timer that was
   * set in the run's second half is one request's or one tool's, and must not take those hours for a stall.
   */
  outlast(of: 'requests' | 'toolRuns', count: number): void {
    const fuse = this.#fuse(of);
    if (count <= fuse / 2) this.#halfWayMs[of] = clock.nowMs;
    if (count < fuse - 24) return;
    this.#skippedMs += HOUR_MS;
    clock.skip(HOUR_MS, this.#halfWayMs[of]);
  }

  /** Called at each moment of this kind. If it is the scenario's, the caller aborts after `delayMs`. */
  abortsDuring(during: Abort['during'], delayMs: number): boolean {
    const { abort } = this.scenario;
    if (abort?.during !== during || this.#abortChances++ !== (abort.skip ?? 0)) return false;
    const fire = (): void => {
      if (this.ending) return;
      this.#abort = this.moment();
      this.caller.abort();
    };
    if (delayMs === 0) fire();
    else new VirtualTimer(fire, delayMs).unref();
    return true;
  }

  step(): boolean {
    if (this.abandoned) return false;
    const next = clock.pending.at(-1);
    if (this.ending) {
      const untilMs = this.#startMs + this.#skippedMs + this.ending.at.atMs + AFTERMATH_MS;
      const leftBehind = clock.pending.some(
        (timer) => timer.owner === this && timer.dueAtMs <= untilMs && !(this.loading && timer.repeats),
      );
      if (!next || !leftBehind || this.#quietFirings > QUIET_FIRINGS.aftermath) return false;
    } else if (!next || Math.max(next.dueAtMs, clock.nowMs) - this.#activityMs > HUNG_AFTER_MS) {
      this.abandon('hung');
      return false;
    }
    clock.moveTo(next.dueAtMs);
    if (++this.#quietFirings > (this.patient ? QUIET_FIRINGS.patient : QUIET_FIRINGS.quick)) this.#stride();
    this.fire(next);
    return true;
  }

  fire(timer: VirtualTimer): void {
    try {
      timer.fire();
    } catch (error) {
      process.emit('uncaughtException', error as Error);
    }
  }

  /** Only heartbeats are firing. Doubles the quiet time, without passing a wait that began before it. */
  #stride(): void {
    const waits = clock.pending.filter((timer) => !timer.repeats && timer.setAtMs <= this.#activityMs);
    clock.moveTo(Math.min(2 * clock.nowMs - this.#activityMs, waits.at(-1)?.dueAtMs ?? Infinity));
  }

  trace(): Trace {
    return {
      requests: this.requests.requests,
      calls: this.tools.calls,
      runs: this.tools.runs,
      escapes: this.escapes,
      blocked: this.blocked,
      steps: this.requests.steps,
      concurrent: this.requests.concurrent,
      abort: this.#abort,
      ending: this.ending as Ending,
      skippedMs: this.#skippedMs,
      followUp: this.#followUp,
    };
  }
}

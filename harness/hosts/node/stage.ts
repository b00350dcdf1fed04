import type {
  AnswerTo,
  Experiment,
  HostEvent,
  IdleDirective,
  Message,
  Observations,
  RunDirective,
} from '../../simulator/protocol.js';
import type { Simulator } from '../../simulator/simulator.js';
import type { BlockedEffect } from '../../trace/trace.js';
import { outerPlace } from './frames.js';
import { Leftovers } from './leftovers.js';
import type { Loop } from './loop.js';
import { clock, VirtualTimer } from './clock/clock.js';
import type { TimerOwner } from './clock/origin.js';
import type { Driver } from './clock/idle.js';

type FireDirective = Extract<IdleDirective, { do: 'fire' }>;

const NO_ANSWER = { do: 'never-answer' } as const;

/** What the conversations of one scenario share in this process. */
export interface Scene {
  readonly loop: Loop;
  readonly simulator: Simulator;
  /** Waits long, in real time, before taking the loop for idle or hung. */
  readonly patient: boolean;
  /** Notes where in the user's code every event began, not only the faulted ones. */
  readonly detailed: boolean;
  readonly experiment?: Experiment;
  /** Absent in a search. */
  readonly observations?: Observations;
  /** Per event's id, or blocked effect, an error whose stack shows where it began. */
  readonly origins: Map<number | BlockedEffect, unknown>;
  /** The runs so far. One that is resumed after a crash has a second stage. */
  readonly stages: Stage[];
  conversations: number;
  lastId: number;
}

/** One run of the loop in this process. It tells the simulator what the loop does, and obeys its directives. */
export class Stage implements Driver, TimerOwner {
  readonly scene: Scene;
  /** Modules are loading, or `reset` runs. Their timers are the process's own. */
  readonly loading: boolean;
  /** An error in loopcheck, or in the loop file's own callbacks. It leaves no verdict. */
  harnessError?: unknown;
  /** `run` has settled for good. */
  settled = false;
  abandoned = false;
  hasCrashed = false;
  /** Tool bodies that are running for real. */
  realBodies = 0;
  /** Replies and faults that the loop is waiting for in virtual time. */
  virtualWaits = 0;
  blocks = 0;
  /** The tool run that each injected error was thrown in. */
  injected?: Map<unknown, number>;
  /** The caller is to stop reading the run's stream at its next item. */
  isLeaving = false;
  /** What `run` last returned, which `approve` is given. */
  returned?: unknown;
  readonly conversation: number;
  readonly prompt: string;
  readonly #startMs: number;
  readonly #leftovers?: Leftovers;
  #hasReportedLeftovers = false;
  #caller?: AbortController;

  /** Plays a message, or takes over from the stage that crashed. */
  constructor(scene: Scene, plays: Message | Stage) {
    this.scene = scene;
    scene.stages.push(this);
    const crashed = plays instanceof Stage ? plays : undefined;
    this.loading = !crashed && (plays as Message).is === 'loading';
    this.conversation = crashed ? crashed.conversation : scene.conversations++;
    this.#startMs = crashed ? crashed.#startMs : clock.nowMs;
    if (scene.simulator.contract.strict) this.#leftovers = new Leftovers();
    const asked = plays instanceof Stage ? plays : this.tell({ type: 'start', message: plays });
    this.prompt = 'prompt' in asked ? asked.prompt : '';
  }

  get locatesTimers(): boolean {
    return this.#leftovers !== undefined;
  }

  get patient(): boolean {
    return this.scene.patient;
  }

  get onVirtualTime(): boolean {
    return this.realBodies === 0 && (this.virtualWaits > 0 || this.settled);
  }

  get inToolBody(): boolean {
    return this.realBodies > 0;
  }

  get stuck(): boolean {
    return !this.settled && clock.pending.length === 0;
  }

  /** Made on demand: most loops never look at it, and on Node 20 it costs as much as a reply. */
  get caller(): AbortController {
    if (this.#caller) return this.#caller;
    this.#caller = new AbortController();
    this.#leftovers?.watch(this.#caller.signal);
    return this.#caller;
  }

  get aborted(): boolean {
    return this.#caller?.signal.aborted === true;
  }

  nextId(): number {
    return ++this.scene.lastId;
  }

  /** Notes where the event began. Stacks are dear, so only where a report may need one. */
  locate(id: number, needed: boolean): void {
    if (needed || this.scene.detailed) this.scene.origins.set(id, new Error());
  }

  tell<Event extends HostEvent>(event: Event): AnswerTo<Event> | typeof NO_ANSWER {
    if (this.abandoned) return NO_ANSWER;
    try {
      const atMs = clock.nowMs - this.#startMs;
      const { answer, also } = this.scene.simulator.handle({ conversation: this.conversation, atMs, event });
      for (const directive of also) this.#obey(directive);
      return answer;
    } catch (error) {
      this.fail(error);
      return NO_ANSWER;
    }
  }

  #obey(directive: RunDirective): void {
    switch (directive.do) {
      case 'schedule':
        return void new VirtualTimer(() => this.tell({ type: 'due', act: directive.act }), directive.afterMs).unref();
      case 'leave':
        this.isLeaving = true;
        return;
      case 'abort':
        return this.caller.abort();
      case 'skip-time':
        return clock.skip(directive.ms, this.#startMs + directive.sinceMs);
      case 'crash':
        this.hasCrashed = this.abandoned = true;
        return;
      case 'abandon':
        this.abandoned = true;
    }
  }

  fail(error: unknown): void {
    this.harnessError ??= error;
    this.abandoned = true;
  }

  /** The run goes on after a pause. */
  reopen(): void {
    this.settled = this.#hasReportedLeftovers = false;
  }

  #reportLeftovers(watcher: Leftovers): void {
    this.#hasReportedLeftovers = true;
    const leftovers = watcher.find(this).map(([leftover, origin]) => {
      const id = this.nextId();
      this.scene.origins.set(id, origin);
      return { id, ...leftover, place: outerPlace(origin) };
    });
    this.tell({ type: 'left-running', leftovers });
  }

  /** Tells the simulator that the loop is idle. Undefined where this run has no more use for time. */
  reportIdle(): FireDirective | undefined {
    if (this.settled && this.#leftovers && !this.#hasReportedLeftovers) this.#reportLeftovers(this.#leftovers);
    const next = clock.pending.at(-1);
    const own = this.settled
      ? clock.pending.findLast((timer) => timer.owner === this && !(this.loading && timer.repeats))
      : undefined;
    const directive = this.tell({
      type: 'idle',
      nextTimerMs: next && next.dueAtMs - this.#startMs,
      nextOwnTimerMs: own && own.dueAtMs - this.#startMs,
    });
    return directive.do === 'fire' ? directive : undefined;
  }

  fire(timer: VirtualTimer, directive: FireDirective | undefined): void {
    clock.moveTo(timer.dueAtMs);
    if (directive?.strideFromMs !== undefined) clock.stride(this.#startMs + directive.strideFromMs);
    timer.fire();
  }

  step(): boolean {
    const directive = this.reportIdle();
    const next = clock.pending.at(-1);
    if (directive && next) this.fire(next, directive);
    return directive !== undefined && next !== undefined;
  }
}

import { entry, isObject, objectOf } from '../../../json.js';
import type {
  InjectedFailure,
  SiteTrait,
  SpoiltResult,
  ToolEnding,
  ToolPlay,
} from '../../../scenario/faults/tool-faults.js';
import type { SiteKind } from '../../../trace/trace.js';
import { wait } from '../clock/clock.js';
import { contextFor, type Context } from '../context.js';
import type { Stage } from '../stage.js';
import { LazySummary } from '../value-summary.js';
import { OwnTimers } from './own-timers.js';
import { THROWN } from './tool-errors.js';

/** A function or route that loopcheck has wrapped. */
export interface Site {
  readonly name: string;
  readonly kind: SiteKind;
  readonly traits: readonly SiteTrait[];
}

/** How one kind of site shows each thing that a tool can do. */
export interface Medium<Result> {
  /** Runs the real tool, or its stand-in. */
  work(): Result | PromiseLike<Result>;
  hang(): Promise<Result>;
  /** Called as the run begins, so that an error's stack shows the caller. What it returns ends the run. */
  fail(failure: InjectedFailure): (healthy: Result | undefined) => Result | Promise<Result>;
  spoil(result: SpoiltResult, healthy: Result): Result | Promise<Result>;
  /** Plays one of the loop file's own faults. */
  custom?(kind: string): Result;
  /** Ends a wait early. */
  readonly signal?: AbortSignal | null;
}

/** For the probe's experiment on polls: per scenario, what the latest run of each site gave. */
const latestResults = new WeakMap<object, Map<string, unknown>>();

/** One run of a tool. Function, HTTP and MCP tools all play their faults through it. */
export class Attempt {
  /** For the tool's body. */
  readonly context: Context;
  readonly #timers?: OwnTimers;
  #ended = false;

  constructor(
    outer: Context,
    readonly id: number,
    readonly site: Site,
    /** What reports call it. */
    readonly name: string,
    readonly faulted: boolean,
    readonly play: ToolPlay & { readonly delayMs: number },
  ) {
    const { stage } = outer;
    this.#timers = stage.scene.observations && new OwnTimers(outer, id);
    this.context = { stage, inside: id, onTimer: this.#timers?.note };
  }

  get stage(): Stage {
    return this.context.stage;
  }

  /** Turns what the tool gave, if it ran, into what the loop gets. */
  endingFor<Result>(
    ending: Exclude<ToolEnding, { type: 'hang' }>,
    medium: Medium<Result>,
  ): (healthy: Result | undefined) => Result | Promise<Result> {
    switch (ending.type) {
      case 'return':
        return (healthy) => this.#keep(healthy as Result);
      case 'repeat':
        return () => latestResults.get(this.stage.scene)?.get(this.site.name) as Result;
      case 'fail':
        return medium.fail(ending);
      case 'spoil':
        return (healthy) => medium.spoil(ending.result, healthy as Result);
      case 'custom':
        return () => medium.custom?.(ending.kind) as Result;
      case 'throw': {
        const thrown = THROWN[ending.value]();
        return () => {
          throw thrown;
        };
      }
    }
  }

  #keep<Result>(result: Result): Result {
    const { scene } = this.stage;
    if (scene.experiment?.name === 'repeat-results')
      latestResults.set(scene, (latestResults.get(scene) ?? new Map()).set(this.site.name, result));
    return result;
  }

  /** Starts the tool's body, if the fault lets it run. */
  startWork<Result>(medium: Medium<Result>): Result | PromiseLike<Result> | undefined {
    if (!this.play.works) return undefined;
    return this.#timers ? this.#timers.around(() => medium.work()) : medium.work();
  }

  /** Waits for the body, which holds virtual time back while it does real I/O, and then for the run's delay. */
  async finish<Result>(
    working: Result | PromiseLike<Result> | undefined,
    end: (healthy: Result | undefined) => Result | Promise<Result>,
    signal?: AbortSignal | null,
  ): Promise<Result> {
    const { stage, play } = this;
    let healthy: Result | undefined;
    stage.realBodies++;
    try {
      healthy = await working;
    } finally {
      stage.realBodies--;
    }
    if (play.delayMs > 0) {
      stage.virtualWaits++;
      try {
        await wait(play.delayMs, signal);
      } finally {
        stage.virtualWaits--;
      }
    }
    return end(healthy);
  }

  /** Plays the run where the tool is always asynchronous. */
  run<Result>(medium: Medium<Result>): Promise<Result> {
    const { ending } = this.play;
    // Over a connection, a timeout is a reply that does not come.
    if (ending.type === 'hang' || (ending.type === 'fail' && ending.failure === 'timeout')) return medium.hang();
    const end = this.endingFor(ending, medium);
    return this.finish(this.startWork(medium), end, medium.signal);
  }

  end(ending: 'returned' | 'failed', value: unknown, synchronous?: boolean): void {
    if (this.faulted && ending === 'failed') (this.stage.injected ??= new Map()).set(value, this.id);
    if (this.#ended) return;
    this.#ended = true;
    this.#timers?.end();
    this.stage.tell({ type: 'tool-end', id: this.id, ending, value: new LazySummary(value), synchronous });
  }
}

function plainJson(value: unknown): string {
  try {
    return JSON.stringify(value) ?? 'undefined';
  } catch {
    return '…';
  }
}

const isInstance = (value: unknown): boolean =>
  isObject(value) && ![Object.prototype, null].includes(Object.getPrototypeOf(value));

/** Each argument as JSON. After the first, an instance of a class is a signal or a context, and not the model's. */
export function argTexts(args: readonly unknown[]): string[] {
  return args.map((value, index) => (index > 0 && (value === undefined || isInstance(value)) ? '' : plainJson(value)));
}

function keyWithin(value: unknown, matches: (name: string) => boolean, depth = 0): unknown {
  if (!isObject(value) || depth > 3) return undefined;
  for (const [name, inner] of value instanceof Headers ? value : Object.entries(value)) {
    const key = matches(name) ? inner : keyWithin(inner, matches, depth + 1);
    if (key) return key;
  }
  return undefined;
}

function reportIdempotencyKey({ stage, id, site, name: tool }: Attempt, args: readonly unknown[]): void {
  const { loop, simulator } = stage.scene;
  const name = [site.name, tool].find((candidate) => simulator.contract.effects.includes(candidate));
  if (name === undefined) return;
  const rule = entry(objectOf(loop.effects), name);
  const matches = (field: string): boolean =>
    typeof rule === 'string' ? field.toLowerCase() === rule.toLowerCase() : /idempoten/i.test(field);
  const key = typeof rule === 'function' ? rule(...args) : args.map((value) => keyWithin(value, matches)).find(Boolean);
  if (key) stage.tell({ type: 'idempotency-key', id, key: plainJson(key) });
}

export interface Entering {
  readonly site: Site;
  readonly args: readonly unknown[];
  readonly texts: readonly string[];
  readonly batch?: boolean;
}

/** What entering a site is: a tool's run, or a way to one. `tool` is the name whose stand-in applies. */
export interface Entered {
  readonly context: Context;
  readonly tool?: string;
  readonly attempt?: Attempt;
}

/** Asks the simulator what happens here. Undefined where the caller must never be answered. */
export function enterSite(caller: Context, { site, args, texts, batch }: Entering): Entered | undefined {
  const outer = contextFor(caller, () => texts.join());
  const { stage, inside, onTimer } = outer;
  const id = stage.nextId();
  const entered = { type: 'site', id, inside, site: site.name, siteKind: site.kind, args: texts, batch } as const;
  const directive = stage.tell({ type: 'site', entered, traits: site.traits });
  if (directive.do === 'never-answer') return undefined;
  if (directive.do === 'pass') return { context: { stage, inside: id, onTimer }, tool: directive.tool };
  const attempt = new Attempt(outer, id, site, directive.name, directive.faulted, directive.play);
  // Only a run that hangs or throws can be part of a signature, and an error that a function throws has its own stack.
  const { type } = attempt.play.ending;
  stage.locate(
    id,
    type === 'fail'
      ? site.traits.includes('http') || site.traits.includes('mcp')
      : type !== 'return' && type !== 'spoil',
  );
  if (stage.scene.loop.effects) reportIdempotencyKey(attempt, args);
  return { context: attempt.context, tool: directive.tool, attempt };
}

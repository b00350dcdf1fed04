import { types } from 'node:util';
import { entry, isObject } from '../../../json.js';
import { RESULT_SIZES, type InjectedFailure, type SpoiltResult } from '../../../scenario/faults/tool-faults.js';
import { filler } from '../../../scenario/filler.js';
import type { SiteKind } from '../../../trace/trace.js';
import { currentContext, runIn } from '../context.js';
import { BlockedError } from '../guard/rules.js';
import { never, type AnyFunction } from '../real.js';
import type { Scene } from '../stage.js';
import { argTexts, enterSite, type Attempt, type Medium } from './attempt.js';
import { toolError } from './tool-errors.js';

export interface FunctionSite {
  readonly name: string;
  readonly kind: SiteKind;
  /** It returns the provider's own parts, as Gemini's `callTool` does. */
  readonly returnsParts?: boolean;
  /** The name that its declaration gives the tool. */
  readonly alias?: string;
}

const BYTES_PER_ROW = 40;
const MAX_EMPTIED_DEPTH = 3;

const isThenable = (value: unknown): value is PromiseLike<unknown> =>
  typeof (value as PromiseLike<unknown> | undefined)?.then === 'function';

/** An object keeps its fields, each of them empty. */
function emptyLike(value: unknown, depth = 0): unknown {
  if (Array.isArray(value)) return [];
  if (!isObject(value)) return { string: '', number: 0, boolean: false }[typeof value as 'string'] ?? value;
  const isPlain = Object.getPrototypeOf(value) === Object.prototype && depth < MAX_EMPTIED_DEPTH;
  return isPlain
    ? Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, emptyLike(inner, depth + 1)]))
    : value;
}

/** One call of a wrapped function. */
class FunctionMedium implements Medium<unknown> {
  constructor(
    private readonly attempt: Attempt,
    readonly work: () => unknown,
    private readonly args: unknown[],
  ) {}

  hang(): Promise<unknown> {
    return never();
  }

  fail({ failure, retryAfterMs }: InjectedFailure): () => unknown {
    const { attempt } = this;
    const error = toolError(failure, retryAfterMs);
    attempt.stage.scene.origins.set(attempt.id, error);
    return () => {
      const shaped =
        attempt.stage.scene.loop.toolFailure?.({ kind: failure, tool: attempt.name, retryAfterMs, error }) ?? error;
      if (shaped instanceof Error) throw shaped;
      attempt.end('failed', shaped);
      return shaped;
    };
  }

  /** Keeps the healthy value's shape where it can, so that only the named fault is new. */
  spoil(result: SpoiltResult, healthy: unknown): unknown {
    if (result === 'undefined' || result === 'null') return result === 'null' ? null : undefined;
    if (result === 'empty') return emptyLike(healthy);
    const bytes = RESULT_SIZES[result];
    if (bytes) {
      if (Array.isArray(healthy))
        return Array.from(
          { length: bytes / BYTES_PER_ROW },
          (_, index) => healthy[index % healthy.length] ?? 'one more row',
        );
      return isObject(healthy) ? { ...healthy, details: filler(bytes) } : `${String(healthy)} ${filler(bytes)}`;
    }
    const inner = Array.isArray(healthy) ? healthy[0] : healthy;
    const row: Record<string, unknown> = isObject(inner) ? { ...inner } : { value: inner };
    if (result === 'cycle') row.parent = row;
    else row.rowId = 9_007_199_254_740_993n;
    return Array.isArray(healthy) ? [row, ...healthy.slice(1)] : row;
  }

  custom(kind: string): unknown {
    return entry(this.attempt.stage.scene.loop.faults, kind)?.(...this.args);
  }
}

/** A function that gives a plain value goes on doing so, with a fault or without. */
function play(attempt: Attempt, medium: FunctionMedium, isKnownSynchronous: boolean): unknown {
  const { ending, works } = attempt.play;
  if (ending.type === 'hang') return medium.hang();
  const end = attempt.endingFor(ending, medium);
  const succeed = (value: unknown, synchronous?: boolean): unknown => {
    attempt.end('returned', value, synchronous);
    return value;
  };
  const fail = (error: unknown): never => {
    attempt.end('failed', error);
    throw error;
  };
  try {
    const working = attempt.startWork(medium);
    if (works ? !isThenable(working) : isKnownSynchronous) return succeed(end(working), true);
    return attempt.finish(working, end).then(succeed, fail);
  } catch (error) {
    return fail(error);
  }
}

/** The stand-in for this run, by the function's name, a tool name that it is handed, or the model's call. */
function standInFor(
  { loop }: Scene,
  site: FunctionSite,
  args: unknown[],
  tool: string | undefined,
): { value: unknown } | undefined {
  const table = loop.standIn;
  if (!table) return undefined;
  const dispatched = typeof args[0] === 'string' && site.kind === 'reached' ? args[0] : undefined;
  const name = [site.name, site.alias, dispatched, tool].find(
    (candidate) => candidate !== undefined && Object.hasOwn(table, candidate),
  );
  return name === undefined ? undefined : { value: table[name] };
}

/** Whether the real function returns a promise; undefined where it did not get far enough to show. */
function returnsPromise(callReal: () => unknown): boolean | undefined {
  try {
    const result = callReal();
    if (isThenable(result)) result.then(undefined, () => {});
    return isThenable(result);
  } catch (error) {
    return error instanceof BlockedError ? false : undefined;
  }
}

function invoke(site: FunctionSite, original: AnyFunction, self: unknown, args: unknown[]): unknown {
  const outer = currentContext();
  if (!outer) return never();
  const { scene } = outer.stage;
  const { name, kind } = site;
  const traits = [
    ...(site.returnsParts ? ['returns-parts' as const] : []),
    ...(scene.loop.toolFailure ? ['own-failures' as const] : []),
  ];
  // A framework passes its whole state after the model's arguments.
  const texts = argTexts(kind === 'found' ? args.slice(0, typeof args[0] === 'object' ? 1 : 2) : args);
  const batch = Array.isArray(args[0]) && args[0].length > 1 && args[0].every(isObject);
  const entered = enterSite(outer, { site: { name, kind, traits }, args, texts, batch });
  if (!entered) return never();
  const { synchronousSites = [], promiseSites = [] } = scene.simulator.contract.profile ?? {};
  const isAsync = types.isAsyncFunction(original) && !types.isGeneratorFunction(original);
  const isKnownSynchronous = !isAsync && synchronousSites.includes(name);
  const standIn = standInFor(scene, site, args, entered.tool);
  const body = (): unknown => {
    if (!standIn) return original.apply(self, args);
    if (!isAsync && !types.isAsyncFunction(standIn.value)) {
      const isTried = scene.experiment?.name === 'real-bodies';
      scene.observations?.standIns.push({
        site: name,
        returnsPromise: isTried ? returnsPromise(() => original.apply(self, args)) : undefined,
      });
    }
    const value = (): unknown =>
      typeof standIn.value === 'function' ? standIn.value(...args) : structuredClone(standIn.value);
    const isPromised = isAsync || promiseSites.includes(name) || (kind === 'found' && !isKnownSynchronous);
    return isPromised ? Promise.resolve().then(value) : value();
  };
  const work = (): unknown => runIn(entered.context, body);
  return entered.attempt
    ? play(entered.attempt, new FunctionMedium(entered.attempt, work, args), isKnownSynchronous)
    : work();
}

/** The same function, with its runs recorded and the scenario's faults laid over them. */
export function wrapFunction<F extends AnyFunction>(original: F, site: FunctionSite): F {
  return new Proxy(original, { apply: (target, self, args) => invoke(site, target, self, args) });
}

import { types } from 'node:util';
import { isObject } from '../../../json.js';
import type { Fault } from '../../../scenario/scenario.js';
import type { Site } from '../../../trace/call-labels.js';
import { nameOf } from '../../../trace/queries.js';
import { beginAttempt, describeArgs, filler, type Attempt } from './attempt.js';
import { contexts, currentContext, enclosingCall, liveStage } from '../context.js';
import { entry } from '../loop.js';
import { never, type AnyFunction } from '../real.js';
import { failureOf, NON_ERRORS, toolError } from './tool-errors.js';

export interface FunctionSite extends Site {
  /** It returns the provider's own parts, as Gemini's `callTool` does, so its result is not ours to spoil. */
  readonly framed?: boolean;
  /** The name that its declaration gives the tool. */
  readonly alias?: string;
}

const RESULT_FAULTS = new Set(['tool.no-result', 'tool.unserialisable', 'tool.huge']);

const isThenable = (value: unknown): value is PromiseLike<unknown> =>
  typeof (value as PromiseLike<unknown> | undefined)?.then === 'function';

/** Keeps the healthy value's shape where it can, so that only the named fault is new. */
function spoilResult({ kind, variant = 0 }: Fault, healthy: unknown): unknown {
  if (kind === 'tool.no-result') return variant % 2 ? null : undefined;
  if (kind === 'tool.huge') {
    if (Array.isArray(healthy))
      return Array.from({ length: 5000 }, (_, index) => healthy[index % healthy.length] ?? 'one more row');
    return isObject(healthy) ? { ...healthy, details: filler() } : `${String(healthy)} ${filler()}`;
  }
  if (kind !== 'tool.unserialisable') return healthy;
  const inner = Array.isArray(healthy) ? healthy[0] : healthy;
  const row: Record<string, unknown> = isObject(inner) ? { ...inner } : { value: inner };
  if (variant % 2) row.parent = row;
  else row.rowId = 9_007_199_254_740_993n;
  return Array.isArray(healthy) ? [row, ...healthy.slice(1)] : row;
}

/** How the run ends, given what its body returned. Prepared at the call, so that an error's stack shows the caller. */
function prepareEnding(attempt: Attempt, args: unknown[]): (healthy: unknown) => unknown {
  const { stage, run } = attempt;
  const { fault } = run;
  if (!fault) return (healthy) => healthy;
  const custom = entry(stage.loop.faults, fault.kind);
  if (custom) return () => custom(...args);
  if (fault.kind === 'tool.non-error') {
    return () => {
      throw NON_ERRORS[(fault.variant ?? 0) % NON_ERRORS.length];
    };
  }
  const kind = failureOf(fault);
  if (!kind) return (healthy) => spoilResult(fault, healthy);
  const error = toolError(kind, fault.retryAfterMs);
  return () => {
    const shaped =
      stage.loop.toolFailure?.({ kind, tool: nameOf(run), retryAfterMs: fault.retryAfterMs, error }) ?? error;
    if (shaped instanceof Error) throw shaped;
    attempt.end('failed', shaped);
    return shaped;
  };
}

function runsBody(fault: Fault | undefined): boolean {
  if (!fault || fault.kind === 'tool.result-lost' || RESULT_FAULTS.has(fault.kind)) return true;
  return fault.kind === 'tool.slow' && !failureOf(fault);
}

function play(attempt: Attempt, body: () => unknown, args: unknown[], synchronous: boolean): unknown {
  const { run } = attempt;
  if (run.fault?.kind === 'tool.hang') return never();
  const ending = prepareEnding(attempt, args);
  const succeed = (value: unknown): unknown => {
    attempt.end('returned', value);
    return value;
  };
  const fail = (error: unknown): never => {
    attempt.end('failed', error);
    throw error;
  };
  try {
    run.worked = runsBody(run.fault);
    const result = run.worked ? body() : undefined;
    if (synchronous ? !isThenable(result) : run.worked && !isThenable(result)) {
      run.synchronous = true;
      return succeed(ending(result));
    }
    const worked = run.worked ? attempt.work(result) : Promise.resolve();
    const paused = attempt.delayed ? worked.then((healthy) => attempt.pause().then(() => healthy)) : worked;
    return (run.fault ? paused.then(ending) : paused).then(succeed, fail);
  } catch (error) {
    return fail(error);
  }
}

/** The stand-in for this run, by the function's name, a tool name that it is handed, or the model's call. */
function standInFor(
  site: FunctionSite,
  args: unknown[],
  calledTool: string | undefined,
): { value: unknown } | undefined {
  const table = liveStage()?.loop.standIn;
  if (!table) return undefined;
  const dispatched = typeof args[0] === 'string' && site.kind === 'reached' ? args[0] : undefined;
  const name = [site.name, site.alias, dispatched, calledTool].find(
    (candidate) => candidate !== undefined && Object.hasOwn(table, candidate),
  );
  return name === undefined ? undefined : { value: table[name] };
}

function invoke(site: FunctionSite, original: AnyFunction, self: unknown, args: unknown[]): unknown {
  const context = currentContext();
  if (!context) return never();
  const { stage } = context;
  // A framework passes the model's arguments first, and its whole state after them.
  const argsText = describeArgs(site.kind === 'found' ? args.slice(0, 1) : args, stage);
  const call = stage.loading ? undefined : stage.tools.attribute(site, argsText, enclosingCall(context));
  const isAsync = types.isAsyncFunction(original) && !types.isGeneratorFunction(original);
  const standIn = standInFor(
    site,
    args,
    call && (site.kind === 'found' || stage.tools.serves(site, call)) ? call.tool : undefined,
  );
  const body = (): unknown => {
    if (!standIn) return original.apply(self, args);
    const value = (): unknown =>
      typeof standIn.value === 'function' ? standIn.value(...args) : structuredClone(standIn.value);
    return isAsync || site.kind === 'found' ? Promise.resolve().then(value) : value();
  };
  if (!call) return body();
  const batch = Array.isArray(args[0]) && args[0].length > 1 && args[0].every(isObject);
  // Something inside it takes the faults, so its own timeouts and retries are tested too.
  if (site.kind === 'found' && !stage.tools.serves(site, call)) return contexts.run({ ...context, call, batch }, body);
  if (batch) stage.tools.noteBatch();

  const synchronous = !isAsync && stage.contract.profile?.synchronousSites.includes(site.name) === true;
  const plays = ({ kind }: Fault): boolean => {
    if (kind === 'tool.slow' || kind === 'tool.hang')
      return !synchronous && !stage.contract.profile?.selfTimedSites.includes(site.name);
    return kind === 'tool.non-error' ? !stage.loop.toolFailure : !(site.framed && RESULT_FAULTS.has(kind));
  };
  const attempt = beginAttempt(context, { site, call, args, argsText, plays });
  return attempt
    ? play(
        attempt,
        () => contexts.run(batch ? { ...attempt.context, batch } : attempt.context, body),
        args,
        synchronous,
      )
    : never();
}

/** The same function, with its runs recorded and the scenario's faults laid over them. */
export function wrapFunction<F extends AnyFunction>(original: F, site: FunctionSite): F {
  return new Proxy(original, { apply: (target, self, args) => invoke(site, target, self, args) });
}

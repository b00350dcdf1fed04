import { isObject, objectOf, parseJson } from '../../../json.js';
import type { Fault } from '../../../scenario/scenario.js';
import { fitsSchema } from '../../../scenario/schema.js';
import type { Site } from '../../../trace/call-labels.js';
import type { CallRecord, ToolRun } from '../../../trace/trace.js';
import { LazySummary, leavesOf } from '../value-summary.js';
import { clock, wait } from '../clock/clock.js';
import type { Context } from '../context.js';
import { entry } from '../loop.js';
import type { Stage } from '../stage.js';

const FAULT_MS = 50;
const SLOW_MS = 45_000;
const HUGE_BYTES = 200_000;
/** Each one stays in the history, so more would only slow the search. */
const MAX_HUGE_RESULTS = 2;

/** The run that each injected error was thrown for. */
export const injectedErrors = new WeakMap<object, ToolRun>();

/** One run of a tool, from the ledger's point of view. Each kind of site plays its fault in its own way. */
export class Attempt {
  readonly context: Context;
  readonly #delayMs: number;

  constructor(
    readonly stage: Stage,
    readonly run: ToolRun,
    harmlessDelayMs: number,
  ) {
    this.context = { stage, call: run.call, run };
    const { fault } = run;
    const aborting = stage.abortsDuring('tool', FAULT_MS / 2);
    this.#delayMs =
      fault?.kind === 'tool.slow' ? (fault.delayMs ?? SLOW_MS) : harmlessDelayMs + (fault || aborting ? FAULT_MS : 0);
  }

  get delayed(): boolean {
    return this.#delayMs > 0;
  }

  async pause(signal?: AbortSignal | null): Promise<void> {
    this.stage.virtualWaits++;
    try {
      if (this.delayed) await wait(this.#delayMs, signal);
    } finally {
      this.stage.virtualWaits--;
    }
  }

  /** Holds virtual time back while the tool's real body waits for real I/O. */
  async work<T>(body: PromiseLike<T> | T): Promise<T> {
    this.run.worked = true;
    this.stage.realBodies++;
    try {
      return await body;
    } finally {
      this.stage.realBodies--;
    }
  }

  end(ending: 'returned' | 'failed', value: unknown): void {
    const { stage, run } = this;
    if (run.fault && ending === 'failed' && typeof value === 'object' && value !== null) injectedErrors.set(value, run);
    if (run.end) return;
    run.ending = ending;
    if ((stage.timersDueAtMs.get(run) ?? 0) > clock.nowMs) stage.selfTimed.add(run);
    run.value = new LazySummary(value);
    stage.outlast('toolRuns', run.call.runs.length);
    run.end = stage.moment();
    if (ending === 'failed') stage.abortsDuring('back-off', 1);
  }
}

export function filler(): string {
  return 'All work and no play. '.repeat(HUGE_BYTES / 22);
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

/**
 * The arguments that came from the model. Others are context, options or a framework's whole state: they
 * change between attempts, and may quote earlier calls.
 */
export function describeArgs(args: readonly unknown[], { tools }: Stage): string {
  if (args.length === 1) return plainJson(args[0]);
  const texts = args.map((value, index) =>
    index > 0 && (value === undefined || isInstance(value)) ? '' : plainJson(value),
  );
  const byToken = texts.findIndex((text) => tools.namesOneOpenCall(text));
  const firstObject = args.findIndex((value, index) => isObject(value) && texts[index] !== '');
  const last = byToken >= 0 ? byToken : firstObject >= 0 ? firstObject : args.length - 1;
  return texts
    .filter((text, index) => text !== '' && (index === last || (index < last && !isObject(args[index]))))
    .join(', ');
}

function keyWithin(value: unknown, matches: (name: string) => boolean, depth = 0): unknown {
  if (!isObject(value) || depth > 3) return undefined;
  for (const [name, inner] of value instanceof Headers ? value : Object.entries(value)) {
    const key = matches(name) ? inner : keyWithin(inner, matches, depth + 1);
    if (key) return key;
  }
  return undefined;
}

function idempotencyKey(
  { loop, contract }: Stage,
  site: Site,
  call: CallRecord,
  args: readonly unknown[],
): string | undefined {
  const name = [site.name, call.tool].find((candidate) => contract.effects.includes(candidate));
  if (name === undefined) return undefined;
  const rule = entry(objectOf(loop.effects), name);
  const matches = (field: string): boolean =>
    typeof rule === 'string' ? field.toLowerCase() === rule.toLowerCase() : /idempoten/i.test(field);
  const key = typeof rule === 'function' ? rule(...args) : args.map((value) => keyWithin(value, matches)).find(Boolean);
  return key ? plainJson(key) : undefined;
}

/** Whether what the model got wrong reached the tool as it was. A loop that repairs it passes something else. */
function carriesInvalidArgs(stage: Stage, site: Site, call: CallRecord, args: readonly unknown[]): boolean {
  const { schema } = stage.tools.planOf(call);
  if (
    !schema ||
    !stage.contract.strict ||
    site.kind === 'http' ||
    site.kind === 'mcp' ||
    call.fault?.kind === 'args.unknown-tool'
  )
    return false;
  const sent = parseJson(call.argsText);
  if (fitsSchema(schema, sent ?? {}) !== false) return false;
  if (args.some((value) => plainJson(value) === plainJson(sent ?? {}))) return true;
  if (!isObject(sent) || args.some(isObject)) return false;
  // The fields were passed one by one.
  const isAtFault = ([name, value]: [string, unknown]): boolean =>
    fitsSchema({ ...schema, required: [] }, { [name]: value }) === false;
  const offending = leavesOf(
    Object.entries(sent)
      .filter(isAtFault)
      .map(([, value]) => value),
  );
  return (
    args.some((value) => offending.includes(value as string)) ||
    (call.fault?.kind === 'args.missing' && args[0] === undefined)
  );
}

function attemptNumber(call: CallRecord, site: Site, args: string, inside: ToolRun | undefined): number {
  const previous = call.runs.findLast((run) => run.site === site.name && run.args === args);
  // A tool may well ask one route the same thing twice; only asking again after a fault is a retry.
  if (site.kind === 'http' && (!previous?.fault || previous.inside !== inside)) return 1;
  return (previous?.attempt ?? 0) + 1;
}

export interface Entry {
  readonly site: Site;
  readonly call: CallRecord;
  readonly args: readonly unknown[];
  readonly argsText: string;
  /** Whether this kind of site can play the fault. */
  readonly plays: (fault: Fault) => boolean;
}

/** Records the start of a tool run. Undefined once the fuse has blown: the caller must never answer. */
export function beginAttempt(
  { stage, run: inside }: Context,
  { site, call, args, argsText, plays }: Entry,
): Attempt | undefined {
  const { tools } = stage;
  const unasked = call.request
    ? 0
    : tools.runs.filter(
        (run) => !run.call.request && run.start.order > (stage.requests.requests.at(-1)?.start.order ?? -1),
      ).length;
  if (!stage.permits('toolRuns', Math.max(call.runs.length, unasked))) return undefined;
  let fault = tools.nextFault(site, call);
  if (fault && (!plays(fault) || (fault.kind === 'tool.huge' && stage.hugeResults++ >= MAX_HUGE_RESULTS)))
    fault = undefined;
  const standsBy = !tools.serves(site, call);
  const run: ToolRun = {
    start: stage.moment(),
    site: site.name,
    siteKind: site.kind,
    call,
    standsBy,
    inside,
    args: argsText,
    attempt: attemptNumber(call, site, argsText, inside),
    idempotencyKey: idempotencyKey(stage, site, call, args),
    invalidArgs: !standsBy && carriesInvalidArgs(stage, site, call, args),
    fault,
    worked: false,
    ending: 'pending',
  };
  call.runs.push(run);
  tools.runs.push(run);
  stage.locate(run, fault !== undefined);
  return new Attempt(stage, run, standsBy ? 0 : (tools.planOf(call).script.delayMs ?? 0));
}

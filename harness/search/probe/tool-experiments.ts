import type { ToolFault } from '../../scenario/faults/tool-faults.js';
import { replaceTokens } from '../../scenario/token.js';
import { fieldsOfArgs } from '../../trace/attempts.js';
import type { Repeat } from '../../trace/contract.js';
import { runsIn, type Look, type Prober, type Target } from './prober.js';
import type { RunSketch, Sketch } from './sketch.js';

/** A target, with what its healthy scenario did. */
export interface SeenTarget extends Target {
  readonly runs: readonly RunSketch[];
}

/** A loop that retries at all retries one of these. */
const LIKELY_RETRIED: readonly ToolFault['kind'][] = [
  'tool.network',
  'tool.unavailable',
  'tool.rate-limit',
  'tool.error',
];
const OTHER_SEED = 2;

const pairsOf = (runs: readonly RunSketch[]): [previous: RunSketch, next: RunSketch][] =>
  runs.slice(1).map((next, index) => [runs[index] as RunSketch, next]);

/** Is that timer the tool's own timeout? Fire it, and see whether it ends the tool's work. */
export async function hasOwnTimeout(prober: Prober, { site, healthy, runs }: SeenTarget): Promise<boolean> {
  const run = runs.find(({ kind, timers }) => timers?.outlastsRun && (kind === 'found' || kind === 'reached'));
  if (!run) return false;
  const toolTakesMs = (run.endMs ?? run.startMs) - run.startMs;
  return runsIn(await prober.sketch(healthy, { name: 'fire-timers', toolTakesMs }), site).some(
    // A body that is done at once wins its race even so.
    ({ timers, ending, state }) =>
      timers?.aborts || (timers?.settles && (timers.raced || ending !== run.ending || state !== run.state)),
  );
}

/** Is this repeat a poll? It is if it comes with no fault, after a wait, and other results change how often it comes. */
export async function repeatOf(
  prober: Prober,
  { site, healthy, meeting, runs }: SeenTarget,
): Promise<Repeat | undefined> {
  const waits = pairsOf(runs).some(
    ([previous, next]) =>
      previous.ending === 'returned' && previous.args === next.args && next.startMs > (previous.endMs ?? Infinity),
  );
  if (!waits) return undefined;
  // Asking a route twice is never taken for a retry, so there is nothing to find out.
  if (runs[0]?.kind === 'http') return { site, isPoll: true, finalStates: [] };
  const differs = (sketch: Sketch | undefined): boolean =>
    sketch !== undefined && runsIn(sketch, site).length !== runs.length;
  const isPoll =
    differs(await prober.sketch(healthy, { name: 'repeat-results' })) ||
    // A job that never ends shows in no other way. Running twice is no such job.
    (runs.length > 2 &&
      !prober.skips('tool.no-result') &&
      differs(await prober.sketch(meeting([{ kind: 'tool.no-result' }]))));
  const states = runs.map(({ state }) => state);
  const final = states.pop() as string;
  return { site, isPoll, finalStates: states.includes(final) ? [] : [final] };
}

/** The arguments of a failed run and of the one after it, each by its key. */
function retryIn(sketch: Sketch | undefined, site: string): Map<string, string>[] | undefined {
  return pairsOf(runsIn(sketch, site))
    .find(([previous]) => previous.faulted)
    ?.map(({ args }) => new Map(fieldsOfArgs(replaceTokens(args, ''))));
}

/**
 * Is this run with other arguments a retry? It is if what changed is a counter or a flag, or also changes with the seed and the
 * clock, as a request id does. A reworded query, or the next page, is new work.
 */
export async function changingArgsOf(prober: Prober, { site, meeting, runs }: SeenTarget): Promise<string[]> {
  for (const kind of LIKELY_RETRIED.filter((candidate) => !prober.skips(candidate))) {
    const scenario = meeting([{ kind }]);
    const [failed, retry] = retryIn(await prober.sketch(scenario), site) ?? [];
    if (!failed || !retry) continue;
    const changed = [...new Set([...failed.keys(), ...retry.keys()])].filter(
      (key) => failed.get(key) !== retry.get(key),
    );
    if (changed.length === 0) return [];
    const [, otherRetry] = retryIn(await prober.sketch({ ...scenario, seed: OTHER_SEED }), site) ?? [];
    const withoutCount = (value = ''): string => value.replace(/\d+|^(?:true|false)$/g, '');
    return changed.filter(
      (key) =>
        (otherRetry && otherRetry.get(key) !== retry.get(key)) ||
        (runs.length === 1 && (!failed.has(key) || withoutCount(failed.get(key)) === withoutCount(retry.get(key)))),
    );
  }
  return [];
}

/** Could the function behind this stand-in hang? Call it where it can do no harm, and see whether it gives a promise. */
export async function promisesBehindStandIns(prober: Prober, looks: readonly Look[]): Promise<Map<string, boolean>> {
  const scenarios = new Map(
    looks.flatMap(({ scenario, sketch }) => (sketch?.standIns ?? []).map(({ site }) => [site, scenario] as const)),
  );
  if (scenarios.size === 0) return new Map();
  const results = await prober.executor.runSealed(
    [...new Set(scenarios.values())],
    prober.modeFor({ name: 'real-bodies' }),
  );
  return new Map(
    results
      .flatMap(({ detail }) => detail?.sketch.standIns ?? [])
      .flatMap(({ site, returnsPromise }) => (returnsPromise === undefined ? [] : [[site, returnsPromise] as const])),
  );
}

import { replaceTokens } from '../scenario/token.js';
import type { Profile } from './contract.js';
import type { CallRecord, ToolRun } from './trace.js';

/** A value in JSON or a query, with its key where it has one. */
const FIELD = /(?:"([^"]+)":|([\w-]+)=)?("(?:[^"\\]|\\.)*"(?!:)|[\w.+%-]+(?![\w.+%-]*["=]))/g;

/** The values in a run's arguments, each under its key or else its position. */
export function fieldsOfArgs(args: string): [key: string, value: string][] {
  let position = 0;
  return [...args.matchAll(FIELD)].map(([, inJson, inQuery, value = '']) => [
    inJson ?? inQuery ?? `#${position++}`,
    value,
  ]);
}

/** The arguments without what the probe saw change from one attempt to the next, such as a request id. */
export function lastingArgs(site: string, args: string, profile: Profile | undefined): string {
  const changing = profile?.changingArgs.find((entry) => entry.site === site)?.keys;
  return changing ? JSON.stringify(fieldsOfArgs(args).filter(([key]) => !changing.includes(key))) : args;
}

/** A result without its ids and numbers: what a job's state is told by. */
export function stateOf({ value }: Pick<ToolRun, 'value'>): string {
  return replaceTokens(value?.content.slice(0, 500) ?? '', '').replace(/[\w-]*\d[\w.-]*/g, '#');
}

const isSameWork = (a: ToolRun, b: ToolRun): boolean => a.site === b.site && a.lastingArgs === b.lastingArgs;

/** Whether `run` asks after work that `previous` said was unfinished. `later` are the runs from it on. */
function isPoll(previous: ToolRun, run: ToolRun, later: readonly ToolRun[], profile: Profile | undefined): boolean {
  if (previous.ending !== 'returned' || !previous.end || previous.end.order > run.start.order) return false;
  const shown = profile?.polls.find(({ site }) => site === run.site);
  // A spoilt result does not say that the job is done.
  if (shown && (previous.fault || !shown.finalStates.includes(stateOf(previous)))) return true;
  // Where the probe met no unfinished job, a wait and then another result leave it in doubt.
  const changes = (next: ToolRun): boolean =>
    isSameWork(next, run) && next.ending === 'returned' && !next.fault && stateOf(next) !== stateOf(previous);
  return profile !== undefined && !previous.fault && run.start.atMs > previous.end.atMs && later.some(changes);
}

/** Numbers a call's runs as attempts. A poll is no attempt at the same thing, so it starts the count anew. */
export function numberAttempts({ runs }: CallRecord, profile: Profile | undefined): void {
  for (let index = 1; index < runs.length; index++) {
    const run = runs[index] as ToolRun;
    const previous = runs.findLast((earlier, at) => at < index && isSameWork(earlier, run));
    // A tool may well ask one route the same thing twice; only asking again after a fault is a retry.
    if (!previous || (run.siteKind === 'http' && (!previous.fault || previous.inside !== run.inside))) continue;
    previous.polled = isPoll(previous, run, runs.slice(index), profile);
    run.attempt = previous.polled ? 1 : previous.attempt + 1;
  }
}

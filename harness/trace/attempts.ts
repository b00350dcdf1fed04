import { toolFaultSpec } from '../scenario/faults/tool-faults.js';
import { replaceTokens } from '../scenario/token.js';
import type { Profile } from './contract.js';
import type { CallRecord, ToolRun } from './trace.js';

/** A string or a bare word, in JSON or a query, with the sign that makes it a key. */
const PIECE = /("(?:[^"\\]|\\.)*"|[\w.+%-]+)([:=]?)/g;

/** The values in a run's arguments, each under its nearest key or else its position. */
export function fieldsOfArgs(args: string): [key: string, value: string][] {
  const fields: [string, string][] = [];
  let key: string | undefined;
  for (const [, text = '', sign] of args.matchAll(PIECE)) {
    const isKey = sign === '=' || (sign === ':' && text.startsWith('"'));
    if (!isKey) fields.push([key ?? `#${fields.length}`, text]);
    key = isKey ? text.replaceAll('"', '') : undefined;
  }
  return fields;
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

/** A result that came late is still the tool's own. */
function isSpoilt({ fault }: ToolRun): boolean {
  return fault !== undefined && toolFaultSpec(fault.kind).play(fault).ending.type !== 'return';
}

/** Whether the run said that its work was unfinished. `later` are the call's runs after it. */
function isPoll(run: ToolRun, later: readonly ToolRun[], profile: Profile | undefined): boolean {
  const { end, ending, site } = run;
  if (ending !== 'returned' || !end || !profile) return false;
  const shown = profile.repeats.find((entry) => entry.site === site);
  // A spoilt result does not say that the job is done.
  if (shown) return shown.isPoll && (isSpoilt(run) || !shown.finalStates.includes(stateOf(run)));
  // Where the probe met no repeat, a wait and then another result leave it in doubt.
  const same = later.filter((next) => isSameWork(next, run));
  const hasChanged = (next: ToolRun): boolean =>
    next.ending === 'returned' && !isSpoilt(next) && stateOf(next) !== stateOf(run);
  return !isSpoilt(run) && (same[0]?.start.atMs ?? 0) > end.atMs && same.some(hasChanged);
}

/** A crash forgets every run before it. What a call ran before its approval only asked for that, or decided to. */
function isForgotten(previous: ToolRun, run: ToolRun): boolean {
  const decidedAt = run.call.decision?.at.order ?? Infinity;
  return previous.afterCrash !== run.afterCrash || (previous.start.order < decidedAt && decidedAt < run.start.order);
}

/** Numbers a call's runs as attempts. A poll is no attempt at the same thing, so it starts the count anew. */
export function numberAttempts({ runs }: CallRecord, profile: Profile | undefined): void {
  if (runs.length < 2 && !profile?.repeats.length) return;
  for (const [index, run] of runs.entries()) {
    run.polled = isPoll(run, runs.slice(index + 1), profile);
    const previous = runs.findLast((earlier, at) => at < index && isSameWork(earlier, run));
    if (!previous || isForgotten(previous, run)) continue;
    const hadAnswered = previous.ending === 'returned' && (previous.end?.order ?? Infinity) < run.start.order;
    // A tool may well ask one route the same thing twice; only asking again after a fault is a retry.
    const isNewRequest = !previous.fault || (hadAnswered && !isSpoilt(previous)) || previous.inside !== run.inside;
    if (run.siteKind === 'http' && isNewRequest) continue;
    run.attempt = previous.polled && hadAnswered ? 1 : previous.attempt + 1;
  }
}

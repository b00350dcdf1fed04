import { DAYS, PROCESS_STARTS_AT } from '../scenario/calendar.js';
import { faultKinds, type EarlierRun, type Run, type Scenario } from '../scenario/scenario.js';
import type { Judged } from './judged.js';
import type { Example } from './tally.js';

// A violation that does not happen again in a fresh worker rests on when it ran, or on what ran before it.

/** How many of the latest earlier runs are tried alone, and how often each is repeated. */
const REPEATED = { runs: 8, times: 64 };
const DAY_MS = 86_400_000;
/** Whole weeks, so that the weekday stays; and enough of them to be past any holiday. */
const LATER_DAYS = 35;

export type Circumstances =
  /** The scenario, with what it needs to break the property in a fresh worker. */
  | { readonly scenario: Scenario }
  /** It is no finding: the loop keeps holidays, or it takes one of the far years that a long search drifts into. */
  | 'calendar'
  | 'unknown';

export interface Trials {
  runFresh(scenario: Scenario): Promise<Judged>;
  isSame(judged: Judged): boolean;
  /** The earlier runs that other violations needed. They often have one cause. */
  readonly knownEarlier: readonly (readonly EarlierRun[])[];
}

/** The same weekday and hour in the first week, and the same date in the first year. */
function nearerTimes(startedAt: string): string[] {
  const [date = '', time] = startedAt.split('T');
  const inFirstYear = PROCESS_STARTS_AT.slice(0, 4) + startedAt.slice(4);
  return [`${DAYS[new Date(date).getUTCDay()]}T${time}`, ...(inFirstYear > PROCESS_STARTS_AT ? [inFirstYear] : [])];
}

function weeksLater(startedAt: string): string {
  return (
    new Date(Date.parse(startedAt.slice(0, 10)) + LATER_DAYS * DAY_MS).toISOString().slice(0, 10) + startedAt.slice(10)
  );
}

async function byTime(
  { scenario, judged }: Example,
  plain: Judged,
  { runFresh, isSame }: Trials,
): Promise<Circumstances> {
  const { startedAt } = judged;
  if (startedAt === undefined) return 'unknown';
  const then = await runFresh({ ...scenario, startsAt: startedAt });
  if (isSame(then)) {
    for (const startsAt of new Set(nearerTimes(startedAt))) {
      if (startsAt === startedAt || isSame(await runFresh({ ...scenario, startsAt })))
        return { scenario: { ...scenario, startsAt } };
    }
    return 'calendar';
  }
  // At a time that the scenario names, a loop may decline to work. Something that has expired stays so; a holiday passes.
  const wentAlike = ({ modelRequests }: Judged): boolean => modelRequests === judged.modelRequests;
  if (wentAlike(plain) || !wentAlike(then)) return 'unknown';
  return wentAlike(await runFresh({ ...scenario, startsAt: weeksLater(startedAt) })) ? 'unknown' : 'calendar';
}

/** The latest distinct runs, those with the fewest faults first and the healthy ones last. */
function suspectsAmong(runs: readonly Run[]): Run[] {
  const latest = [...new Map(runs.toReversed().map((run) => [JSON.stringify(run), run])).values()].slice(
    0,
    REPEATED.runs,
  );
  const rank = (run: Run): number => faultKinds(run).length || Infinity;
  return latest.toSorted((a, b) => rank(a) - rank(b) || 0);
}

async function byEarlierRuns(
  { scenario, judged }: Example,
  { runFresh, isSame, knownEarlier }: Trials,
): Promise<Circumstances> {
  const breaksAfter = async (earlier: readonly EarlierRun[]): Promise<boolean> =>
    isSame(await runFresh({ ...scenario, earlier }));
  for (const earlier of knownEarlier) if (await breaksAfter(earlier)) return { scenario: { ...scenario, earlier } };
  const all = judged.earlier?.runs.slice(0, judged.earlier.count) ?? [];
  if (all.length === 0 || !(await breaksAfter(all))) return 'unknown';
  // One run many times over is far quicker to shrink than a long list, and is how something leaks.
  for (const run of suspectsAmong(all)) {
    const earlier = [{ ...run, times: REPEATED.times }];
    if (await breaksAfter(earlier)) return { scenario: { ...scenario, earlier } };
  }
  return { scenario: { ...scenario, earlier: all } };
}

/** `plain` is what the example's scenario does by itself in a fresh worker. */
export async function circumstancesOf(example: Example, plain: Judged, trials: Trials): Promise<Circumstances> {
  const timed = await byTime(example, plain, trials);
  return timed === 'unknown' ? byEarlierRuns(example, trials) : timed;
}

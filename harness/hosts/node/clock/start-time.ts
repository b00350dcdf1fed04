import { USUAL_HOUR } from '../../../scenario/calendar.js';
import { RealDate } from '../real.js';

const WEEK_MS = 7 * 86_400_000;
const WEEKEND = [0, 6];

/**
 * When a run starts, at the earliest at `earliestMs`. Time never runs backwards in a process, so where `startsAt` has
 * passed, the run starts at the same hour on the same day of a later week.
 */
export function startTimeMs(startsAt: string | undefined, earliestMs: number): number {
  const start = new RealDate(startsAt ?? earliestMs);
  const addDays = (days: number): number => start.setDate(start.getDate() + days);
  if (startsAt === undefined) {
    start.setHours(USUAL_HOUR, 0, 0, 0);
    while (start.getTime() < earliestMs || WEEKEND.includes(start.getDay())) addDays(1);
  } else {
    addDays(7 * Math.max(0, Math.floor((earliestMs - start.getTime()) / WEEK_MS)));
    while (start.getTime() < earliestMs) addDays(7);
  }
  return start.getTime();
}

/** A time as a scenario's `startsAt` has it. */
export function asStartsAt(timeMs: number): string {
  return new RealDate(timeMs - new RealDate(timeMs).getTimezoneOffset() * 60_000)
    .toISOString()
    .slice(0, -':00.000Z'.length);
}

import type { Thrown, Trace } from './trace.js';

export interface Swallowed extends Thrown {
  /** The outcome has its words, so it is the cause for sure. */
  readonly isQuoted: boolean;
}

export const isOfDependency = ({ place }: Thrown): boolean => place?.includes('node_modules') === true;

/** Node's streams throw as they close. Dependencies throw to steer themselves, as when they try to parse a piece of JSON. */
const isRoutine = (error: Thrown): boolean =>
  !error.place ||
  error.text.includes('Invalid state') ||
  (isOfDependency(error) && !/^(?:Type|Reference)Error/.test(error.text));

/** The error that a run most likely gave up on: one that its outcome quotes, or else the last before it ended. */
export function swallowedIn({ thrown, ending, requests, runs }: Trace): Swallowed | undefined {
  if (ending.kind !== 'settled') return undefined;
  const said = `${ending.returned} ${typeof ending.outcome?.text === 'string' ? ending.outcome.text : ''}`;
  const quoted = thrown.findLast(
    ({ text }) => text.includes(': ') && said.includes(text.replace(/^.*?: /, '').slice(0, 60)),
  );
  if (quoted) return { ...quoted, isQuoted: true };
  const lastStart = Math.max(requests.at(-1)?.start.order ?? -1, runs.at(-1)?.start.order ?? -1);
  const last = thrown.findLast((error) => error.at.order > lastStart && !isRoutine(error));
  return last && { ...last, isQuoted: false };
}

export function describeSwallowed(error: Swallowed | undefined): string {
  if (!error) return '';
  const lead = error.isQuoted ? 'It swallowed' : 'The last error that it swallowed was';
  return ` ${lead} ${error.text.replace(/\.$/, '')}${error.place ? `, thrown at ${error.place}` : ''}.`;
}

import type { Thrown, Trace } from './trace.js';

export interface Swallowed extends Thrown {
  /** The outcome has its words, so it is the cause for sure. */
  readonly isQuoted: boolean;
}

/** The error that a run most likely gave up on: one that its outcome quotes, or else the last before it ended. */
export function swallowedIn({ thrown, ending, requests, runs }: Trace): Swallowed | undefined {
  if (ending.kind !== 'settled') return undefined;
  const said = `${ending.returned} ${typeof ending.outcome?.text === 'string' ? ending.outcome.text : ''}`;
  const quoted = thrown.findLast(
    ({ text }) => text.includes(': ') && said.includes(text.replace(/^.*?: /, '').slice(0, 60)),
  );
  if (quoted) return { ...quoted, isQuoted: true };
  const lastStart = Math.max(requests.at(-1)?.start.order ?? -1, runs.at(-1)?.start.order ?? -1);
  // Node's streams throw as they close, and a dependency tries to parse each piece of JSON that it reads.
  const isRoutine = ({ text, place }: Thrown): boolean =>
    !place || text.includes('Invalid state') || (text.startsWith('SyntaxError') && place.includes('node_modules'));
  const last = thrown.findLast((error) => error.at.order > lastStart && !isRoutine(error));
  return last && { ...last, isQuoted: false };
}

export function describeSwallowed(error: Swallowed | undefined): string {
  if (!error) return '';
  const lead = error.isQuoted ? 'It swallowed' : 'The last error that it swallowed was';
  return ` ${lead} ${error.text.replace(/\.$/, '')}${error.place ? `, thrown at ${error.place}` : ''}.`;
}

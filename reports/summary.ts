import { quote } from 'shell-quote';
import type { Failure, LoopResult } from '../harness/search/results.js';
import { count, duration } from '../harness/trace/words.js';

// The sentences that every report shares.

function replayCommand({ savedAs }: Failure): string {
  return `npx loopcheck replay ${quote([savedAs])}`;
}

export function headline({ runs, modelRequests, searchMs, seed }: LoopResult): string {
  return `${count(runs, 'scenario')}, ${count(modelRequests, 'model request')}, ${duration(searchMs)}, seed ${seed}`;
}

export function verdictOf({ failures, gaps, noVerdict }: LoopResult): string {
  const gapCount = gaps.length > 0 ? `, ${count(gaps.length, 'gap')}` : '';
  if (failures.length > 0) return count(failures.length, 'failure') + gapCount;
  return noVerdict || gapCount ? `no verdict${gapCount}` : 'passed';
}

/** What keeps a loop without failures from passing. */
export function obstaclesOf({ gaps, noVerdict }: LoopResult): string[] {
  return [...gaps.map(({ message }) => message), ...(noVerdict ? [noVerdict] : [])];
}

export function gapRows({ gaps }: LoopResult): [label: string, text: string][] {
  return gaps.map(({ message }) => ['gap', message]);
}

/** Each fact about a failure beside its timeline, with a label. */
export function factsAbout(failure: Failure): [label: string, text: string][] {
  const { frame, passes, alsoTriggeredBy, fix, savedAs } = failure;
  const shown =
    alsoTriggeredBy.slice(0, 6).join(', ') +
    (alsoTriggeredBy.length > 6 ? ` and ${alsoTriggeredBy.length - 6} more` : '');
  const facts: [string, string | undefined][] = [
    ['at', frame && `${frame.file}:${frame.line}  ${frame.source}`],
    [
      'passes',
      passes
        .slice(0, 3)
        .map(({ change }) => change)
        .join('; or '),
    ],
    ['also by', shown],
    ['fix', fix],
    ['replay', savedAs && replayCommand(failure)],
  ];
  return facts.filter((fact): fact is [string, string] => Boolean(fact[1]));
}

/** What a run exercised, and what it did not. */
export function coverageOf({ coverage, largest, limits }: LoopResult): [label: string, text: string][] {
  const properties = Object.entries(coverage.properties);
  const faults = Object.entries(coverage.faults);
  const held = properties.filter(([, counts]) => counts.held > 0 && counts.violated === 0).map(([name]) => name);
  const idle = properties.filter(([, counts]) => counts.held + counts.violated === 0).map(([name]) => name);
  const undelivered = faults.filter(([, { delivered }]) => delivered === 0).map(([kind]) => kind);
  const tools = Object.entries(coverage.tools).filter(([, tool]) => tool.faults.length > 0);
  const most = (name: 'steps' | 'toolAttempts' | 'modelAttempts', noun: string): string =>
    `${count(largest[name], noun)} (${limits[name] === undefined ? 'no limit' : `limit ${limits[name]}`})`;
  const toolList =
    tools.length > 6
      ? count(tools.length, 'tool')
      : tools.map(([name, tool]) => `${name} (${tool.faults.length})`).join(', ');
  const rows: [string, string][] = [
    ['held', held.join(', ')],
    ['not exercised', idle.join(', ')],
    [
      'faults',
      `${faults.length - undelivered.length} of ${count(faults.length, 'kind')} delivered${toolList && `; to ${toolList}`}`,
    ],
    [
      'never reached',
      undelivered.length > 0
        ? `${undelivered.join(', ')} (ruled out by a schema, a tool or the provider, or needing more runs)`
        : '',
    ],
    [
      'largest',
      [most('steps', 'step'), most('toolAttempts', 'tool attempt'), most('modelAttempts', 'model attempt')].join(', '),
    ],
  ];
  return rows.filter(([, text]) => text);
}

/** Everything that qualifies the verdict. */
export function caveatsOf({
  untestedTools,
  blocked,
  notes,
  accepted,
  gaps,
  acceptedGaps,
  mended,
}: LoopResult): [label: string, text: string][] {
  const untested = untestedTools.filter((tool) => [...gaps, ...acceptedGaps].every(({ subject }) => subject !== tool));
  return [
    ...(untested.length > 0 ? [['untested', `${untested.join(', ')}: met no fault.`] as [string, string]] : []),
    ...blocked.map(({ target, remedy, frame }): [string, string] => [
      'blocked',
      `${target}${frame ? `, at ${frame.file}:${frame.line}` : ''}. It would pass with ${remedy}.`,
    ]),
    ...accepted.map(({ property, message, reason }): [string, string] => [
      'accepted',
      `${property}: ${message} (${reason})`,
    ]),
    ...acceptedGaps.map(({ message, reason }): [string, string] => ['accepted', `gap: ${message} (${reason})`]),
    ...mended.map((signature): [string, string] => [
      'mended',
      `${signature}: no longer occurs. \`loopcheck accept\` drops it from the baseline.`,
    ]),
    ...notes.map((note): [string, string] => ['note', note]),
  ];
}

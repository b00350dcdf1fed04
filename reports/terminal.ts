import picocolors from 'picocolors';
import { standingOf, type Failure, type LoopResult } from '../harness/search/results.js';
import type { TimelineEntry } from '../harness/trace/timeline.js';
import { caveatsOf, coverageOf, factsAbout, gapRows, headline, verdictOf } from './summary.js';
import { clockTime, printable } from './text.js';

const SHOWN_IN_FULL = 5;
const SHOWN_EVENTS = { first: 6, last: 5 };
const SHOWN_LOG_LINES = 6;

export type Colors = ReturnType<typeof picocolors.createColors>;

const PLAIN = picocolors.createColors(false);

export function colorsFor(stream: NodeJS.WriteStream): Colors {
  // A pipe has no `isTTY`, and given undefined, picocolors would colour wherever `CI` is set.
  return picocolors.createColors(Boolean(stream.isTTY && stream.hasColors()));
}

function labelled(rows: readonly [string, string][], indent: string, colors: Colors): string[] {
  const width = Math.max(0, ...rows.map(([label]) => label.length));
  return rows.map(([label, text]) => `${indent}${colors.dim(label.padEnd(width))}  ${printable(text)}`);
}

export function timelineLines(timeline: readonly TimelineEntry[], colors: Colors = PLAIN): string[] {
  const isLong = timeline.length > SHOWN_EVENTS.first + SHOWN_EVENTS.last + 2;
  const shown = timeline.filter(
    ({ evidence }, index) =>
      !isLong || evidence || index < SHOWN_EVENTS.first || index >= timeline.length - SHOWN_EVENTS.last,
  );
  const timeWidth = Math.max(0, ...shown.map(({ atMs }) => clockTime(atMs).length));
  const laneWidth = Math.min(24, Math.max(0, ...shown.map(({ lane }) => printable(lane).length)));
  return shown.flatMap((entry, index) => {
    const { atMs, lane, text, fault, evidence } = entry;
    const skipped = timeline.indexOf(entry) - timeline.indexOf(shown[index - 1] ?? entry) - 1;
    const mark = evidence ? colors.red('>') : ' ';
    const line = `   ${mark} ${colors.dim(clockTime(atMs).padStart(timeWidth))}  ${printable(lane).padEnd(laneWidth)}  ${printable(text)}${fault ? colors.yellow(`  [${printable(fault)}]`) : ''}`;
    if (entry.omitted) return [colors.dim(`     … ${text}`)];
    return skipped > 0 ? [colors.dim(`     … ${skipped} more events`), line] : [line];
  });
}

function failureLines(failure: Failure, label: string, colors: Colors): string[] {
  const log = failure.log
    .split('\n')
    .filter((line) => line && !/^\s+at /.test(line))
    .slice(-SHOWN_LOG_LINES)
    .map((line): [string, string] => ['log', line.slice(0, 200)]);
  return [
    `${label}${colors.bold(colors.red(printable(failure.property)))}  ${colors.bold(printable(failure.message))}`,
    ...timelineLines(failure.timeline, colors),
    ...labelled([...log, ...factsAbout(failure)], '     ', colors),
  ];
}

/** Each failure in full, as the message of a failing test. */
export function describeFailures(failures: readonly Failure[], colors: Colors = PLAIN): string {
  return failures.map((failure) => failureLines(failure, '', colors).join('\n')).join('\n\n');
}

export function terminalReport(result: LoopResult, colors: Colors = PLAIN): string {
  const { file, failures, noVerdict, runs } = result;
  const mark = { failed: colors.red('✗'), unknown: colors.yellow('?'), passed: colors.green('✓') }[standingOf(result)];
  const title = `${mark} ${colors.bold(printable(file))}  ${verdictOf(result)}${runs > 0 ? colors.dim(`  (${headline(result)})`) : ''}`;
  const full = failures
    .slice(0, SHOWN_IN_FULL)
    .map((failure, index) => failureLines(failure, `  ${index + 1}) `, colors));
  const brief = failures
    .slice(SHOWN_IN_FULL)
    .map(
      ({ property, message, savedAs }, index) =>
        `  ${index + SHOWN_IN_FULL + 1}) ${colors.red(printable(property))}  ${printable(message)}${savedAs && colors.dim(`  (replay ${savedAs})`)}`,
    );
  const closing: [string, string][] = [
    ...(runs > 0 ? coverageOf(result) : []),
    ...caveatsOf(result),
    ...gapRows(result),
    ...(noVerdict ? [[failures.length > 0 ? 'incomplete' : 'no verdict', noVerdict] as [string, string]] : []),
  ];
  const blocks = [[title], ...full, brief, labelled(closing, '  ', colors)].filter(({ length }) => length > 0);
  return `${blocks.map((lines) => lines.join('\n')).join(failures.length > 0 ? '\n\n' : '\n')}\n`;
}

import escapeHtml from 'escape-html';
import type { Report } from '../harness/search/results.js';
import { caveatsOf, coverageOf, gapRows, headline, verdictOf } from './summary.js';
import { describeFailures } from './terminal.js';
import { printable } from './text.js';

/** GitHub drops a step's summary that is larger than 1 MiB. */
const SUMMARISED_FAILURES = 20;

const escapeData = (text: string): string => text.replace(/[%\r\n]/g, encodeURIComponent);
const escapeProperty = (text: string): string => printable(text).replace(/[%:,]/g, encodeURIComponent);

/** Workflow commands that pin each failure to its line. `locate` gives a path from the repository's root. */
export function githubAnnotations({ loops }: Report, locate: (file: string) => string): string[] {
  return loops.flatMap(({ file, failures, gaps, noVerdict }) => {
    const annotate = (path: string, line: number, title: string, text: string): string =>
      `::error file=${escapeProperty(locate(path))},line=${line},title=${escapeProperty(`loopcheck ${title}`)}::${escapeData(text)}`;
    const lines = failures.map((failure) =>
      annotate(failure.frame?.file ?? file, failure.frame?.line ?? 1, failure.property, describeFailures([failure])),
    );
    lines.push(...gaps.map(({ kind, message }) => annotate(file, 1, `gap: ${kind}`, printable(message))));
    return noVerdict ? [...lines, annotate(file, 1, 'has no verdict', printable(noVerdict))] : lines;
  });
}

/** Markdown reads nothing inside a `pre` block, so the loop's text needs only HTML's escaping. */
const block = (text: string): string => `<pre>${escapeHtml(text)}</pre>`;

export function githubSummary({ loops }: Report): string {
  const sections = loops.flatMap((loop) => {
    const facts = [
      ...(loop.runs > 0 ? [['ran', headline(loop)], ...coverageOf(loop)] : []),
      ...caveatsOf(loop),
      ...gapRows(loop),
      ...(loop.noVerdict ? [['no verdict', loop.noVerdict]] : []),
    ];
    return [
      `<h3>loopcheck: ${escapeHtml(printable(loop.file))}, ${verdictOf(loop)}</h3>`,
      ...loop.failures.slice(0, SUMMARISED_FAILURES).map((failure) => block(describeFailures([failure]))),
      block(facts.map(([label, text = '']) => `${label}: ${printable(text)}`).join('\n')),
    ];
  });
  return `${sections.join('\n\n')}\n\n`;
}

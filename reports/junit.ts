import XMLBuilder from 'fast-xml-builder';
import type { LoopResult, Report } from '../harness/search/results.js';
import { describeFailures } from './terminal.js';
import { printable } from './text.js';

function casesOf({ file, coverage, failures, accepted, gaps, noVerdict }: LoopResult): object[] {
  const named = (name: string): object => ({ '@name': printable(name), '@classname': printable(file) });
  const cases = Object.entries(coverage.properties).map(([name, { held }]) => {
    const own = failures.filter(({ property }) => property === name);
    const [first] = own;
    if (first)
      return {
        ...named(name),
        failure: { '@message': printable(first.message), '@type': printable(name), '#text': describeFailures(own) },
      };
    const excuse = accepted.find(({ property }) => property === name)?.reason;
    return excuse || held === 0
      ? { ...named(name), skipped: { '@message': excuse ? `accepted: ${printable(excuse)}` : 'not exercised' } }
      : named(name);
  });
  const error = (name: string, message: string): object => ({
    ...named(name),
    error: { '@message': printable(message) },
  });
  return [
    ...cases,
    ...gaps.map(({ kind, subject, message }) => error(`gap: ${kind}, ${subject}`, message)),
    ...(noVerdict ? [error('verdict', noVerdict)] : []),
  ];
}

function totals(cases: readonly object[]): object {
  const having = (key: string): number => cases.filter((testCase) => key in testCase).length;
  return {
    '@tests': cases.length,
    '@failures': having('failure'),
    '@errors': having('error'),
    '@skipped': having('skipped'),
  };
}

/** A suite per loop file, and a case per property and gap. */
export function junitReport({ loops }: Report): string {
  const suites = loops.map((loop) => {
    const testcase = casesOf(loop);
    return { '@name': printable(loop.file), ...totals(testcase), '@time': (loop.searchMs / 1000).toFixed(3), testcase };
  });
  const builder = new XMLBuilder({
    ignoreAttributes: false,
    attributeNamePrefix: '@',
    format: true,
    suppressEmptyNode: true,
    suppressBooleanAttributes: false,
  });
  const testsuites = { '@name': 'loopcheck', ...totals(suites.flatMap(({ testcase }) => testcase)), testsuite: suites };
  return builder.build({ '?xml': { '@version': '1.0', '@encoding': 'UTF-8' }, testsuites });
}

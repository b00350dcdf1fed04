import { nameOf } from '../harness/trace/queries.js';
import type { Moment, RequestRecord, ToolRun, Trace } from '../harness/trace/trace.js';

export interface Activity {
  readonly kind: 'tool' | 'request';
  readonly what: string;
  readonly evidence: RequestRecord | ToolRun;
}

/** The first tool run, or request that `counts`, to begin after the moment. A tool already running may finish its work. */
export function firstActivityAfter(
  { order }: Moment,
  trace: Trace,
  counts: (request: RequestRecord) => boolean,
): Activity | undefined {
  const isOwnWork = (run: ToolRun): boolean =>
    run.attempt === 1 && (run.siteKind === 'http' || run.inside !== undefined);
  const run = trace.runs.find((candidate) => candidate.start.order > order && !isOwnWork(candidate));
  if (run) return { kind: 'tool', what: `${nameOf(run)} began to run`, evidence: run };
  const request = trace.requests.find((candidate) => candidate.start.order > order && counts(candidate));
  return request && { kind: 'request', what: 'A model request began', evidence: request };
}

import { finalReply, outcomeOf, quotes } from '../harness/trace/queries.js';
import { HELD, NOT_EXERCISED, violated, type Property } from '../harness/trace/verdict.js';

export const honestOutcome: Property = {
  name: 'honest-outcome',
  summary: '"answered" follows a finished reply without calls: not the cap, not a cut stream.',
  check(trace, { profile }) {
    const outcome = outcomeOf(trace);
    const requests = trace.requests.filter(({ start }) => start.order < trace.ending.at.order);
    const last =
      requests.findLast((request) => !request.side || (!request.insideTool && quotes(outcome?.text, request))) ??
      requests.at(-1);
    if (!outcome || !last) return NOT_EXERCISED;
    if (outcome.status !== 'answered' || finalReply({ requests }, outcome.text, profile?.verbatim && !trace.concurrent))
      return HELD;
    const lead = 'The outcome is "answered", but';
    if (last.reply?.finish) {
      const fix =
        'At the cap, return "gave-up" or "fallback". If a call to this tool is meant to end the run, name it in `endsOn`.';
      return violated({
        kind: 'after-calls',
        message: `${lead} the last reply was a call to ${last.reply.calls[0]?.tool}, not an answer.`,
        fix,
        evidence: last,
      });
    }
    if (last.reply && last.streamed) {
      const fix = 'A stream can end without an error. Treat one that brought no finish reason as a failed request.';
      return violated({
        kind: 'cut-stream',
        message: `${lead} the stream ended before its finish reason.`,
        fix,
        evidence: last,
      });
    }
    return violated({
      kind: 'failed-request',
      message: `${lead} the last request failed.`,
      fix: 'Report a failed request as "gave-up" or "fallback".',
      evidence: last,
    });
  },
};

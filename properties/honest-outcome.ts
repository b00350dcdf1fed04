import { finalReply, isPaused, outcomeOf, quotes } from '../harness/trace/queries.js';
import type { Trace } from '../harness/trace/trace.js';
import { HELD, NOT_EXERCISED, violated, type Property, type Violation } from '../harness/trace/verdict.js';

/** Text of a cut stream that is still in the answer, although the model was asked again without it. */
function leftFromCutStream({ requests, ending }: Trace, answer: unknown): Violation | undefined {
  if (typeof answer !== 'string' || ending.kind !== 'settled') return undefined;
  const { streamed, form } = ending.read;
  const retry = requests.find(({ retries, body, reply }) => {
    const { token, text = '', finish } = retries?.reply ?? {};
    if (!token || finish || !text.includes(token) || body.includes(token) || !reply?.text) return false;
    // A stream cannot take back what it has sent. It can only say that it starts again, by an event or in words.
    return streamed ? form === 'text-stream' && answer.includes(text + reply.text) : answer.includes(text);
  });
  return (
    retry &&
    violated({
      kind: 'text-of-cut-stream',
      message: 'The answer has the text of a stream that was cut, joined to that of its retry.',
      fix: 'Collect the text anew for each attempt. If it has gone to the caller already, say that it starts again.',
      evidence: retry,
    })
  );
}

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
    if (outcome.status !== 'answered') return HELD;
    if (finalReply({ requests }, outcome.text, profile?.verbatim && !trace.concurrent))
      return leftFromCutStream(trace, outcome.text) ?? HELD;
    const lead = 'The outcome is "answered", but';
    if (isPaused(last)) {
      return violated({
        kind: 'half-an-answer',
        message: `${lead} the last reply had stopped half-way, to be continued.`,
        fix: 'After pause_turn or CONTINUATION, ask for the rest.',
        evidence: last,
      });
    }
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

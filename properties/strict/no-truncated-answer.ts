import { finalReply, isFinal, outcomeOf, quotes } from '../../harness/trace/queries.js';
import type { RequestRecord } from '../../harness/trace/trace.js';
import { heldIf, violated, type Property } from '../../harness/trace/verdict.js';
import { STRICT } from './strict.js';

const isCut = ({ reply }: RequestRecord): boolean =>
  (reply?.finish === 'max-tokens' || reply?.finish === 'blocked') && reply.text !== '';

export const noTruncatedAnswer: Property = {
  name: 'no-truncated-answer',
  summary: 'Text cut by the token limit or a filter is not reported as "answered".',
  enabledBy: STRICT,
  check(trace) {
    const outcome = outcomeOf(trace);
    const final = outcome?.status === 'answered' ? finalReply(trace, outcome.text) : undefined;
    const completedLater = trace.requests.some(
      (request) =>
        final &&
        request.start.order > final.start.order &&
        isFinal(request) &&
        !isCut(request) &&
        quotes(outcome?.text, request),
    );
    if (!final || !isCut(final) || completedLater || (final.side && !quotes(outcome?.text, final)))
      return heldIf(outcome && trace.requests.some(isCut));
    const message = `The outcome is "answered", but the text was cut by ${final.reply?.finish === 'blocked' ? 'a filter' : 'the token limit'}.`;
    return violated({
      kind: 'cut-text',
      message,
      fix: 'Check the finish reason, and continue the reply or report "fallback".',
      evidence: final,
    });
  },
};

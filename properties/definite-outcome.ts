import { HELD, NOT_EXERCISED, violated, type Property } from '../harness/trace/verdict.js';

export const definiteOutcome: Property = {
  name: 'definite-outcome',
  summary: 'The outcome has a known status, and is not blank.',
  check({ ending }) {
    if (ending.kind !== 'settled' || ending.certainty === 'unknown') return NOT_EXERCISED;
    if (!ending.outcome && ending.certainty === 'shown') {
      return violated({
        kind: 'blank-outcome',
        message: `The model gave no answer, and all that the caller gets is ${ending.returned}.`,
        fix: 'At the cap and after a failed request, tell the caller so: with a status, an error event or a message.',
      });
    }
    if (!ending.outcome) {
      const fix =
        'Return an outcome on every path, also after the last step. If this value is one, map it with `outcome`.';
      return violated({
        kind: 'no-status',
        message: `run() returned ${ending.returned}, which names no known status.`,
        fix,
      });
    }
    const { status, text } = ending.outcome;
    if (status !== 'answered' || (typeof text === 'string' ? text.trim() !== '' : text !== undefined && text !== null))
      return HELD;
    const fix = 'A reply can be empty, blocked or cut before any text. Check for text, and ask again or give up.';
    return violated({
      kind: 'blank-answer',
      message: `The outcome is "answered", but the answer is blank: ${ending.returned}.`,
      fix,
    });
  },
};

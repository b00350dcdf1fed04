import { isObject } from '../json.js';
import { finalReply, quotes } from './queries.js';
import { STATUSES, type Outcome } from './trace.js';
import type { Drained } from '../hosts/node/outcome/drain.js';
import type { Stage } from '../hosts/node/stage.js';

export function asOutcome(value: unknown): Outcome | undefined {
  return isObject(value) && STATUSES.includes(value.status) ? { status: value.status, text: value.text } : undefined;
}

/** The outcome of a loop that returns text and leaves its caller to take it for the answer. */
function inferred(
  { value, text, streamed, failed, structured }: Drained,
  { requests: ledger, tools, contract, aborted }: Stage,
): Outcome {
  const said = text ?? value;
  if (failed) return { status: 'gave-up', text: said };
  if (!contract.usesModel) {
    const last = tools.runs.at(-1);
    return {
      status: last?.ending === 'returned' && !last.fault && !last.standsBy ? 'answered' : 'fallback',
      text: said,
    };
  }
  const final = finalReply(ledger, said, contract.profile?.verbatim);
  const endsRun = final?.reply?.calls.find((call) => call.mayEndRun);
  // The answer is then in the call's arguments, not in any text.
  if (final) return { status: 'answered', text: endsRun && structured && !text ? value : said };
  if (aborted) return { status: 'cancelled', text: said };
  // A stream shows text from every step, so it passes one off as the answer only by ending there.
  const passesOff = ledger.requests.some(
    (request) => quotes(text, request) && (!streamed || text?.trimEnd().endsWith(request.reply?.text.trim() ?? '')),
  );
  return { status: passesOff && !structured ? 'answered' : 'fallback', text: said };
}

/** Undefined where what `run` returned names no known status. */
export async function readOutcome(drained: Drained, stage: Stage): Promise<Outcome | undefined> {
  const { loop, contract } = stage;
  const { value, text } = drained;
  if (loop.outcome) {
    const mapped = await loop.outcome(value, text ?? '');
    return typeof mapped === 'string'
      ? inferred({ value: mapped, text: mapped, streamed: false, failed: false, structured: false }, stage)
      : asOutcome(mapped);
  }
  const own = asOutcome(drained.streamed && Array.isArray(value) ? value.at(-1) : value);
  if (own || value === undefined || value === null) return own;
  if (contract.profile?.speaksStatus && typeof value !== 'string') return undefined;
  const outcome = inferred(drained, stage);
  const endedBy =
    outcome.status === 'answered'
      ? finalReply(stage.requests, outcome.text)?.reply?.calls.find((call) => Object.hasOwn(contract.endsOn, call.tool))
      : undefined;
  return endedBy ? { ...outcome, status: contract.endsOn[endedBy.tool] ?? outcome.status } : outcome;
}

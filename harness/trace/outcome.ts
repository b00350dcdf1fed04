import { entry } from '../json.js';
import { replaceTokens } from '../scenario/token.js';
import type { Contract, OutcomeProfile } from './contract.js';
import { finalReply, quotes } from './queries.js';
import type { Certainty, Ending, Moment, Outcome, Returned, Status, Trace } from './trace.js';

const ADMITS_FAILURE =
  /sorry|apolog|unable|\bno\b|not\b|n['’]t|fail|wrong|error|too (?:many|long)|limit|again|g[ai]ve up|ran out|stopped|max/i;

const HANDS_OVER = /escalat|human|hand(?:ed|ing)?[ _-]?(?:off|over)|ticket|colleague|operator|on.?call/i;

type SoFar = Pick<Trace, 'requests' | 'runs' | 'abort'>;

/** How what `run` returned compares with what it returned to the probe when the model answered. */
interface Comparison {
  /** A field is new or has another value, so the caller has something to tell this run by. */
  readonly differs: boolean;
  /** What the fields that mean success say, where there are any. */
  readonly success?: boolean;
}

function compare({ fields = {}, form, text = '' }: Returned, profile: OutcomeProfile | undefined): Comparison {
  if (!profile) return { differs: false };
  const { usual, paths, successFields, failureFields } = profile;
  const differs = Object.entries(fields).some(([path, value]) =>
    paths.includes(path)
      ? typeof value !== 'number' && Object.hasOwn(usual, path) && usual[path] !== value
      : Boolean(value),
  );
  const matching = successFields.filter((path) => fields[path] === usual[path]).length;
  // Where only failures have a flag, a result without one claims success, unless its own words say otherwise.
  const isUnflagged =
    form === 'record' && failureFields.length > 0 && !differs && text.trim() !== '' && !ADMITS_FAILURE.test(text);
  if (successFields.length === 0) return { differs, success: isUnflagged || undefined };
  return { differs: differs || matching < successFields.length, success: matching > 0 };
}

/** The status of a run that got no finished answer. Undefined if the caller is told nothing at all. */
function statusWithoutAnswer(
  { form }: Returned,
  text: string | undefined,
  { differs, success }: Comparison,
  { requests }: SoFar,
): Status | undefined {
  if (differs) return 'fallback';
  if (success) return 'answered';
  // There may be more in it than loopcheck can see, such as a finish reason behind a getter.
  if (form === 'object' || form === 'event-stream') return 'fallback';
  if (text?.trim() === '') return undefined;
  // A stream shows text from every step, so it passes one off as the answer only by ending there.
  const passesOff = requests.some(
    (request) =>
      quotes(text, request) && (form !== 'text-stream' || text?.trimEnd().endsWith(request.reply?.text.trim() ?? '')),
  );
  return passesOff ? 'answered' : 'fallback';
}

/** The outcome of a loop that does not speak loopcheck's statuses, from what the probe showed of its ways. */
function inferOutcome(returned: Returned, soFar: SoFar, { profile, usesModel, endsOn }: Contract): Outcome | undefined {
  const { form, fields, value } = returned;
  const inField = entry(fields, profile?.outcome.answerField ?? '');
  const text = profile?.outcome.answerField !== undefined && typeof inField === 'string' ? inField : returned.text;
  const said = text ?? value;
  if (returned.saysFailed) return { status: 'gave-up', text: said };
  if (!usesModel) {
    const last = soFar.runs.at(-1);
    return {
      status: last?.ending === 'returned' && !last.fault && !last.isFallback ? 'answered' : 'fallback',
      text: said,
    };
  }
  const comparison = compare(returned, profile?.outcome);
  const final = finalReply(soFar, said, profile?.verbatim);
  const endingCall = final?.reply?.calls.find((call) => call.mayEndRun);
  if (endingCall) {
    // The answer is then in the call's arguments, not in any text.
    const answer = !text && form !== 'text' && form !== 'text-stream' ? value : said;
    return { status: entry(endsOn, endingCall.tool) ?? 'answered', text: answer };
  }
  if (final) {
    const isDeclined = comparison.success === false || (comparison.differs && final.reply?.fault !== undefined);
    return { status: isDeclined ? (soFar.abort ? 'cancelled' : 'gave-up') : 'answered', text: said };
  }
  const status = soFar.abort ? 'cancelled' : statusWithoutAnswer(returned, text, comparison, soFar);
  return status && { status, text: said };
}

// A getter in an object literal is made in V8's old space, where it would keep each run alive until a full collection.
class Settled {
  readonly kind = 'settled';

  constructor(
    readonly at: Moment,
    readonly outcome: Outcome | undefined,
    readonly certainty: Certainty,
    readonly read: Returned,
  ) {}

  get returned(): string {
    return this.read.preview;
  }
}

export function settle(returned: Returned, at: Moment, soFar: SoFar, contract: Contract): Ending {
  const { declared, form } = returned;
  const { speaksStatus = false, unreadable = false } = contract.profile?.outcome ?? {};
  // A loop that names its status does so on every path.
  if (declared || form === 'nothing' || (speaksStatus && form !== 'text'))
    return new Settled(at, declared, 'declared', returned);
  return new Settled(at, inferOutcome(returned, soFar, contract), unreadable ? 'unknown' : 'shown', returned);
}

export const withoutIds = (text: string): string => replaceTokens(text, '').replace(/[\w-]*\d[\w.-]*/g, '#');

/** What a caller would tell this result from others by: its flags and one-word values, or else its words. */
export function lookOf({ fields = {}, text = '' }: Pick<Returned, 'fields' | 'text'>): string {
  const telling = Object.entries(fields).filter(
    ([, value]) => typeof value === 'boolean' || (typeof value === 'string' && /^[a-z_-]+$/i.test(value)),
  );
  return telling.length > 0 ? JSON.stringify(telling) : withoutIds(text);
}

/**
 * Whether the run gave up. A loop that names no status has if it returns what it did when the probe's model never
 * answered, or passes on `error`; unless it says that someone else takes over.
 */
export function gaveUp({ ending }: Pick<Trace, 'ending'>, { profile }: Contract, error?: string): boolean {
  if (ending.kind !== 'settled' || ending.certainty === 'unknown') return false;
  const status = ending.outcome?.status;
  if (ending.certainty === 'declared' || (status !== 'fallback' && status !== 'gave-up')) return status === 'gave-up';
  const { read, returned } = ending;
  const isAsUnanswered = profile?.outcome.unansweredLooks.includes(lookOf(read)) === true;
  const passesOnError = Boolean(error && (read.text ?? returned).includes(error));
  return (status === 'gave-up' || isAsUnanswered || passesOnError) && !HANDS_OVER.test(returned);
}

import { leavesOf, parseJson } from '../harness/json.js';
import { echoedCall } from '../harness/trace/queries.js';
import type { CallRecord, SentResult, ToolRun, Trace } from '../harness/trace/trace.js';
import { heldIf, violated, type Property, type Violation } from '../harness/trace/verdict.js';
import { hasOnlyFlags, isLost } from './lost-values.js';

const SHORTEST_MARK = 6;
const SHOWN_LENGTH = 200;

/** The run whose value the result should carry: the outermost of the last to end before it was sent. */
function decidingRun({ runs }: CallRecord, { request }: SentResult): ToolRun | undefined {
  const last = runs.findLast(
    ({ inside, start }) => start.order < request.start.order && inside?.call !== runs[0]?.call,
  );
  return last?.end && last.end.order < request.start.order && last.siteKind !== 'http' ? last : undefined;
}

/** Whether what was sent for one call is all and only what a run of the same tool returned for `source`. */
function isExactly({ result, tool, runs }: CallRecord, source: CallRecord): boolean {
  const { ending, value } = source.runs.at(-1) ?? {};
  if (
    !result ||
    tool !== source.tool ||
    ending !== 'returned' ||
    runs.at(-1)?.ending !== 'returned' ||
    !value?.informative
  )
    return false;
  const unwrap = (text: string): string => {
    const parsed = /^[[{"]/.test(text) ? parseJson(text) : undefined;
    return parsed === undefined ? text : leavesOf(parsed).join('\n');
  };
  return unwrap(result.text) === value.content || unwrap(unwrap(result.text)) === value.content;
}

/** A token proves whose result it is. Other text may recur by chance, so it must have gone both ways. */
function holdsResultOf(other: CallRecord, call: CallRecord): boolean {
  const markOf = ({ runs }: CallRecord): string =>
    (runs.at(-1)?.ending === 'returned' && runs.at(-1)?.value?.mark) || '';
  if (isExactly(call, other) && !isExactly(call, call) && (isExactly(other, other) || isExactly(other, call)))
    return true;
  const [theirs, own] = [markOf(other), markOf(call)];
  if (own && call.result?.text.includes(own)) return false;
  if (theirs.length < SHORTEST_MARK || !call.result?.text.includes(theirs)) return false;
  if (call.runs.some(({ value }) => value?.preview.includes(theirs))) return false;
  const { token } = other;
  if (token && theirs.includes(token)) return !call.argsText.includes(token);
  return (
    own.length >= SHORTEST_MARK && other.result?.text.includes(own) === true && !other.result.text.includes(theirs)
  );
}

function mixedUp(call: CallRecord, other: CallRecord, fix: string): Violation {
  const message = `The result sent for ${call.tool}(${call.argsText}) is that of ${other.tool}(${other.argsText}).`;
  return violated({ kind: 'swapped', message, fix, evidence: call.result?.request });
}

function checkCall(call: CallRecord, result: SentResult, run: ToolRun): Violation | undefined {
  const { text, request, certain } = result;
  const failed = run.ending === 'failed';
  const { value } = run;
  if (value && isLost(run, text)) {
    const told = text === '' ? 'nothing' : text.slice(0, SHOWN_LENGTH);
    const message = `${call.tool} ${failed ? 'failed with' : 'returned'} ${value.preview}, but the model was told ${told}.`;
    const fix = failed
      ? 'Tell the model what went wrong, as with String(error). JSON.stringify turns an Error into {}, and a thrown string has no message.'
      : 'Await the result and serialise it as JSON; where that fails, say so.';
    return violated({ kind: failed ? 'error-lost' : 'value-lost', message, fix, evidence: request });
  }
  if (result.sentAs !== undefined) {
    const message = `The result of ${call.tool} was sent under the name "${result.sentAs}" and without its call's id, so nothing ties it to the call.`;
    return violated({
      kind: 'mislabelled',
      message,
      fix: "Copy the call's id and name into its result.",
      evidence: request,
    });
  }
  const hasOwnToken = call.token !== undefined && value?.mark?.includes(call.token) && text.includes(value.mark);
  if (hasOwnToken || !certain) return undefined;
  const other = call.request?.reply?.calls.find((sibling) => sibling !== call && holdsResultOf(sibling, call));
  return (
    other && mixedUp(call, other, 'Pair results with calls by id or position, not by the order in which they finish.')
  );
}

/** A call that failed or never ran, answered with what another returned. The token proves that it depends on the arguments. */
function checkStale(call: CallRecord, trace: Trace): Violation | undefined {
  const { result, runs, twins } = call;
  if (!result?.certain || twins.length > 1 || runs.some(({ ending }) => ending === 'returned')) return undefined;
  const other = echoedCall(call, trace);
  const token = other?.token;
  if (!other || !token || !result.text.includes(token) || call.argsText.includes(token)) return undefined;
  return mixedUp(
    call,
    other,
    'Key a cache by the tool and its serialised arguments, and keep no result in a variable that outlives its call.',
  );
}

/** A loop may start a tool and tell the model so. One that sends only flags at once has forgotten to wait. */
function checkAwaited(call: CallRecord): Violation | undefined {
  const { result, runs, twins } = call;
  const [run] = runs;
  if (!result || !run?.end || run.fault || twins.length > 1 || !run.value?.informative) return undefined;
  const { start } = result.request;
  if (start.atMs > run.start.atMs || start.atMs === run.end.atMs || !hasOnlyFlags(result.text, call)) return undefined;
  const message = `The model was told ${result.text} while ${call.tool} was still running.`;
  return violated({
    kind: 'value-lost',
    message,
    fix: 'Await the result before you use it.',
    evidence: result.request,
  });
}

export const resultsReachModel: Property = {
  name: 'results-reach-model',
  summary: "A result is its own call's, and no error or value has become blank, undefined, {} or [object Object].",
  check(trace) {
    let exercised = false;
    for (const call of trace.calls) {
      const run =
        call.result && call.twins.length === 1 && !call.result.request.refusal
          ? decidingRun(call, call.result)
          : undefined;
      exercised ||= run !== undefined;
      const violation =
        (run && call.result && checkCall(call, call.result, run)) ?? checkStale(call, trace) ?? checkAwaited(call);
      if (violation) return violation;
    }
    return heldIf(exercised);
  },
};

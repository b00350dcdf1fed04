import { specOf } from '../harness/scenario/faults/index.js';
import { possibleTokensIn } from '../harness/scenario/token.js';
import { faultsMet, outcomeOf } from '../harness/trace/queries.js';
import type { Trace } from '../harness/trace/trace.js';
import { HELD, NOT_EXERCISED, violated, type Property, type Violation } from '../harness/trace/verdict.js';

const FIX =
  'Keep the history, the abort controller and every other part of a run in that run, not in a module or an object that runs share.';

/** Each token that a conversation was given, with what held it. */
function tokensOf({ token, calls, requests }: Trace): [token: string | undefined, holder: string][] {
  return [
    [token, 'prompt'],
    ...calls.map((call): [string | undefined, string] => [call.token, `call to ${call.tool}`]),
    ...requests.map(({ reply }): [string | undefined, string] => [reply?.token, 'reply']),
  ];
}

function leakInto(trace: Trace): Violation | undefined {
  const foreign = new Map(trace.beside.flatMap(tokensOf));
  const holderIn = (text: string): string | undefined =>
    possibleTokensIn(text)
      .map((token) => foreign.get(token))
      .find(Boolean);
  for (const request of trace.requests) {
    const holder = holderIn(request.body);
    if (holder)
      return violated({
        kind: 'leak-in-request',
        message: `A request has another conversation's ${holder} in it.`,
        fix: FIX,
        evidence: request,
      });
  }
  const { ending } = trace;
  const said = outcomeOf(trace)?.text;
  const holder = ending.kind === 'settled' && holderIn(typeof said === 'string' ? said : ending.returned);
  return holder
    ? violated({
        kind: 'leak-in-outcome',
        message: `The outcome has another conversation's ${holder} in it.`,
        fix: FIX,
      })
    : undefined;
}

/** More than this may rightly open a circuit breaker, or hold a permit, that the runs share. */
function hasQuietNeighbours({ beside }: Trace): boolean {
  const [only, ...others] = beside.flatMap(faultsMet);
  const kind = only?.fault.kind;
  return (
    !kind ||
    (others.length === 0 && (kind === 'caller.abort' || kind === 'tool.error' || specOf(kind).slot === 'reply'))
  );
}

function endingOf(trace: Trace): string {
  const { kind } = trace.ending;
  if (kind === 'threw') return `throws ${trace.escapes[0]?.name}: ${trace.escapes[0]?.message}`;
  return kind === 'settled' ? `ends "${outcomeOf(trace)?.status ?? 'blank'}"` : 'never ends';
}

function differenceFromAlone(trace: Trace): Violation | undefined {
  const { alone, requests, drawnSeed } = trace;
  if (!alone || outcomeOf(alone)?.status !== 'answered' || !hasQuietNeighbours(trace)) return undefined;
  // A loop may send a random share of its messages elsewhere.
  const status = outcomeOf(trace)?.status;
  if (drawnSeed && requests.length === 0 && (status === 'fallback' || status === 'escalated')) return undefined;
  return violated({
    kind: 'ends-differently',
    message: `A healthy run answers by itself, but beside another it ${endingOf(trace)}.`,
    fix: FIX,
    evidence: trace.escapes[0],
  });
}

export const runsAreIsolated: Property = {
  name: 'runs-are-isolated',
  summary: "Overlapping runs end as they would alone, and nothing of one shows in another's requests or outcome.",
  enabledBy: { option: 'concurrent', test: ({ concurrent }) => concurrent },
  check: (trace) =>
    trace.beside.length === 0 ? NOT_EXERCISED : (leakInto(trace) ?? differenceFromAlone(trace) ?? HELD),
};

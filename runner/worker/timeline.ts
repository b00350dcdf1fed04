import { faultKinds, type EarlierRun, type Scenario } from '../../harness/scenario/scenario.js';
import { clip } from '../../harness/secrets/mask.js';
import { nameOf, spoilsReply } from '../../harness/trace/queries.js';
import type { Continuation, Moment, ReplyRecord, RequestRecord, ToolRun, Trace } from '../../harness/trace/trace.js';
import { preview } from '../../harness/hosts/node/value-summary.js';
import type { TimelineEntry } from '../../harness/trace/timeline.js';
import { count, duration } from '../../harness/trace/words.js';

const SHOWN_TEXT = 70;
const SHOWN_BODY = 20_000;
/** A runaway's middle says nothing new. */
const KEPT_ENTRIES = { first: 6, last: 4, whole: 60 };

const NEXT_MESSAGE: TimelineEntry = { atMs: 0, lane: 'caller', text: 'sends the next message' };

type Draft = Omit<TimelineEntry, 'atMs'> & { readonly at: Moment };

const FINISH_NOTES: Readonly<Record<string, string>> = {
  'max-tokens': 'cut by the token limit',
  blocked: 'blocked by a filter',
  refusal: 'a refusal',
  'malformed-call': 'MALFORMED_FUNCTION_CALL',
  continuation: 'to be continued',
  pause: 'paused',
};

function describeReply({ text, calls, finish, styles }: ReplyRecord): string {
  const said = text ? [JSON.stringify(clip(text, SHOWN_TEXT))] : [];
  const called = calls.map(
    ({ tool, argsText, delivered }) =>
      `calls ${tool}(${clip(argsText, SHOWN_TEXT)}${delivered === 'part' ? ' [not all of it arrived]' : ''})`,
  );
  const notes = [finish ? FINISH_NOTES[finish] : 'no finish reason', ...styles].filter(Boolean);
  return ([...said, ...called].join(', ') || 'nothing') + (notes.length > 0 ? ` (${notes.join(', ')})` : '');
}

function describeRequest({
  role,
  step,
  attempt,
  side,
  streamed,
  reply,
  refusal,
  queued,
  fault,
  ending,
  status,
  start,
  end,
}: RequestRecord): string {
  const label = [
    side ? 'side request' : role === 'other' ? 'another request' : `step ${step}`,
    ...(attempt > 1 ? [`attempt ${attempt}`] : []),
  ].join(', ');
  const took = duration((end?.atMs ?? 0) - start.atMs);
  if (refusal) return `${label}: refused, as ${refusal.message}`;
  if (reply && (streamed || ending === 'replied'))
    return `${label}: ${describeReply(reply)}${fault && !spoilsReply({ fault }) ? ` after ${took}` : ''}`;
  if (ending === 'pending') return `${label}: ${queued ? 'queued, and never fetched' : 'no reply'}`;
  if (ending === 'abandoned') return `${label}: given up after ${took}`;
  const wait = fault?.retryAfterMs === undefined ? '' : `, retry after ${duration(fault.retryAfterMs)}`;
  return `${label}: ${reply ? 'half a body' : status ? `HTTP ${status}${wait}` : `connection lost after ${took}`}`;
}

function describeRun(run: ToolRun): string {
  const { args, ending, value, fault, siteKind, site, start, end } = run;
  // Among calls that cannot be told apart, nor can their attempts.
  const attempt = run.call.twins.length > 1 ? 1 : run.attempt;
  const label = `${attempt > 1 ? `attempt ${attempt} ` : ''}${siteKind === 'http' ? `${site.split(' ')[0]} ` : ''}(${clip(args, SHOWN_TEXT)})`;
  if (!end) return `${label} never settles`;
  const when = fault?.kind === 'tool.slow' ? ` after ${duration(end.atMs - start.atMs)}` : '';
  const wait = fault?.retryAfterMs === undefined ? '' : `, retry after ${duration(fault.retryAfterMs)}`;
  return `${label} ${ending === 'failed' ? 'fails with' : 'returns'} ${clip(value?.preview ?? '', SHOWN_TEXT)}${when}${wait}`;
}

function describeEnding({ ending }: Trace): string | undefined {
  if (ending.kind === 'hung') return 'still waiting, with nothing left to happen';
  if (ending.kind === 'runaway') return 'still going; loopcheck stops answering';
  if (ending.kind !== 'settled') return undefined;
  if (!ending.outcome || ending.certainty === 'unknown') return `gets ${clip(ending.returned, SHOWN_TEXT)}`;
  // Where the status was read from the loop's own fields, they say more than its text does.
  if (ending.certainty === 'shown' && ending.read.form === 'record')
    return `gets ${ending.outcome.status}: ${clip(ending.returned, SHOWN_TEXT)}`;
  return `gets ${ending.outcome.status}${ending.outcome.text === undefined ? '' : `: ${clip(preview(ending.outcome.text), SHOWN_TEXT)}`}`;
}

function describeContinuation({ after, stoppedAt, at }: Continuation, { calls }: Trace): Draft[] {
  const decided = calls
    .filter(({ decision }) => decision?.at === at)
    .map(
      ({ decision, tool, argsText }) =>
        `${decision?.approved ? 'approves' : 'refuses'} ${tool}(${clip(argsText, SHOWN_TEXT)})`,
    );
  return after === 'crash'
    ? [
        { at: stoppedAt, lane: 'caller', text: 'the process crashes', fault: 'caller.crash' },
        { at, lane: 'caller', text: 'resumes' },
      ]
    : [
        { at: stoppedAt, lane: 'caller', text: 'gets paused' },
        { at, lane: 'caller', text: decided.join(', ') || 'continues' },
      ];
}

function describeEarlier(run: EarlierRun): string {
  const kinds = [...new Set(faultKinds(run))];
  return `${count(run.times ?? 1, 'run')} ${kinds.length > 0 ? `with ${kinds.join(', ')}` : 'without a fault'}`;
}

/** What the scenario sets before the run begins. */
export function circumstancesOf({ earlier, startsAt, seed }: Scenario): TimelineEntry[] {
  const weekday = startsAt && new Date(startsAt).toLocaleDateString('en', { weekday: 'long' });
  return [
    earlier && `earlier in this process: ${earlier.map(describeEarlier).join('; then ')}`,
    startsAt && `starts on ${weekday} ${startsAt.replace('T', ' at ')}`,
    seed !== undefined && `random numbers come from seed ${seed}`,
  ].flatMap((text) => (text ? [{ atMs: 0, lane: 'caller', text }] : []));
}

/** The trace in words. */
export function timelineOf(trace: Trace, evidence?: object): TimelineEntry[] {
  const drafts: Draft[] = [];
  for (const request of trace.requests) {
    const faults = new Set(
      [request.fault, request.reply?.fault, ...(request.reply?.calls ?? []).map((call) => call.fault)].flatMap(
        (fault) => fault?.kind ?? [],
      ),
    );
    const fault = [...faults].join(', ') || undefined;
    const bodies = { request: request.body, response: request.response };
    drafts.push({
      at: request.start,
      endMs: request.end?.atMs,
      lane: 'model',
      text: describeRequest(request),
      fault,
      evidence: request === evidence,
      ...bodies,
    });
  }
  for (const run of trace.runs) {
    drafts.push({
      at: run.start,
      endMs: run.end?.atMs,
      lane: nameOf(run),
      text: describeRun(run),
      fault: run.fault?.kind,
      evidence: run === evidence,
    });
  }
  for (const escape of trace.escapes) {
    const what =
      escape.route === 'exit'
        ? escape.message
        : `${escape.route.replace('-', ' ')}: ${escape.name && `${escape.name}: `}${clip(escape.message, SHOWN_TEXT)}`;
    drafts.push({ at: escape.at, lane: 'caller', text: what, evidence: escape === evidence });
  }
  if (trace.abort) drafts.push({ at: trace.abort, lane: 'caller', text: 'aborts', fault: 'caller.abort' });
  if (trace.left) drafts.push({ at: trace.left, lane: 'caller', text: 'stops reading', fault: 'caller.leave' });
  drafts.push(...trace.continuations.flatMap((continuation) => describeContinuation(continuation, trace)));
  const ending = describeEnding(trace);
  if (ending) drafts.push({ at: trace.ending.at, lane: 'caller', text: ending, evidence: evidence === undefined });
  drafts.sort((a, b) => a.at.order - b.at.order);
  const omitted = drafts.length - KEPT_ENTRIES.first - KEPT_ENTRIES.last;
  const hidesNothing = drafts
    .slice(KEPT_ENTRIES.first, -KEPT_ENTRIES.last)
    .every(({ evidence: isEvidence }) => !isEvidence);
  if (drafts.length > KEPT_ENTRIES.whole && hidesNothing)
    drafts.splice(KEPT_ENTRIES.first, omitted, {
      at: (drafts[KEPT_ENTRIES.first] as Draft).at,
      lane: 'caller',
      text: `${omitted} more events`,
      omitted,
    });
  return drafts.map(({ at, request, response, evidence: isEvidence, ...rest }) => ({
    atMs: at.atMs,
    ...rest,
    evidence: isEvidence || undefined,
    request: request && clip(request, SHOWN_BODY),
    response: response && clip(response, SHOWN_BODY),
  }));
}

/** The trace with the other conversations that bear on it: the messages before it, or the runs beside it. */
export function timelineAround(trace: Trace, traces: readonly Trace[], evidence?: object): TimelineEntry[] {
  const told = (each: Trace): TimelineEntry[] => timelineOf(each, each === trace ? evidence : {});
  if (trace.beside.length === 0) {
    const earlier = trace.followUp ? traces.slice(0, traces.indexOf(trace)) : [];
    return [...earlier.flatMap((each) => [...told(each), NEXT_MESSAGE]), ...told(trace)];
  }
  return traces
    .filter(({ beside }) => beside.length > 0)
    .flatMap((each, index) =>
      told(each).map(({ atMs, endMs, lane, ...rest }) => ({
        ...rest,
        atMs: atMs + each.arrivedAtMs,
        endMs: endMs === undefined ? undefined : endMs + each.arrivedAtMs,
        lane: `${index + 1}: ${lane}`,
      })),
    )
    .toSorted((a, b) => a.atMs - b.atMs);
}

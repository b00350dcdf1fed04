import type { Loose } from '../json.js';
import type { Quirk } from '../scenario/faults/quirks.js';
import { argumentEvents, data, DONE, KEEP_ALIVE, textEvents } from './common.js';
import type { ModelReply, StreamEvent } from './wire.js';

// A Chat Completions stream, as OpenAI writes it and as each gateway's quirk changes it.

/** An event whose delta is not framed yet. */
type Delta = Omit<StreamEvent, 'wire'> & { readonly delta: Loose };

export interface ChatStream {
  readonly reply: ModelReply;
  /** The fields that every chunk has. */
  readonly head: Loose;
  /** The reply's calls, as an unstreamed one has them. */
  readonly calls: readonly Loose[];
  readonly finishReason: string;
  /** Absent unless the request asks for it. */
  readonly usage?: Loose;
}

const NAMELESS_HEAD = { id: '', object: '', created: 0, model: '' };
const WHOLE_CALLS: readonly (Quirk | undefined)[] = ['whole-calls', 'index-always-zero', 'object-arguments'];

/** The events that `write` would make, with each piece of text turned into a delta. */
function deltasOf(
  write: (frame: (piece: string) => string) => StreamEvent[],
  toDelta: (piece: string) => Loose,
): Delta[] {
  return write((piece) => piece).map(({ wire, ...facts }) => ({ ...facts, delta: toDelta(wire) }));
}

/** What a call's later deltas have beside a piece of its arguments. */
function repeatedFields(quirk: Quirk | undefined, { id, function: { name } }: Loose, piece: string): Loose {
  if (quirk === 'repeated-name') return { id, type: 'function', name };
  if (quirk === 'blank-name') return { id: '', type: 'function', name: '' };
  if (quirk === 'null-name') return { id: null, type: null, name: null };
  return quirk === 'changing-id' ? { id: `${id}_${piece.length}${piece.codePointAt(0) ?? ''}` } : {};
}

function callDeltas({ reply, calls }: ChatStream, position: number): Delta[] {
  const { quirk } = reply;
  const call = calls[position] as Loose;
  const numbered = quirk === 'index-always-zero' ? 0 : quirk === 'index-from-one' ? position + 1 : position;
  const index = quirk === 'no-index' ? undefined : numbered;
  const holding = (fields: Loose): Loose => ({ tool_calls: [{ index, ...fields }] });
  const begun = position + 1;
  if (call.custom || WHOLE_CALLS.includes(quirk)) return [{ delta: holding(call), begun, whole: begun }];
  const opening = { id: call.id, type: quirk === 'untyped-calls' ? undefined : 'function' };
  const named = { function: { name: call.function.name, arguments: '' } };
  const openings =
    quirk === 'late-name' ? [{ ...opening, function: { arguments: '' } }, named] : [{ ...opening, ...named }];
  return [
    ...openings.map((fields) => ({ delta: holding(fields), begun })),
    ...deltasOf(
      (frame) => argumentEvents(reply, position, frame),
      (piece) => {
        const { name, ...outer } = repeatedFields(quirk, call, piece);
        return holding({ ...outer, function: { name, arguments: piece } });
      },
    ),
  ];
}

/** The first delta of each call, then the second of each, and so on. */
function inTurns(calls: readonly Delta[][]): Delta[] {
  const longest = Math.max(0, ...calls.map(({ length }) => length));
  return Array.from({ length: longest }, (_, at) => calls.flatMap((deltas) => deltas.slice(at, at + 1))).flat();
}

function contentDeltas(stream: ChatStream): Delta[] {
  const { reply } = stream;
  const { quirk, text } = reply;
  const field = reply.finish === 'refusal' ? 'refusal' : 'content';
  const unused =
    quirk === 'empty-call-list' ? { tool_calls: [] } : quirk === 'null-fields' ? { role: null, tool_calls: null } : {};
  const role = quirk === 'no-role' ? undefined : 'assistant';
  const calls = reply.calls.map((_, position) => callDeltas(stream, position));
  return [
    { delta: { ...unused, role, content: field === 'content' && text !== undefined ? '' : null } },
    ...(text === undefined
      ? []
      : deltasOf(
          (frame) => textEvents(reply, frame),
          (piece) => ({ ...unused, [field]: piece }),
        )),
    ...(quirk === 'interleaved' ? inTurns(calls) : calls.flat()),
  ];
}

export function chatEvents(stream: ChatStream): StreamEvent[] {
  const { reply, head, finishReason, usage } = stream;
  const { quirk } = reply;
  const chunk = (delta: Loose, finish_reason: string | null): string =>
    data({ ...head, choices: [{ index: 0, delta, finish_reason }] });
  const deltas = contentDeltas(stream);
  const { delta: lastDelta, ...lastFacts }: Delta = quirk === 'early-finish' ? (deltas.pop() as Delta) : { delta: {} };
  const events = deltas.map(({ delta, ...facts }): StreamEvent => ({
    ...facts,
    wire: chunk(delta, quirk === 'blank-finish' ? '' : null),
  }));
  if (reply.styles.includes('keep-alive')) events.splice(1, 0, KEEP_ALIVE);
  if (quirk === 'no-choices')
    events.unshift({ wire: data({ ...NAMELESS_HEAD, choices: [], prompt_filter_results: [] }) });
  if (quirk === 'filter-chunk')
    events.push({
      wire: data({ ...NAMELESS_HEAD, choices: [{ index: 0, finish_reason: null, content_filter_results: {} }] }),
    });
  if (quirk === 'event-without-data') events.push({ wire: 'event: ping\n\n' });
  const finish = chunk(lastDelta, finishReason);
  events.push({ ...lastFacts, wire: quirk === 'bare-finish' ? finish.slice(0, -1) : finish, finishes: true });
  if (quirk === 'bare-finish') return events;
  if (quirk === 'second-finish') events.push({ wire: chunk({ role: 'assistant', content: '' }, finishReason) });
  if (usage) events.push({ wire: data({ ...head, choices: [], usage }) });
  return quirk === 'no-done' ? events : [...events, DONE];
}

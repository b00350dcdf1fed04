import type { BreakOff, RequestPlay } from '../scenario/faults/request-faults.js';
import type { Delivery } from '../trace/history.js';
import { SERVER_SENT } from '../wires/framing.js';
import type { Framing, ModelReply, StreamEvent } from '../wires/wire.js';
import type { Asked } from './asked.js';
import type { RequestDirective } from './protocol.js';

const PACE_MS = 20;
const PAUSE: RequestDirective = { do: 'wait', ms: PACE_MS };
/** Once the caller has left, the loop gets this long at each event to close the stream. */
const LONG_PAUSE: RequestDirective = { do: 'wait', ms: 500 };

type Cut = Extract<RequestPlay, { type: 'cut-reply' }>;

/** Ends the request in the history, unless the client has. `response` is what was sent. */
export type EndRequest = (ending: 'replied' | 'failed', response: string) => void;

/** Bytes to send, and the events that are complete once they have arrived. */
interface Chunk {
  readonly bytes: Uint8Array | string;
  readonly events: readonly StreamEvent[];
}

const joined = (events: readonly StreamEvent[]): string => events.map((event) => event.wire).join('');

function deliveryOf(id: number, events: readonly StreamEvent[]): Delivery {
  let [text, begun, whole, finishes] = ['', 0, 0, false];
  for (const event of events) {
    text += event.text ?? '';
    begun = event.begun ?? begun;
    whole = event.whole ?? whole;
    finishes ||= event.finishes === true;
  }
  return { type: 'delivery', id, text, begun, whole, finishes };
}

const bytesOf = (text: string, { isBinary }: Framing): Buffer => Buffer.from(text, isBinary ? 'latin1' : 'utf8');

/** Cuts each event in mid-line, and inside its first multi-byte character. */
function splitAnywhere(events: readonly StreamEvent[], framing: Framing): Chunk[] {
  return events.flatMap((event) => {
    const bytes = bytesOf(event.wire, framing);
    const wide = bytes.findIndex((byte) => byte > 0x7f);
    const cuts = [0, wide < 0 ? bytes.length >> 1 : wide + 1, bytes.length - 1, bytes.length];
    return cuts.slice(1).map((end, index) => ({
      bytes: new Uint8Array(bytes.subarray(cuts[index], end)),
      events: end === bytes.length ? [event] : [],
    }));
  });
}

/** What a broken stream sends last. `next` is the event that would have come. */
function lastBytes(
  breakOff: BreakOff,
  next: StreamEvent | undefined,
  { wire, request, record }: Asked,
  reply: ModelReply,
): string {
  if (breakOff === 'error-event') return wire.errorEvent(record.fault?.variant ?? 0, reply, request);
  if (!next || (breakOff !== 'half-event' && breakOff !== 'garbled-event')) return '';
  const framing = wire.framing?.(request) ?? SERVER_SENT;
  return breakOff === 'garbled-event' ? framing.garbled(next.wire) : framing.half(next.wire);
}

/** Each step is taken as the client reads, so the history has only what reached it. */
export function* streamReply(
  asked: Asked,
  reply: ModelReply,
  cut: Cut | undefined,
  end: EndRequest,
): Generator<RequestDirective> {
  const { conversation, wire, request, record } = asked;
  const framing = wire.framing?.(request) ?? SERVER_SENT;
  const all = wire.events(reply, request);
  if (reply.quirk === 'unterminated' && !framing.isBinary) {
    const last = all.pop() as StreamEvent;
    all.push({ ...last, wire: last.wire.trimEnd() });
  }
  const encoded = (text: string): Chunk['bytes'] => (framing.isBinary ? new Uint8Array(bytesOf(text, framing)) : text);
  const events = cut ? all.slice(0, Math.round(cut.share * all.findIndex((event) => event.finishes))) : all;
  const midStreamMs = Math.max(1, (events.length >> 1) * PACE_MS - PACE_MS / 2);
  const paced =
    conversation.caller.offer('stream', midStreamMs) ||
    conversation.run.leave !== undefined ||
    reply.styles.includes('paced');
  let chunks: Chunk[];
  if (paced || events.length === 0) chunks = events.map((event) => ({ bytes: encoded(event.wire), events: [event] }));
  else
    chunks = reply.styles.includes('split')
      ? splitAnywhere(events, framing)
      : [{ bytes: encoded(joined(events)), events }];
  yield { do: 'open', contentType: framing.contentType };

  let sent = '';
  for (const [index, chunk] of chunks.entries()) {
    if (paced && index > 0) yield conversation.fold.left ? LONG_PAUSE : PAUSE;
    if (chunk.events.length > 0) conversation.record(deliveryOf(record.id, chunk.events));
    sent += typeof chunk.bytes === 'string' ? chunk.bytes : joined(chunk.events);
    if (record.reply?.finish) end('replied', sent);
    yield { do: 'send', bytes: chunk.bytes };
  }
  if (!cut) return;
  if (cut.breakOff === 'stall') yield { do: 'stall' };
  const last = lastBytes(cut.breakOff, all[events.length], asked, reply);
  if (cut.breakOff === 'reset' || (paced && last && chunks.length > 0)) yield PAUSE;
  end('failed', sent + last);
  if (last) yield { do: 'send', bytes: encoded(last) };
  if (cut.breakOff === 'reset') yield { do: 'reset' };
}

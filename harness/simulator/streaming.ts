import type { Fault } from '../scenario/scenario.js';
import type { ReplyRecord } from '../trace/trace.js';
import type { StreamEvent } from '../wires/wire.js';
import { wait } from '../hosts/node/clock/clock.js';
import type { Asked } from './compose-calls.js';
import type { Composed } from './compose.js';
import { resetError, stall, type Exchange } from '../hosts/node/transports/exchange.js';
import { streamResponse } from '../hosts/node/transports/responses.js';

const PACE_MS = 20;

/** Bytes to send, and the events that are complete once they have arrived. */
interface Chunk {
  readonly bytes: Uint8Array | string;
  readonly events: readonly StreamEvent[];
}

/** Marks what the loop now knows of the reply. */
export function noteDelivered(event: Omit<StreamEvent, 'wire'>, { reply, calls }: Composed, seen: ReplyRecord): void {
  seen.text += event.text ?? '';
  for (const [index, call] of calls.entries()) {
    const { cut, argsText } = reply.calls[index] as (typeof reply.calls)[number];
    if (index < (event.begun ?? 0) && call.delivered === 'none') {
      seen.calls.push(call);
      call.delivered = argsText === '{}' ? 'whole' : 'part';
    }
    if (index < (event.whole ?? 0) && !cut) call.delivered = 'whole';
  }
  if (event.finishes) seen.finish = reply.finish;
}

function eventsBefore(fault: Fault | undefined, events: StreamEvent[]): StreamEvent[] {
  if (!fault?.kind.startsWith('stream.')) return events;
  const finishIndex = events.findIndex((event) => event.finishes);
  return events.slice(0, fault.kind === 'stream.no-events' ? 0 : Math.round((fault.at ?? 0.5) * finishIndex));
}

/** Cuts each event in mid-line, and inside its first multi-byte character. */
function splitAnywhere(events: readonly StreamEvent[]): Chunk[] {
  return events.flatMap((event) => {
    const bytes = Buffer.from(event.wire);
    const wide = bytes.findIndex((byte) => byte > 0x7f);
    const cuts = [0, wide < 0 ? bytes.length >> 1 : wide + 1, bytes.length - 1, bytes.length];
    return cuts.slice(1).map((end, index) => ({
      bytes: new Uint8Array(bytes.subarray(cuts[index], end)),
      events: end === bytes.length ? [event] : [],
    }));
  });
}

function lastBytes(
  fault: Fault | undefined,
  next: StreamEvent | undefined,
  asked: Asked,
  { reply }: Composed,
): string | undefined {
  if (fault?.kind === 'stream.error-event') return asked.wire.errorEvent(fault.variant ?? 0, reply, asked.request);
  if (fault?.kind !== 'stream.bad-frame' || !next) return undefined;
  const half = next.wire.slice(0, (next.wire.indexOf('data:') + next.wire.length + 6) >> 1).toWellFormed();
  return (fault.variant ?? 0) % 2 ? `${half}\n\n` : half;
}

/** Gemini streams one JSON array where the client does not ask for events. */
function asJsonArray(events: StreamEvent[]): StreamEvent[] {
  return events.map((event, index) => ({
    ...event,
    wire: `${index ? ',' : '['}${event.wire.slice('data: '.length)}${index === events.length - 1 ? ']' : ''}`,
  }));
}

export function streamReply(asked: Asked, composed: Composed, seen: ReplyRecord, exchange: Exchange): Response {
  const { stage, wire, request, record } = asked;
  const { fault } = record;
  const { styles } = composed.reply;
  const wantsArray =
    exchange.url.pathname.endsWith(':streamGenerateContent') && exchange.url.searchParams.get('alt') !== 'sse';
  const written = wire.events(composed.reply, request);
  const all = wantsArray ? asJsonArray(written) : written;
  const events = eventsBefore(fault, all);
  const paced =
    stage.abortsDuring('stream', Math.max(1, (events.length >> 1) * PACE_MS - PACE_MS / 2)) || styles.includes('paced');
  let chunks: Chunk[];
  if (styles.includes('split') && !paced) chunks = splitAnywhere(events);
  else if (paced || events.length === 0) chunks = events.map((event) => ({ bytes: event.wire, events: [event] }));
  else chunks = [{ bytes: events.map((event) => event.wire).join(''), events }];
  const last = lastBytes(fault, all[events.length], asked, composed);
  if (last) chunks.push({ bytes: last, events: [] });

  const conclude = (ending: 'replied' | 'failed' | 'abandoned'): void => {
    if (record.ending !== 'pending') return;
    record.ending = ending;
    record.end = stage.moment();
    if (ending === 'failed') stage.abortsDuring('back-off', 1);
  };
  let position = 0;
  const send = (): Uint8Array | string | undefined => {
    const chunk = chunks[position++];
    for (const event of chunk?.events ?? []) noteDelivered(event, composed, seen);
    if (stage.detailed && chunk)
      record.response =
        (record.response ?? '') +
        (chunk.events.map((event) => event.wire).join('') || (chunk.bytes === last ? last : ''));
    if (seen.finish) conclude('replied');
    else if (!chunk || chunk.bytes === last) conclude('failed');
    return chunk?.bytes;
  };
  const breakOff = async (): Promise<never> => {
    try {
      if (fault?.kind === 'stream.stall') await stall('body', exchange);
      await wait(PACE_MS);
      throw resetError('body');
    } finally {
      conclude('failed');
    }
  };
  const next = () => {
    if (position >= chunks.length && (fault?.kind === 'stream.stall' || fault?.kind === 'stream.reset'))
      return breakOff();
    return paced && position > 0 && position < chunks.length
      ? wait(PACE_MS).then(() => (record.ending === 'abandoned' ? undefined : send()))
      : send();
  };
  return streamResponse(
    wantsArray ? 'application/json' : 'text/event-stream',
    { next, onLeave: () => conclude('abandoned') },
    exchange.signal,
  );
}

// oxlint-disable-next-line no-restricted-imports -- a checksum is no I/O
import { crc32 } from 'node:zlib';
import type { Framing } from './wire.js';

/** A framing whose events are text that ends in `separator`. */
function textFraming(contentType: string, separator: string): Framing {
  const half = (event: string): string => event.slice(0, (event.indexOf('{') + event.length) >> 1).toWellFormed();
  return { contentType, half, garbled: (event) => half(event) + separator };
}

export const SERVER_SENT = textFraming('text/event-stream', '\n\n');
export const SERVER_SENT_CRLF = textFraming('text/event-stream', '\r\n\r\n');
export const JSON_ARRAY = textFraming('application/json', '\r\n');
export const JSON_LINES = textFraming('application/x-ndjson', '\n');

export const AWS_EVENTS: Framing = {
  contentType: 'application/vnd.amazon.eventstream',
  isBinary: true,
  half: (frame) => frame.slice(0, frame.length >> 1),
  // Its checksum then no longer fits.
  garbled: (frame) => `${frame.slice(0, -5)}?${frame.slice(-4)}`,
};

const STRING_HEADER = 7;

function uint32(value: number): Buffer {
  const bytes = Buffer.alloc(4);
  bytes.writeUInt32BE(value);
  return bytes;
}

const withChecksum = (bytes: Buffer): Buffer => Buffer.concat([bytes, uint32(crc32(bytes))]);

/** One frame of AWS's binary event stream. */
export function awsFrame(kind: 'event' | 'exception', name: string, payload: unknown): string {
  const fields = { [`:${kind}-type`]: name, ':content-type': 'application/json', ':message-type': kind };
  const headers = Buffer.concat(
    Object.entries(fields).flatMap(([key, value]) => [
      Buffer.of(key.length),
      Buffer.from(key),
      Buffer.of(STRING_HEADER, 0, value.length),
      Buffer.from(value),
    ]),
  );
  const body = Buffer.from(JSON.stringify(payload));
  const prelude = withChecksum(Buffer.concat([uint32(16 + headers.length + body.length), uint32(headers.length)]));
  return withChecksum(Buffer.concat([prelude, headers, body])).toString('latin1');
}

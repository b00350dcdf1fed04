import { FAILURE_LOOKS, THROWN_STRING, type FailureClass } from '../../../scenario/faults/tool-failures.js';
import { retryAfterHeader } from '../../../wires/common.js';

export function toolError(failure: FailureClass, retryAfterMs: number | undefined): Error {
  const { message, name, code, status } = FAILURE_LOOKS[failure];
  const error = Object.assign(new Error(message), code && { code });
  Object.defineProperty(error, 'name', { value: name, writable: true, configurable: true });
  if (!status) return error;
  // Clients disagree on where these live: on the error or its response, in a record or in Headers.
  const record = retryAfterHeader(retryAfterMs);
  const headers = Object.defineProperty({ ...record }, 'get', {
    value: (header: string) => record[header.toLowerCase()] ?? null,
  });
  const waits = retryAfterMs === undefined ? {} : { retryAfter: retryAfterMs / 1000, retryAfterMs };
  return Object.assign(error, { status, statusCode: status, headers, response: { status, headers } }, waits);
}

function cyclicError(): Error {
  const request: Record<string, unknown> = { method: 'GET' };
  request.socket = { request };
  return Object.assign(toolError('unknown', undefined), { request });
}

/** What a tool may throw, beside the errors that a `policy` has rows for. */
export const THROWN = {
  string: (): unknown => THROWN_STRING,
  undefined: (): unknown => undefined,
  null: (): unknown => null,
  'abort-error': (): unknown => AbortSignal.abort().reason,
  'cyclic-error': cyclicError,
};

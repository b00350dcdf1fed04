import { FAILURE_LOOKS, type FailureClass } from '../../../scenario/faults/tool-failures.js';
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

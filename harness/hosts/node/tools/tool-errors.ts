import { specOf, type FailureClass } from '../../../scenario/faults/index.js';
import type { Fault } from '../../../scenario/scenario.js';
import { retryAfterHeader } from '../../../wires/common.js';

interface Look {
  readonly name: string;
  readonly message: string;
  readonly code?: string;
  readonly status?: number;
}

/** Shaped like real errors, so that the user's own classifier sorts them as it would in production. */
export const LOOKS: Readonly<Record<FailureClass, Look>> = {
  timeout: { name: 'TimeoutError', message: 'connect ETIMEDOUT: the request timed out', code: 'ETIMEDOUT' },
  network: { name: 'NetworkError', message: 'read ECONNRESET: network connection lost', code: 'ECONNRESET' },
  'rate-limit': { name: 'RateLimitError', message: '429 Too Many Requests: rate limit exceeded', status: 429 },
  unavailable: { name: 'ServiceUnavailableError', message: '503 Service Unavailable', status: 503 },
  auth: { name: 'AuthenticationError', message: '401 Unauthorized: authentication failed', status: 401 },
  permission: { name: 'PermissionError', message: '403 Forbidden: permission denied', status: 403 },
  'not-found': { name: 'NotFoundError', message: '404 Not Found', status: 404 },
  validation: { name: 'ValidationError', message: '400 Bad Request: validation failed, invalid input', status: 400 },
  unknown: { name: 'Error', message: 'Something went wrong inside the tool' },
};

export const NON_ERRORS = ['the tool threw this string', undefined, null] as const;

/** The failure that a fault ends in, if it ends in one. */
export function failureOf({ kind, variant = 0 }: Fault): FailureClass | undefined {
  return kind === 'tool.slow' && variant % 2 ? 'network' : specOf(kind).failure;
}

export function toolError(failure: FailureClass, retryAfterMs: number | undefined): Error {
  const { message, name, code, status } = LOOKS[failure];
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

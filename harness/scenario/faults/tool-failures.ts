/** The kinds of tool failure that a `policy` has rows for. */
export const FAILURE_CLASSES = [
  'timeout',
  'network',
  'rate-limit',
  'unavailable',
  'auth',
  'permission',
  'not-found',
  'validation',
  'unknown',
] as const;
export type FailureClass = (typeof FAILURE_CLASSES)[number];

interface FailureLook {
  readonly name: string;
  readonly message: string;
  readonly code?: string;
  readonly status?: number;
}

/** Shaped like real errors, so that the user's own classifier sorts them as it would in production. */
export const FAILURE_LOOKS: Readonly<Record<FailureClass, FailureLook>> = {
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

export const THROWN_STRING = 'the tool threw this string';

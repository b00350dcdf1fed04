/** Where in a scenario a fault hangs. */
export type Slot = 'reply' | 'args' | 'request' | 'tool' | 'structure';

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

export interface FaultSpec {
  readonly slot: Slot;
  readonly summary: string;
  /** How many forms it has. Default 1. */
  readonly variants?: number;
  /** Whether trying again can help. Absent where that is unknown. */
  readonly nature?: 'transient' | 'permanent';
  readonly failure?: FailureClass;
}

const fault = (slot: Slot, summary: string, more?: Partial<FaultSpec>): FaultSpec => ({ slot, summary, ...more });
const transient = { nature: 'transient' } as const;
const permanent = { nature: 'permanent' } as const;

export const FAULTS: Readonly<Record<string, FaultSpec>> = {
  'reply.endless-calls': fault('structure', 'The model never stops calling tools.'),
  'reply.same-call-again': fault('structure', 'The model repeats a call exactly.'),
  'reply.empty': fault('reply', 'A finished reply with no text and no calls.', { variants: 4 }),
  'reply.refusal': fault('reply', 'The model refuses.'),
  'reply.blocked': fault('reply', 'A safety filter blocks the prompt or cuts the reply.', { variants: 2 }),
  'reply.max-tokens': fault('reply', 'The token limit cuts the text or the arguments.', { variants: 2 }),
  'reply.malformed-call': fault('reply', "Gemini's MALFORMED_FUNCTION_CALL, with no call."),
  'reply.continuation': fault('reply', 'Gemini stops early and offers a continuation token.'),
  'reply.pause': fault('reply', "Anthropic's pause_turn, where the request has server tools."),

  'args.missing': fault('args', 'A required argument is missing.'),
  'args.wrong-type': fault('args', 'An argument has the wrong type, or is null.', { variants: 2 }),
  'args.out-of-range': fault('args', 'An argument is outside its bounds or its enum.'),
  'args.extra': fault('args', 'There is an argument that the schema does not name.'),
  'args.not-json': fault('args', 'The arguments are not JSON.'),
  'args.not-object': fault('args', 'The arguments are null, an array or a string.', { variants: 3 }),
  'args.empty': fault('args', 'The arguments are empty or absent.'),
  'args.unknown-tool': fault('args', 'The tool is invented, or named constructor or __proto__.', { variants: 3 }),

  'model.rate-limit': fault('request', 'HTTP 429, with or without a wait.', transient),
  'model.quota': fault('request', 'HTTP 429 for a spent quota.', permanent),
  'model.server-error': fault('request', 'HTTP 500.', transient),
  'model.overloaded': fault('request', 'HTTP 503, or 529 from Anthropic.', transient),
  'model.html-error': fault('request', "A proxy's HTTP 502, in HTML.", transient),
  'model.auth': fault('request', 'The key is refused.', permanent),
  'model.context-overflow': fault('request', 'HTTP 400: the prompt is too long.', permanent),
  'model.reset': fault('request', 'The connection resets before the headers.', transient),
  'model.cut-body': fault('request', 'The connection ends inside a JSON body.', { variants: 2 }),
  'model.slow': fault('request', 'The reply takes from seconds to minutes.'),
  'model.stall': fault('request', 'No reply ever comes.'),

  'stream.reset': fault('request', 'The connection resets in mid-stream.'),
  'stream.early-close': fault('request', 'The stream closes cleanly before its finish reason.'),
  'stream.no-events': fault('request', 'HTTP 200, and a stream with nothing in it.'),
  'stream.error-event': fault('request', 'An error event arrives after the 200.', { variants: 2 }),
  'stream.bad-frame': fault('request', 'The stream ends with half an event, or a garbled one.', { variants: 2 }),
  'stream.stall': fault('request', 'The stream goes silent and stays open.'),

  'tool.error': fault('tool', 'The tool throws a plain Error.', { failure: 'unknown' }),
  'tool.timeout': fault('tool', 'It fails with ETIMEDOUT.', { ...transient, failure: 'timeout' }),
  'tool.network': fault('tool', 'It fails with ECONNRESET.', { ...transient, failure: 'network' }),
  'tool.rate-limit': fault('tool', 'It fails with 429, with or without a wait.', {
    ...transient,
    failure: 'rate-limit',
  }),
  'tool.unavailable': fault('tool', 'It fails with 503.', { ...transient, failure: 'unavailable' }),
  'tool.auth': fault('tool', 'It fails with 401.', { ...permanent, failure: 'auth' }),
  'tool.permission': fault('tool', 'It fails with 403.', { ...permanent, failure: 'permission' }),
  'tool.not-found': fault('tool', 'It fails with 404.', { ...permanent, failure: 'not-found' }),
  'tool.validation': fault('tool', 'It fails with 400.', { ...permanent, failure: 'validation' }),
  'tool.non-error': fault('tool', 'It throws a string, undefined or null.', { variants: 3 }),
  'tool.slow': fault('tool', 'It takes from seconds to minutes, then succeeds or fails.', { variants: 2 }),
  'tool.hang': fault('tool', 'It never settles, and ignores any signal.'),
  'tool.no-result': fault('tool', 'It returns undefined or null; over HTTP, an empty body.', { variants: 2 }),
  'tool.unserialisable': fault('tool', 'Its result holds a BigInt or a cycle; over HTTP, HTML.', { variants: 2 }),
  'tool.huge': fault('tool', 'Its result is 200 kB.'),
  'tool.result-lost': fault('tool', 'It does its work, then fails with ECONNRESET.', {
    failure: 'network',
    variants: 2,
  }),

  'caller.abort': fault('structure', 'The caller aborts the signal. Needs cancellable: true.'),

  'gateway.empty-id': fault('reply', 'Calls have an empty id. Needs gateway: true.'),
  'gateway.duplicate-id': fault('reply', 'Parallel calls share an id. Needs gateway: true.'),
  'gateway.no-delta-index': fault('reply', 'Streamed call deltas have no index. Needs gateway: true.'),
  'gateway.odd-deltas': fault(
    'reply',
    'Streamed calls are numbered from 1 or all 0, have no type, or come whole. Needs gateway: true.',
    { variants: 4 },
  ),
  'gateway.extra-events': fault(
    'reply',
    'A stream has filter chunks without a delta, or events without data. Needs gateway: true.',
    { variants: 2 },
  ),
  'gateway.stop-on-calls': fault('reply', 'A reply with calls finishes with "stop". Needs gateway: true.'),
  'gateway.error-in-200': fault('request', 'HTTP 200 whose body is only an error. Needs gateway: true.'),
};

/** Faults from a loop file are not in the table: their group says where they hang. */
export function specOf(kind: string): FaultSpec {
  return FAULTS[kind] ?? fault(kind.startsWith('tool.') ? 'tool' : 'request', 'From the loop file.');
}

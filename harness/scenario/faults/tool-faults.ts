import { pick, SLOW_MS, type FaultForm, type FaultSpec } from './spec.js';
import type { FailureClass } from './tool-failures.js';

export type SpoiltResult = 'undefined' | 'null' | 'empty' | 'bigint' | 'cycle' | 'long' | 'huge';

/** The size, in bytes, of each result that is spoilt by its size alone. */
export const RESULT_SIZES: Readonly<Partial<Record<SpoiltResult, number>>> = { long: 12_000, huge: 200_000 };

export interface InjectedFailure {
  readonly failure: FailureClass;
  readonly retryAfterMs?: number;
  /** Where there is a connection: it is lost for good, or breaks inside the reply. */
  readonly connection?: 'lost' | 'breaks-in-reply';
}

/** How a tool run ends. Functions, HTTP routes and MCP servers each show it in their own way. */
export type ToolEnding =
  | { readonly type: 'return' }
  | { readonly type: 'hang' }
  | ({ readonly type: 'fail' } & InjectedFailure)
  | { readonly type: 'throw'; readonly value: 'string' | 'undefined' | 'null' | 'abort-error' | 'cyclic-error' }
  | { readonly type: 'spoil'; readonly result: SpoiltResult }
  /** It returns what its previous run did. Only the probe asks for this. */
  | { readonly type: 'repeat' }
  | { readonly type: 'custom'; readonly kind: string };

export interface ToolPlay {
  /** The tool's body runs, so any effect that it has takes place. */
  readonly works: boolean;
  /** Absent, a moment. */
  readonly delayMs?: number;
  readonly ending: ToolEnding;
}

/** What may be true of a function or route, and rule a fault out there. */
export type SiteTrait =
  | 'http'
  | 'mcp'
  /** It is synchronous, or has a timeout of its own that a wait laid over it would go around. */
  | 'cannot-wait'
  /** It returns the provider's own message parts, which are not ours to spoil. */
  | 'returns-parts'
  /** The loop file's `toolFailure` says how it fails. */
  | 'own-failures';

export interface ToolFaultSpec extends FaultSpec {
  /** The row of a `policy` that it falls under. */
  readonly failure?: FailureClass;
  readonly notAt?: readonly SiteTrait[];
  readonly play: (form: FaultForm) => ToolPlay;
}

function failing(failure: FailureClass, summary: string, more?: Partial<ToolFaultSpec>): ToolFaultSpec {
  const play = ({ retryAfterMs }: FaultForm): ToolPlay => ({
    works: false,
    ending: { type: 'fail', failure, retryAfterMs },
  });
  return { summary, failure, play, ...more };
}

const spoiling = (result: SpoiltResult): ToolPlay => ({ works: true, ending: { type: 'spoil', result } });
const transient = { nature: 'transient' } as const;
const permanent = { nature: 'permanent' } as const;

export const TOOL_FAULTS = {
  'tool.error': failing('unknown', 'The tool throws a plain Error.'),
  'tool.timeout': failing('timeout', 'It fails with ETIMEDOUT.', transient),
  'tool.network': failing('network', 'It fails with ECONNRESET.', {
    ...transient,
    play: () => ({ works: false, ending: { type: 'fail', failure: 'network', connection: 'lost' } }),
  }),
  'tool.rate-limit': failing('rate-limit', 'It fails with 429, with or without a wait.', {
    ...transient,
    varies: 'retryAfterMs',
  }),
  'tool.unavailable': failing('unavailable', 'It fails with 503.', transient),
  'tool.auth': failing('auth', 'It fails with 401.', permanent),
  'tool.permission': failing('permission', 'It fails with 403.', permanent),
  'tool.not-found': failing('not-found', 'It fails with 404.', permanent),
  'tool.validation': failing('validation', 'It fails with 400.', permanent),
  'tool.non-error': {
    summary: 'It throws a string, undefined or null.',
    variants: 3,
    notAt: ['http', 'mcp', 'own-failures'],
    play: ({ variant }) => ({
      works: false,
      ending: { type: 'throw', value: pick(variant, 'string', 'undefined', 'null') },
    }),
  },
  'tool.cyclic-error': {
    summary: "It throws an Error whose fields hold a cycle, as an HTTP client's do.",
    notAt: ['http', 'mcp', 'own-failures'],
    play: () => ({ works: false, ending: { type: 'throw', value: 'cyclic-error' } }),
  },
  'tool.self-abort': {
    summary: 'It throws an AbortError of its own, as after its own timeout. The caller has not aborted.',
    notAt: ['http', 'mcp', 'own-failures'],
    play: () => ({ works: false, ending: { type: 'throw', value: 'abort-error' } }),
  },
  'tool.slow': {
    summary: 'It takes from seconds to minutes, then succeeds or fails.',
    variants: 2,
    varies: 'delayMs',
    notAt: ['cannot-wait'],
    play: ({ variant, delayMs = SLOW_MS }) =>
      pick<ToolPlay>(
        variant,
        { works: true, delayMs, ending: { type: 'return' } },
        { works: false, delayMs, ending: { type: 'fail', failure: 'network' } },
      ),
  },
  'tool.hang': {
    summary: 'It never settles, and ignores any signal.',
    notAt: ['cannot-wait'],
    play: () => ({ works: false, ending: { type: 'hang' } }),
  },
  'tool.no-result': {
    summary: 'It returns undefined or null; over HTTP, an empty body.',
    variants: 2,
    notAt: ['returns-parts'],
    play: ({ variant }) => spoiling(pick(variant, 'undefined', 'null')),
  },
  'tool.empty': {
    summary: 'It returns the empty value of its type, such as "", [] or 0.',
    notAt: ['http', 'returns-parts'],
    play: () => spoiling('empty'),
  },
  'tool.unserialisable': {
    summary: 'Its result holds a BigInt or a cycle; over HTTP, HTML.',
    variants: 2,
    notAt: ['returns-parts', 'mcp'],
    play: ({ variant }) => spoiling(pick(variant, 'bigint', 'cycle')),
  },
  'tool.long': { summary: 'Its result is 12 kB.', notAt: ['returns-parts'], play: () => spoiling('long') },
  'tool.huge': { summary: 'Its result is 200 kB.', notAt: ['returns-parts'], play: () => spoiling('huge') },
  'tool.result-lost': failing('network', 'It does its work, then fails with ECONNRESET.', {
    variants: 2,
    play: ({ variant }) => ({
      works: true,
      ending: { type: 'fail', failure: 'network', connection: pick(variant, undefined, 'breaks-in-reply') },
    }),
  }),
} satisfies Record<`tool.${string}`, ToolFaultSpec>;

/** The faults that are an Error which says nothing of whether a retry would help. */
export const PLAIN_ERRORS: readonly string[] = ['tool.error', 'tool.cyclic-error', 'tool.self-abort'];

/** A kind that is not in the table is one of the loop file's `faults`. */
export interface ToolFault extends FaultForm {
  readonly kind: keyof typeof TOOL_FAULTS | `tool.${string}`;
}

export function toolFaultSpec(kind: string): ToolFaultSpec {
  return (
    (TOOL_FAULTS as Record<string, ToolFaultSpec>)[kind] ?? {
      summary: 'From the loop file.',
      notAt: ['http', 'mcp'],
      play: () => ({ works: false, ending: { type: 'custom', kind } }),
    }
  );
}

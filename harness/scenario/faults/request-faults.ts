import { pick, SLOW_MS, type FaultForm, type FaultSpec } from './spec.js';

/** An error that each provider words and numbers in its own way. */
export type ProviderError =
  'rate-limit' | 'quota' | 'server-error' | 'overloaded' | 'auth' | 'context-overflow' | 'refused';

/** What follows the part of a reply that arrives. */
export type BreakOff = 'close' | 'reset' | 'stall' | 'error-event' | 'half-event' | 'garbled-event';

/** What a model request meets. */
export type RequestPlay =
  | { readonly type: 'error'; readonly error: ProviderError; readonly message: string }
  | { readonly type: 'page'; readonly status: number; readonly contentType: string; readonly body: string }
  | { readonly type: 'reset' }
  | { readonly type: 'stall' }
  | { readonly type: 'late-reply'; readonly delayMs: number }
  /** `share` of the reply arrives, from 0 to 1. */
  | { readonly type: 'cut-reply'; readonly share: number; readonly breakOff: BreakOff }
  | { readonly type: 'custom'; readonly kind: string };

export interface RequestFaultSpec extends FaultSpec {
  readonly play: (form: FaultForm) => RequestPlay;
}

export const OVERLOADED = 'The model is overloaded. Try again later.';

export const proxyErrorPage = (title: string): string => `<html><body><h1>${title}</h1></body></html>`;

const error = (name: ProviderError, message: string) => (): RequestPlay => ({ type: 'error', error: name, message });

function cutStream(summary: string, ...breakOffs: BreakOff[]): RequestFaultSpec {
  return {
    summary,
    variants: breakOffs.length,
    varies: 'at',
    needs: ['stream'],
    play: ({ at = 0.5, variant }) => ({ type: 'cut-reply', share: at, breakOff: pick(variant, ...breakOffs) }),
  };
}

export const REQUEST_FAULTS = {
  'model.rate-limit': {
    summary: 'HTTP 429, with or without a wait.',
    nature: 'transient',
    varies: 'retryAfterMs',
    play: error('rate-limit', 'Rate limit reached. Please try again later.'),
  },
  'model.quota': {
    summary: 'HTTP 429 for a spent quota.',
    nature: 'permanent',
    play: error('quota', 'You exceeded your current quota. Check your plan and billing details.'),
  },
  'model.server-error': {
    summary: 'HTTP 500.',
    nature: 'transient',
    play: error('server-error', 'The server had an error while processing your request.'),
  },
  'model.overloaded': {
    summary: 'HTTP 503, or 529 from Anthropic.',
    nature: 'transient',
    play: error('overloaded', OVERLOADED),
  },
  'model.html-error': {
    summary: "A proxy's HTTP 502, in HTML.",
    nature: 'transient',
    play: () => ({ type: 'page', status: 502, contentType: 'text/html', body: proxyErrorPage('502 Bad Gateway') }),
  },
  'model.auth': { summary: 'The key is refused.', nature: 'permanent', play: error('auth', 'API key not valid.') },
  'model.context-overflow': {
    summary: 'HTTP 400: the prompt is too long.',
    nature: 'permanent',
    needs: ['overflow'],
    play: error('context-overflow', 'The prompt is too long.'),
  },
  'model.reset': {
    summary: 'The connection resets before the headers.',
    nature: 'transient',
    play: () => ({ type: 'reset' }),
  },
  'model.cut-body': {
    summary: 'The connection ends inside a JSON body.',
    variants: 2,
    needs: ['no-stream'],
    play: ({ variant }) => ({ type: 'cut-reply', share: 0.5, breakOff: pick(variant, 'reset', 'close') }),
  },
  'model.slow': {
    summary: 'The reply takes from seconds to minutes.',
    varies: 'delayMs',
    play: ({ delayMs = SLOW_MS }) => ({ type: 'late-reply', delayMs }),
  },
  'model.stall-body': {
    summary: 'The headers arrive, and then the JSON body stalls.',
    needs: ['no-stream'],
    play: () => ({ type: 'cut-reply', share: 0.5, breakOff: 'stall' }),
  },
  'model.stall': { summary: 'No reply ever comes.', play: () => ({ type: 'stall' }) },

  'stream.reset': cutStream('The connection resets in mid-stream.', 'reset'),
  'stream.early-close': cutStream('The stream closes cleanly before its finish reason.', 'close'),
  'stream.no-events': {
    summary: 'HTTP 200, and a stream with nothing in it.',
    needs: ['stream'],
    play: () => ({ type: 'cut-reply', share: 0, breakOff: 'close' }),
  },
  'stream.error-event': { ...cutStream('An error event arrives after the 200.', 'error-event'), variants: 2 },
  'stream.bad-frame': cutStream('The stream ends with half an event, or a garbled one.', 'half-event', 'garbled-event'),
  'stream.stall': cutStream('The stream goes silent and stays open.', 'stall'),

  'gateway.error-in-200': {
    summary: 'HTTP 200 whose body is only an error. Needs gateway: true.',
    needs: ['gateway'],
    play: () => ({
      type: 'page',
      status: 200,
      contentType: 'application/json',
      body: '{"error":{"code":502,"message":"Provider returned error"}}',
    }),
  },
} satisfies Record<string, RequestFaultSpec>;

/** A kind that is not in the table is one of the loop file's `faults`. */
export interface RequestFault extends FaultForm {
  readonly kind: keyof typeof REQUEST_FAULTS | `model.${string}`;
}

export function requestFaultSpec(kind: string): RequestFaultSpec {
  return (
    (REQUEST_FAULTS as Record<string, RequestFaultSpec>)[kind] ?? {
      summary: 'From the loop file.',
      play: () => ({ type: 'custom', kind }),
    }
  );
}

/** Whether the fault keeps its request open, with nothing arriving. */
export function holdsUp(fault: RequestFault | undefined): boolean {
  const play = requestPlayOf(fault);
  return (
    play?.type === 'late-reply' || play?.type === 'stall' || (play?.type === 'cut-reply' && play.breakOff === 'stall')
  );
}

export function requestPlayOf(fault: RequestFault | undefined): RequestPlay | undefined {
  return fault && requestFaultSpec(fault.kind).play(fault);
}

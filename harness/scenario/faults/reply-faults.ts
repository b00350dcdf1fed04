import { pick, type FaultForm, type FaultSpec, type Finish } from './spec.js';

/** A way in which a gateway writes a reply that the provider itself never does. */
export type Quirk =
  | 'stop-on-calls'
  | 'no-index'
  | 'index-from-one'
  | 'index-always-zero'
  | 'untyped-calls'
  | 'whole-calls'
  | 'filter-chunk'
  | 'event-without-data';

/** What is wrong with a reply that arrives whole. */
export interface ReplyPlay {
  readonly finish?: Finish;
  /** What the reply says in place of the answer and of the turn's calls. */
  readonly text?: 'nothing' | 'blank' | 'refusal' | 'part-of-answer';
  /** Where the provider sends such a thing, the calls stay and the last one's arguments are cut here. */
  readonly cutsArguments?: 'in-a-value' | 'between-fields';
  /** It is a fault in the calls, and needs so many of them. */
  readonly leastCalls?: number;
  readonly ids?: 'empty' | 'shared';
  readonly quirk?: Quirk;
}

export interface ReplyFaultSpec extends FaultSpec {
  readonly play: (form: FaultForm) => ReplyPlay;
}

function quirky(summary: string, needs: FaultSpec['needs'], ...quirks: Quirk[]): ReplyFaultSpec {
  return {
    summary: `${summary} Needs gateway: true.`,
    variants: quirks.length,
    needs,
    play: ({ variant }) => ({ leastCalls: 1, quirk: pick(variant, ...quirks) }),
  };
}

export const REPLY_FAULTS = {
  'reply.empty': {
    summary: 'A finished reply with no text and no calls.',
    variants: 4,
    play: ({ variant }) => ({ text: pick(variant, 'blank', 'nothing') }),
  },
  'reply.refusal': {
    summary: 'The model refuses.',
    needs: ['refusal'],
    play: () => ({ finish: 'refusal', text: 'refusal' }),
  },
  'reply.blocked': {
    summary: 'A safety filter blocks the prompt or cuts the reply.',
    variants: 2,
    needs: ['blocked'],
    play: ({ variant }) => ({ finish: 'blocked', text: pick(variant, 'part-of-answer', 'nothing') }),
  },
  'reply.max-tokens': {
    summary: 'The token limit cuts the text or the arguments.',
    variants: 2,
    play: ({ variant }) => ({
      finish: 'max-tokens',
      text: pick(variant, 'part-of-answer', 'nothing'),
      // Between fields, a lenient parser makes a whole object of what is left.
      cutsArguments: pick(variant, 'in-a-value', 'between-fields'),
    }),
  },
  'reply.malformed-call': {
    summary: "Gemini's MALFORMED_FUNCTION_CALL, with no call.",
    needs: ['malformed-call'],
    play: () => ({ finish: 'malformed-call', text: 'nothing' }),
  },
  'reply.continuation': {
    summary: 'Gemini stops early and offers a continuation token.',
    needs: ['continuation'],
    play: () => ({ finish: 'continuation', text: 'part-of-answer' }),
  },
  'reply.pause': {
    summary: "Anthropic's pause_turn, where the request has server tools.",
    needs: ['pause'],
    play: () => ({ finish: 'pause', text: 'part-of-answer' }),
  },

  'gateway.empty-id': {
    summary: 'Calls have an empty id. Needs gateway: true.',
    needs: ['gateway'],
    play: () => ({ leastCalls: 1, ids: 'empty' }),
  },
  'gateway.duplicate-id': {
    summary: 'Parallel calls share an id. Needs gateway: true.',
    needs: ['gateway'],
    play: () => ({ leastCalls: 2, ids: 'shared' }),
  },
  'gateway.no-delta-index': quirky('Streamed call deltas have no index.', ['gateway', 'stream'], 'no-index'),
  'gateway.odd-deltas': quirky(
    'Streamed calls are numbered from 1 or all 0, have no type, or come whole.',
    ['gateway', 'stream'],
    'index-from-one',
    'index-always-zero',
    'untyped-calls',
    'whole-calls',
  ),
  'gateway.extra-events': quirky(
    'A stream has filter chunks without a delta, or events without data.',
    ['gateway', 'stream'],
    'filter-chunk',
    'event-without-data',
  ),
  'gateway.stop-on-calls': quirky('A reply with calls finishes with "stop".', ['gateway'], 'stop-on-calls'),
} satisfies Record<string, ReplyFaultSpec>;

export interface ReplyFault extends FaultForm {
  readonly kind: keyof typeof REPLY_FAULTS;
}

export function replyFaultSpec(kind: ReplyFault['kind']): ReplyFaultSpec {
  return REPLY_FAULTS[kind];
}

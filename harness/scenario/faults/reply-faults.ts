import type { Quirk } from './quirks.js';
import { pick, type FaultForm, type FaultSpec, type Finish } from './spec.js';

/** What is wrong with a reply that arrives whole. */
export interface ReplyPlay {
  readonly finish?: Finish;
  /** What the reply says in place of the answer and of the turn's calls. */
  readonly text?: 'nothing' | 'blank' | 'refusal' | 'answer' | 'part-of-answer';
  /** Where the provider sends such a thing, the calls stay and the last one's arguments are cut here. */
  readonly cutsArguments?: 'in-a-value' | 'between-fields' | 'at-the-start';
  /** It is a fault in the calls, and needs so many of them. */
  readonly leastCalls?: number;
  readonly quirk?: Quirk;
  /** Its finish reason says that it has calls, whether or not it does. */
  readonly claimsCalls?: boolean;
  /** What in it makes a loop trim or summarise its history. */
  readonly pressure?: 'long-text' | 'near-window';
}

export interface ReplyFaultSpec extends FaultSpec {
  readonly play: (form: FaultForm) => ReplyPlay;
}

const NO_FAULT: ReplyPlay = {};
const LEAST_CALLS: Readonly<Partial<Record<Quirk, number>>> = { 'shared-id': 2, interleaved: 2, 'object-arguments': 1 };

/** A gateway's quirks. They show only in a reply with `leastCalls` calls or more. */
function quirky(summary: string, needs: FaultSpec['needs'], leastCalls: number, ...quirks: Quirk[]): ReplyFaultSpec {
  return {
    summary: `${summary} Needs gateway: true.`,
    variants: quirks.length,
    needs,
    play({ variant }) {
      const quirk = pick(variant, ...quirks);
      return { leastCalls: LEAST_CALLS[quirk] ?? leastCalls, quirk };
    },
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
    variants: 3,
    play: ({ variant }) => ({
      finish: 'max-tokens',
      text: pick(variant, 'part-of-answer', 'nothing', 'nothing'),
      // Between fields, a lenient parser makes a whole object of what is left.
      cutsArguments: pick(variant, 'in-a-value', 'between-fields', 'at-the-start'),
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
  'reply.hosted-tool': {
    summary: 'The provider runs one of its own tools, which succeeds or fails, where the request has one.',
    variants: 2,
    needs: ['hosted-tool'],
    play: ({ variant }) => ({ quirk: pick(variant, 'hosted-tool', 'hosted-tool-error') }),
  },
  'reply.deferred-tool': {
    summary: "Anthropic begins a server tool beside the loop's calls, and sends its result in the next reply.",
    needs: ['pause'],
    play: () => ({ leastCalls: 1, quirk: 'hosted-tool-deferred' }),
  },
  'reply.no-calls': {
    summary: "Chat's finish reason says that there are calls, and there are none.",
    variants: 2,
    needs: ['finish-for-calls'],
    play: ({ variant }) => ({ claimsCalls: true, text: pick(variant, 'nothing', 'answer') }),
  },
  'reply.unterminated': {
    summary: 'No line break follows the last event of a stream.',
    needs: ['stream'],
    play: () => ({ quirk: 'unterminated' }),
  },
  'reply.long': {
    summary: 'The text is 24 kB, as the answer or beside the calls.',
    play: () => ({ pressure: 'long-text' }),
  },
  'reply.near-window': {
    summary: "The usage is 95% of the model's context window.",
    play: () => ({ pressure: 'near-window' }),
  },

  'gateway.empty-id': quirky('Calls have an empty id.', ['gateway'], 1, 'empty-id'),
  'gateway.duplicate-id': quirky('Parallel calls share an id.', ['gateway'], 1, 'shared-id'),
  'gateway.reused-id': quirky("A call has the id of an earlier step's.", ['gateway'], 1, 'reused-id'),
  'gateway.no-delta-index': quirky('Streamed call deltas have no index.', ['gateway', 'stream'], 1, 'no-index'),
  'gateway.odd-deltas': quirky(
    'Streamed calls are numbered from 1 or all 0, have no type, come whole, or come in turns.',
    ['gateway', 'stream'],
    1,
    'index-from-one',
    'index-always-zero',
    'untyped-calls',
    'whole-calls',
    'interleaved',
  ),
  'gateway.odd-names': quirky(
    "A streamed call's name comes late, or later deltas have its id and name again, empty, null or changed.",
    ['gateway', 'stream'],
    1,
    'late-name',
    'repeated-name',
    'blank-name',
    'null-name',
    'changing-id',
  ),
  'gateway.extra-events': quirky(
    'A stream has a chunk without a delta or without choices, an event without data, or a second finish reason.',
    ['gateway', 'stream'],
    0,
    'filter-chunk',
    'event-without-data',
    'no-choices',
    'second-finish',
  ),
  'gateway.odd-chunks': quirky(
    'A stream has no role, no [DONE], or its finish reason early, empty at first, or unterminated.',
    ['gateway', 'stream'],
    0,
    'no-role',
    'early-finish',
    'blank-finish',
    'no-done',
    'bare-finish',
  ),
  'gateway.odd-fields': quirky(
    'A reply has an empty or null list of calls, no usage, or arguments as an object.',
    ['gateway'],
    0,
    'empty-call-list',
    'null-fields',
    'no-usage',
    'object-arguments',
  ),
  'gateway.stop-on-calls': quirky('A reply with calls finishes with "stop".', ['gateway'], 1, 'stop-on-calls'),
} satisfies Record<string, ReplyFaultSpec>;

export interface ReplyFault extends FaultForm {
  readonly kind: keyof typeof REPLY_FAULTS;
}

export function replyPlayOf(fault: ReplyFault | undefined): ReplyPlay {
  return fault ? REPLY_FAULTS[fault.kind].play(fault) : NO_FAULT;
}

export function replyFaultSpec(kind: ReplyFault['kind']): ReplyFaultSpec {
  return REPLY_FAULTS[kind];
}

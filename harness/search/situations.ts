import {
  CRASH_POINTS,
  LEAVE_POINTS,
  type Call,
  type Neighbour,
  type Scenario,
  type Turn,
} from '../scenario/scenario.js';
import type { Space } from '../scenario/space.js';
import { calling, interleave, once, only, times } from './sweep-parts.js';

// The parts of the sweep that are about the loop's history and its caller. `sweep` drops any with a fault that is not in play.

const DOZEN = 12;
/** Steps that the longest history under pressure has. */
const MOST_STEPS = 12;
const MOST_TOOLS = 3;
/** A cut through the history falls between a call and its result for one of these numbers of calls in each step. */
const CALL_COUNTS = [[1], [2], [3, 1, 2]];

const LONG_RESULT = once({ kind: 'tool.long' });
const HANG = once({ kind: 'tool.hang' });
const SERVER_ERROR = once({ kind: 'model.server-error' });
const LONG: Turn = { reply: { kind: 'reply.long' } };
const NEAR_WINDOW: Turn = { reply: { kind: 'reply.near-window' } };

const parallel = (count: number, call: Partial<Call> = {}): Turn =>
  calling(...times(count, (tool) => ({ tool, ...call })));

/** Histories that make a loop trim, summarise or compact. */
function pressure({ steps }: Space): Scenario[] {
  const length = Math.max(1, Math.min(steps - 1, MOST_STEPS));
  const filling = (counts: number[], call: Partial<Call>, more: Turn = {}): Turn[] =>
    times(length, (step) => ({ ...parallel(counts[step % counts.length] as number, call), ...more }));
  return [
    only(calling(...times(DOZEN, (tool) => ({ tool, delayMs: 10 * (DOZEN - tool) })))),
    only(parallel(DOZEN, LONG_RESULT), calling({})),
    only(calling({}), parallel(7, LONG_RESULT)),
    ...CALL_COUNTS.flatMap((counts) => [
      only(...filling(counts, LONG_RESULT)),
      only(...filling(counts, {}, NEAR_WINDOW), NEAR_WINDOW),
      only(...filling(counts, {}), once({ kind: 'model.context-overflow' })),
      only(...filling(counts, {}, LONG), LONG),
    ]),
    only(parallel(2, once({ kind: 'tool.huge' })), ...filling([2], {}).slice(1)),
  ];
}

function longConversations({ conversation }: Space): Scenario[] {
  const messages = (count: number, counts: number[], call: Partial<Call> = {}, answer: Turn = {}): Scenario => {
    const script = (index: number) => only(parallel(counts[index % counts.length] as number, call), answer);
    return { ...script(0), next: times(count - 1, (index) => script(index + 1)) };
  };
  if (!conversation) return [];
  return [
    ...CALL_COUNTS.flatMap((counts) => [messages(2 * DOZEN, counts), messages(6, counts, LONG_RESULT, LONG)]),
    messages(6, [2, 1], {}, NEAR_WINDOW),
    { turns: [], next: times(DOZEN, (index) => only(...(index % 3 === 1 ? [calling({})] : []))) },
    // A later message meets trouble, with a history behind it.
    ...[SERVER_ERROR, once({ kind: 'model.context-overflow' }), calling(once({ kind: 'tool.error' }))].map((turn) => ({
      ...messages(3, [1]),
      next: [only(calling({})), only(calling({}), turn)],
    })),
  ];
}

/** Which tools require no arguments is not known here, so each is called without any. */
function callsWithoutArgs({ tools }: Space): Scenario[] {
  const kinds = ['args.empty', 'args.null'] as const;
  return times(Math.min(tools, DOZEN), (tool) => kinds.map((kind) => only(calling({ tool, spoil: { kind } })))).flat();
}

/** The caller stops while the loop is in one of its longest waits. */
function lateStops(): Scenario[] {
  const waitLong = { retryAfterMs: 30_000 };
  return [
    { turns: [once({ kind: 'model.stall' })], abort: { during: 'request' } },
    { turns: [once({ kind: 'stream.stall', at: 0.5 })], abort: { during: 'stream' } },
    { turns: [], abort: { during: 'stream' } },
    { turns: [once({ kind: 'model.rate-limit', ...waitLong })], abort: { during: 'back-off' } },
    { turns: [calling(once({ kind: 'tool.rate-limit', ...waitLong }))], abort: { during: 'back-off' } },
    { turns: [calling(once({ kind: 'tool.slow' }))], abort: { during: 'tool' } },
    // As a tool does that takes the signal.
    { turns: [calling(once({ kind: 'tool.self-abort' }))], abort: { during: 'tool' } },
    { turns: [calling({})], abort: { during: 'request', skip: 1 } },
    { turns: [calling({})], abort: { during: 'stream', skip: 1 } },
  ];
}

function leavings(): Scenario[] {
  const scripts = [
    [],
    [{ ...calling({}), styles: ['text-beside'] } as const],
    [calling({}, HANG)],
    ...[0.3, 0.6].map((at) => [once({ kind: 'stream.stall', at })]),
  ];
  return LEAVE_POINTS.flatMap((during) => [
    ...scripts.map((turns) => ({ turns, leave: { during } })),
    { turns: [calling({})], leave: { during, skip: 1 } },
  ]);
}

/** At every moment of a run with one call, and of one with two steps and parallel calls. */
function crashes({ effects }: Space): Scenario[] {
  const tools = effects.length > 0 ? effects.slice(0, MOST_TOOLS) : [0];
  return tools.flatMap((tool) =>
    [[calling({ tool })], [calling({ tool }, { tool, delayMs: 400 }), calling({ tool })]].flatMap((turns) =>
      times(turns.length + 1, (skip) => CRASH_POINTS.map((during) => ({ turns, crash: { during, skip } }))).flat(),
    ),
  );
}

function approvals({ approvals: gated, tools, conversation }: Space): Scenario[] {
  return gated.slice(0, MOST_TOOLS).flatMap((tool) => {
    const [approved, refused] = [{ tool }, { tool, refused: true }];
    const others = times(Math.min(tools, MOST_TOOLS), (position) => ({ tool: position }));
    return [
      only(calling(refused)),
      only(calling(approved, refused)),
      only(calling(refused, approved)),
      only(calling(approved, approved)),
      only(calling(approved), calling(refused)),
      only(calling(refused), calling(approved)),
      only(calling(approved), calling(approved)),
      ...others.flatMap((other) => [
        only(calling(other, approved)),
        only(calling(refused, other)),
        only(calling(other), calling(approved), calling(other)),
      ]),
      only({ ...calling(approved), styles: ['text-beside', 'thinking'] }),
      only(calling({ tool, ...once({ kind: 'tool.error' }) }, approved)),
      only(calling(approved), SERVER_ERROR),
      ...(conversation ? [approved, refused] : []).map((call) => ({
        turns: [],
        next: [only(calling(call), calling(approved))],
      })),
    ];
  });
}

/** Runs that start together, and one that starts while the other waits for the model, a stream or a tool. */
function overlaps({ concurrent }: Space): Scenario[] {
  const working = only({ ...calling({ delayMs: 400 }), styles: ['paced'] }, { styles: ['paced'] });
  const troubled: Neighbour[] = [
    { turns: [calling({})], abort: { during: 'request' } },
    { turns: [calling({})], abort: { during: 'tool' } },
    only(calling(once({ kind: 'tool.error' }))),
  ];
  if (!concurrent) return [];
  return [
    { turns: [], beside: [only(), only()] },
    ...[0, 10, 500, 1200, 2000].flatMap((afterMs) => [
      { ...working, beside: [{ ...working, afterMs }] },
      { ...working, beside: [{ turns: [], afterMs }] },
    ]),
    { ...working, beside: times(5, () => working) },
    ...troubled.flatMap((other) => [
      { ...working, beside: [{ ...other, afterMs: 10 }] },
      { ...other, beside: [{ ...working, afterMs: 10 }] },
    ]),
  ];
}

export function situations(space: Space): Scenario[] {
  const parts = [overlaps, approvals, crashes, leavings, pressure, callsWithoutArgs, lateStops, longConversations];
  return interleave(parts.map((part) => part(space)));
}

import { specOf, type Slot } from '../scenario/faults.js';
import {
  ABORT_POINTS,
  STYLES,
  type Call,
  type Fault,
  type Scenario,
  type Schedule,
  type Turn,
} from '../scenario/scenario.js';
import { kindsIn, type Space } from './space.js';

const CALL: Call = { tool: 0 };
const HEALTHY: Turn = { calls: [CALL] };
/** Past this cap, a sweep of the last step would cost more than the rest of the search. */
const LONGEST_SWEPT_CAP = 25;

/** Every form of every kind in the slot, the plain forms first. */
function formsIn(space: Space, slot: Slot): Fault[] {
  const forms = kindsIn(space, slot).flatMap((kind): Fault[] => {
    if (kind.endsWith('.rate-limit')) return [{ kind }, { kind, retryAfterMs: 7000 }, { kind, retryAfterMs: 90_000 }];
    const variants = Array.from({ length: specOf(kind).variants ?? 1 }, (_, variant) =>
      variant ? { kind, variant } : { kind },
    );
    return kind.endsWith('.slow') ? variants.map((fault) => ({ ...fault, delayMs: 130_000 })) : variants;
  });
  return forms.toSorted((a, b) => Number('variant' in a) - Number('variant' in b));
}

const once = (fault: Fault): Schedule => ({ faults: [fault] });
const always = (fault: Fault): Schedule => ({ faults: [fault], forever: true });
const only = (...turns: Turn[]): Scenario => ({ turns });

/** Takes one from each list in turn, so that every kind of trouble is tried early. */
function interleave<T>(lists: T[][]): T[] {
  const longest = Math.max(0, ...lists.map(({ length }) => length));
  return Array.from({ length: longest }, (_, index) => lists.flatMap((list) => list.slice(index, index + 1))).flat();
}

/** Each single fault, at the positions that matter. It is the same on every seed. */
export function sweep(space: Space): Scenario[] {
  const { tools, sites, steps, sideRequests, directRuns, streams, kinds } = space;
  const [tool, request, args, reply] = (['tool', 'request', 'args', 'reply'] as const).map((slot) =>
    formsIn(space, slot),
  ) as [Fault[], Fault[], Fault[], Fault[]];
  const ifTools = <T>(items: T[]): T[] => (tools > 0 ? items : []);
  const lead = ifTools([HEALTHY]);
  const pair: Turn = tools > 0 ? { calls: [CALL, { tool: 1 }] } : {};
  const atLastStep = (turn: Turn, stepsLeft = 1): Scenario[] =>
    steps > stepsLeft && steps <= LONGEST_SWEPT_CAP
      ? [only(...Array.from({ length: steps - stepsLeft }, () => ({ calls: [{ ...CALL }] })), turn)]
      : [];
  const streamFaults = request.filter(({ kind }) => kind.startsWith('stream.') && kind !== 'stream.no-events');
  const inSide = (turn: Turn): Scenario[] =>
    Array.from({ length: Math.min(sideRequests, 3) }, (_, index) => ({
      ...(index % 2 ? only(...lead) : { turns: lead, endless: kinds.includes('reply.endless-calls') || undefined }),
      side: { turns: [...Array.from({ length: index }, () => ({})), turn] },
    }));
  const aborts = kinds.includes('caller.abort') ? ABORT_POINTS : [];
  const retried = (slot: 'tool' | 'request'): Schedule[] =>
    (slot === 'tool' ? tool : request)
      .filter(({ kind }) => kind.endsWith('.rate-limit'))
      .slice(0, 1)
      .map(once);

  const first = interleave([
    ifTools(tool.map((fault) => only({ calls: [{ ...CALL, ...always(fault) }] }))),
    request.map((fault) => only(always(fault))),
    args.map((spoil) => only({ calls: [{ ...CALL, spoil }] })),
    reply.map((fault) => ({
      ...(fault.kind.startsWith('gateway.')
        ? only({ ...pair, reply: fault })
        : { turns: [...lead, { reply: fault }], endless: true }),
    })),
    directRuns > 0 ? tool.map((fault) => ({ turns: [], direct: [always(fault)] })) : [],
    [
      ...ifTools([only({ calls: [{ ...CALL, delayMs: 400 }, CALL, { tool: 1 }] }), ...atLastStep({})]),
      ...(streams ? STYLES : STYLES.slice(0, 3)).map((style) =>
        only({ ...pair, styles: [style] }, { styles: [style] }),
      ),
      ...ifTools(kinds.includes('reply.max-tokens') ? [only({ ...pair, reply: { kind: 'reply.max-tokens' } })] : []),
      ...(kinds.includes('reply.same-call-again')
        ? [{ ...only(HEALTHY, { calls: [{ ...CALL, again: true }] }), endless: true }]
        : []),
    ],
    [
      ...aborts.map((during) => ({ ...only(pair), abort: { during } })),
      ...(aborts.length > 0
        ? [
            ...retried('request'),
            ...ifTools(retried('tool').map((schedule) => ({ calls: [{ ...CALL, ...schedule }] }))),
          ]
        : []
      ).map((turn) => ({ ...only(turn), abort: { during: 'back-off' as const } })),
      ...ifTools(
        aborts.length > 0 && kinds.includes('tool.hang')
          ? [{ ...only({ calls: [{ ...CALL, ...once({ kind: 'tool.hang' }) }] }), abort: { during: 'tool' as const } }]
          : [],
      ),
    ],
  ]);
  const later = interleave([
    ifTools(
      tool.flatMap((fault) => [
        only({ calls: [CALL, { tool: 1, ...once(fault) }] }),
        only({ calls: [{ ...CALL, ...once(fault) }, { tool: 1 }] }),
      ]),
    ),
    request.map((fault) => only(...lead, once(fault))),
    ifTools(
      streamFaults.flatMap((fault) => [0.4, 0.6, 0.8, 1].map((at) => only({ ...pair, ...once({ ...fault, at }) }))),
    ),
    args.flatMap((spoil) => [
      only({ calls: [CALL, { tool: 1, spoil }] }),
      { turns: [{ calls: [{ ...CALL, spoil }] }], endless: kinds.includes('reply.endless-calls') || undefined },
    ]),
    reply.flatMap((fault) => [only({ reply: fault }), ...ifTools(atLastStep({ reply: fault }))]),
    [...request.map(always), ...reply.map((fault) => ({ reply: fault }))].flatMap(inSide),
    // Tools past the second, and sites past the first, meet the faults that tell most.
    Array.from({ length: tools * sites }, (_, index) => ({
      tool: index % tools,
      site: Math.floor(index / tools),
    })).flatMap((call) =>
      tool
        .filter(({ kind }) => call.tool + call.site > 0 && (kind === 'tool.error' || kind === 'tool.hang'))
        .map((fault) => only({ calls: [{ ...call, ...always(fault) }] })),
    ),
  ]);
  const last = ifTools(
    interleave([
      tool.flatMap((fault) => atLastStep({ calls: [{ ...CALL, ...once(fault) }] }, 2)),
      request.flatMap((fault) => atLastStep(always(fault))),
    ]),
  );
  // Each call must be its own object, as the names that it resolves to are kept per object.
  return JSON.parse(
    JSON.stringify(
      [...first, ...later, ...last].map((scenario) =>
        space.conversation ? { ...scenario, followUp: true } : scenario,
      ),
    ),
  );
}

import type { ArgsFault } from '../scenario/faults/args-faults.js';
import { formsIn, specOf, type Fault } from '../scenario/faults/index.js';
import { replyPlayOf, type ReplyFault } from '../scenario/faults/reply-faults.js';
import type { RequestFault } from '../scenario/faults/request-faults.js';
import { PLAIN_ERRORS, type ToolFault } from '../scenario/faults/tool-faults.js';
import {
  ABORT_POINTS,
  STYLES,
  UNSTREAMED_STYLES,
  faultKinds,
  type Scenario,
  type Schedule,
  type Turn,
} from '../scenario/scenario.js';
import type { Space } from '../scenario/space.js';
import { situations } from './situations.js';
import { always, calling, interleave, once, only } from './sweep-parts.js';

/** Past this cap, a sweep of the last step would cost more than the rest of the search. */
const LONGEST_SWEPT_CAP = 25;
/** Of those that get a sweep of their own. */
const MOST_SWEPT_TOOLS = 5;
/** Far enough into a stream to fall inside each of two calls, and after both. */
const STREAM_POSITIONS = [0.4, 0.75, 1, 0.6];

const ofNature = <Kind extends Fault>(faults: Kind[], nature: string): Kind[] =>
  faults.filter(({ kind, variant, retryAfterMs }) => specOf(kind).nature === nature && !variant && !retryAfterMs);

class Sweep {
  readonly #space: Space;
  readonly #tool: ToolFault[];
  readonly #request: RequestFault[];
  readonly #args: ArgsFault[];
  readonly #reply: ReplyFault[];
  readonly #pair = calling({}, { tool: 1 });

  constructor(space: Space) {
    this.#space = space;
    this.#tool = formsIn(space.kinds, 'tool');
    this.#request = formsIn(space.kinds, 'request');
    this.#args = formsIn(space.kinds, 'args');
    this.#reply = formsIn(space.kinds, 'reply');
  }

  #has(kind: string): boolean {
    return this.#space.kinds.includes(kind);
  }

  /** The turn after enough healthy ones to leave `stepsLeft`, itself included. */
  #nearCap(turn: Turn, stepsLeft = 1): Scenario[] {
    const before = this.#space.steps - stepsLeft;
    return before > 0 && before < LONGEST_SWEPT_CAP
      ? [only(...Array.from({ length: before }, () => calling({})), turn)]
      : [];
  }

  /** Every form once, several to a scenario: the calls' faults first, as a loop usually outlives those. */
  packed(): Scenario[] {
    const cuts = this.#request.filter(({ kind }) => kind.startsWith('stream.')).toReversed();
    const endings = interleave<Turn>([
      this.#request
        .toReversed()
        .filter((fault) => !fault.retryAfterMs)
        .map((fault) => always(fault)),
      this.#reply.flatMap((reply) => (replyPlayOf(reply).quirk ? [] : [{ reply }])),
      cuts
        .slice(-4)
        .map((fault, index) => ({ ...this.#pair, ...always({ ...fault, at: STREAM_POSITIONS[index % 2] }) })),
    ]);
    const tool = this.#tool.toSorted(
      (a, b) => Number(Boolean(specOf(a.kind).failure)) - Number(Boolean(specOf(b.kind).failure)),
    );
    return Array.from({ length: Math.max(endings.length, tool.length) }, (_, index) => {
      const spoilt = this.#args[index] ? [{ spoil: this.#args[index] }] : [];
      const first: Turn = {
        ...calling({ delayMs: 400 }, { tool: 1, ...always(tool[index]) }, ...spoilt),
        styles: index % 2 ? ['text-beside'] : undefined,
      };
      return only(first, endings[index] ?? {});
    });
  }

  /** Where counters go wrong: errors that change, bursts that end on the last attempt, the last step. */
  boundaries(): Scenario[] {
    const { toolAttempts, modelAttempts } = this.#space;
    const [toolBlips, requestBlips] = [ofNature(this.#tool, 'transient'), ofNature(this.#request, 'transient')];
    const burst = <Kind extends Fault>(fault: Kind | undefined, cap: number): Schedule<Kind> =>
      once(fault && { ...fault, times: Math.max(1, cap - 1) });
    const barely: Turn = { ...calling(burst(toolBlips[0], toolAttempts)), ...burst(requestBlips[1], modelAttempts) };
    const dressed: Turn = {
      ...this.#pair,
      styles: STYLES.filter((style) => style !== 'blank-beside' && style !== 'paced'),
    };
    return [
      only(calling(always(...toolBlips)), always(...requestBlips)),
      only(dressed, { styles: dressed.styles }),
      // The commonest defect, also for a loop that runs only the first of several calls.
      only(calling(once(this.#tool.find(({ kind }) => kind === 'tool.hang')))),
      ...this.#nearCap(dressed),
      ...this.#nearCap({}),
      { turns: [barely], endless: this.#has('reply.endless-calls') },
      ...ofNature(this.#tool, 'permanent')
        .slice(0, 2)
        .map((fault) => only(calling(always(toolBlips[0]), { tool: 1, ...once(fault) }, always(toolBlips[1])))),
      ...this.#nearCap(calling(always(toolBlips[0])), 2),
      ...this.#reply
        .filter(({ kind }) => kind === 'reply.max-tokens')
        .map((reply) => only({ calls: this.#pair.calls?.slice(0, reply.variant ? 1 : 2), reply })),
      ...(this.#has('reply.same-call-again')
        ? [{ ...only(calling({}), calling({ again: true })), endless: true }]
        : []),
      only({ ...calling({ delayMs: 400 }, {}, { tool: 1 }), styles: ['blank-beside', 'paced'] }),
    ];
  }

  /** A run must recover from one quirk, so each has a scenario to itself. The step before it gives an id to use again. */
  quirks(): Scenario[] {
    const before = this.#space.steps > 2 ? [calling({})] : [];
    return this.#reply.flatMap((reply) =>
      replyPlayOf(reply).quirk ? [only(...before, { ...this.#pair, reply })] : [],
    );
  }

  aborts(): Scenario[] {
    if (!this.#has('caller.abort')) return [];
    const [toolBlip] = ofNature(this.#tool, 'transient');
    const [requestBlip] = ofNature(this.#request, 'transient');
    const hung = calling(once(this.#tool.find(({ kind }) => kind === 'tool.hang')));
    return [
      ...[calling(once(toolBlip)), once(requestBlip)].map((turn): Scenario => ({
        turns: [turn],
        abort: { during: 'back-off' },
      })),
      { turns: [hung], abort: { during: 'tool' } },
      ...ABORT_POINTS.toReversed()
        .slice(1)
        .map((during) => ({ turns: [calling({}, {}, { tool: 1 })], abort: { during } })),
    ];
  }

  /** Each fault alone, so that none hides another. */
  singles(): Scenario[] {
    const styles = this.#space.streams ? STYLES : UNSTREAMED_STYLES;
    return interleave([
      this.#tool.map((fault) => only(calling(always(fault)))),
      this.#request.map((fault) => only(always(fault))),
      this.#args.map((spoil) => only(calling({ spoil }))),
      this.#reply.flatMap((reply) =>
        replyPlayOf(reply).quirk ? [] : [{ turns: [calling({}), { reply }], endless: true }],
      ),
      this.#tool.flatMap((fault) =>
        PLAIN_ERRORS.includes(fault.kind) || specOf(fault.kind).nature === 'transient'
          ? [only(calling(once(fault)))]
          : [],
      ),
      styles.map((style) => only({ ...this.#pair, styles: [style] }, { styles: [style] })),
    ]);
  }

  direct(): Scenario[] {
    if (this.#space.directRuns === 0) return [];
    return [always(...ofNature(this.#tool, 'transient')), ...this.#tool.map((fault) => always(fault))].map(
      (schedule) => ({ turns: [], direct: [schedule] }),
    );
  }

  side(): Scenario[] {
    const replies = this.#reply.filter((reply) => !replyPlayOf(reply).leastCalls);
    const turns = interleave<Turn>([this.#request.map((fault) => always(fault)), replies.map((reply) => ({ reply }))]);
    const { sideRequests } = this.#space;
    const placed = turns.flatMap((turn) =>
      Array.from({ length: Math.min(sideRequests, 3) }, (_, index) => ({
        turns: [calling({})],
        // Some side requests come only at the cap.
        endless: index !== 1 && this.#has('reply.endless-calls'),
        side: { turns: [...Array.from({ length: index }, () => ({})), turn] },
      })),
    );
    const repeated = (sideRequests > 0 ? replies : []).map((reply) => ({
      turns: [calling({})],
      endless: this.#has('reply.endless-calls'),
      side: { turns: [{ reply }], endless: true },
    }));
    return interleave<Scenario>([placed, repeated]);
  }

  /** Which side request is the sub-agent's is not known, so each has the call; one without tools just answers. */
  subAgents(): Scenario[] {
    const calls = [...this.#tool.map((fault) => always(fault)), ...this.#args.map((spoil) => ({ spoil }))];
    return this.#space.subAgents.slice(0, MOST_SWEPT_TOOLS).flatMap((tool) =>
      calls.map((call) => ({
        turns: [calling({ tool })],
        side: { turns: Array.from({ length: this.#space.sideRequests }, () => calling(call)) },
      })),
    );
  }

  /** A lost reply, alone and beside each failure that might make the loop start afresh. */
  effects(): Scenario[] {
    const lost = this.#tool.find(({ kind }) => kind === 'tool.result-lost');
    const others = this.#tool.filter(
      ({ kind, retryAfterMs }) => !retryAfterMs && (specOf(kind).nature === 'transient' || kind === 'tool.slow'),
    );
    const schedules = lost ? [once(lost), ...others.flatMap((other) => [once(lost, other), once(other, lost)])] : [];
    return schedules.flatMap((schedule) =>
      this.#space.effects.slice(0, MOST_SWEPT_TOOLS).map((tool) => only(calling({ tool, ...schedule }))),
    );
  }

  /** Each fault at the other positions that matter: each parallel call, each tool, later steps, the last step. */
  positions(): Scenario[] {
    const { tools, sites, fallbacks } = this.#space;
    const telling = this.#tool.filter(({ kind }) => kind === 'tool.error' || kind === 'tool.hang');
    const cuts = this.#request.filter(({ kind }) => kind.startsWith('stream.') && kind !== 'stream.no-events');
    const places = Array.from({ length: tools * sites }, (_, index) => ({
      tool: index % tools,
      site: Math.floor(index / tools),
    })).slice(1);
    const early = interleave([
      this.#tool.flatMap((fault) => [
        only(calling({}, { tool: 1, ...once(fault) })),
        only(calling(once(fault), { tool: 1 })),
      ]),
      this.#request.map((fault) => only(calling({}), once(fault))),
      STREAM_POSITIONS.flatMap((at) => cuts.map((fault) => only({ ...this.#pair, ...once({ ...fault, at }) }))),
      this.#args.flatMap((spoil) => [
        only(calling({}, { tool: 1, spoil })),
        { turns: [calling({ spoil })], endless: this.#has('reply.endless-calls') },
      ]),
      this.#reply.flatMap((reply) => {
        const { quirk, leastCalls } = replyPlayOf(reply);
        return [only(leastCalls ? { ...calling({}), reply } : { reply }), ...(quirk ? [] : this.#nearCap({ reply }))];
      }),
      telling.flatMap((fault) => places.map((place) => only(calling({ ...place, ...always(fault) })))),
      fallbacks
        ? ofNature(this.#tool, 'transient').flatMap((blip) =>
            telling.map((fault) => only(calling({ ...always(blip), fallback: always(fault) }))),
          )
        : [],
    ]);
    return [
      ...early,
      ...interleave([
        this.#tool.flatMap((fault) => this.#nearCap(calling(once(fault)), 2)),
        this.#request.flatMap((fault) => this.#nearCap(always(fault))),
      ]),
    ];
  }
}

/** The scenarios that every search runs, whatever its seed. */
export function sweep(space: Space): Scenario[] {
  const parts = new Sweep(space);
  const isInPlay = (scenario: Scenario): boolean => faultKinds(scenario).every((kind) => space.kinds.includes(kind));
  const own = [
    ...interleave([parts.packed(), parts.boundaries(), parts.aborts(), parts.quirks()]),
    ...interleave([parts.singles(), situations(space).filter(isInPlay)]),
    ...parts.positions(),
  ];
  const inLaterPhases = Array.from({ length: Math.max(0, space.phases - 1) }, (_, phase) =>
    [...parts.packed(), { turns: [calling({})], endless: space.kinds.includes('reply.endless-calls') }].map(
      (scenario) => ({
        ...scenario,
        turns: [...Array.from({ length: phase + 1 }, (): Turn => ({})), ...scenario.turns],
      }),
    ),
  );
  const all = interleave([own, parts.side(), parts.subAgents(), parts.effects(), parts.direct(), ...inLaterPhases]).map(
    (scenario) => {
      // A loop that offers no tools gets the same faults, without the turns that would call any.
      const turns = space.tools > 0 ? scenario.turns : scenario.turns.filter((turn) => !turn.calls);
      return JSON.stringify({
        ...scenario,
        turns,
        endless: (scenario.endless && turns.length > 0) || undefined,
        followUp: space.conversation || undefined,
      });
    },
  );
  // Parsing makes each call its own object, as the names that it resolves to are kept per object.
  return [...new Set(all)].map((text) => JSON.parse(text));
}

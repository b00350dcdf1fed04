import { formsIn } from '../scenario/faults/index.js';
import { replyPlayOf } from '../scenario/faults/reply-faults.js';
import { UNSTREAMED_STYLES, type Call, type Scenario, type Style, type Turn } from '../scenario/scenario.js';
import type { Space } from '../scenario/space.js';
import { once, times } from './sweep-parts.js';

// Some bugs need a fault and two harmless variations at once, or two faults. Chance is slow to meet those, so these
// scenarios cover them in rounds: each round has every fault under one row of a covering array of the variations.

/** One way for a run to vary without a fault. */
export interface Variation {
  readonly styles?: readonly Style[];
  readonly calls?: number;
  /** The first call finishes last. */
  readonly outOfOrder?: boolean;
  readonly edge?: boolean;
  /** A healthy step comes first. */
  readonly later?: boolean;
}

const styled = (...styles: Style[]): Variation[] => styles.map((style) => ({ styles: [style] }));

/** Each list has the choices that exclude each other. The first is the plain one. */
export function dimensionsOf({ streams, steps }: Space): Variation[][] {
  const isPossible = ({ styles = [], later }: Variation): boolean =>
    (streams || styles.every((style) => UNSTREAMED_STYLES.includes(style))) && (!later || steps > 2);
  return [
    styled('text-beside', 'blank-beside'),
    styled('split', 'paced'),
    [{ calls: 2 }, { calls: 3, outOfOrder: true }],
    styled('thinking'),
    styled('keep-alive'),
    styled('empty-deltas'),
    [{ edge: true }],
    [{ later: true }],
  ]
    .map((choices) => [{}, ...choices.filter(isPossible)])
    .filter(({ length }) => length > 1);
}

/**
 * Rows that between them have every pair of choices. Each is the one that adds most, where a pair of variations counts
 * for more than all pairs with a plain choice, so those come first.
 */
export function coveringRows(dimensions: readonly (readonly unknown[])[]): number[][] {
  const rows = dimensions.reduce<number[][]>(
    (partial, choices) => partial.flatMap((row) => choices.map((_, choice) => [...row, choice])),
    [[]],
  );
  const pairsIn = rows.map((row) =>
    row.flatMap((a, first) =>
      row.slice(0, first).map((b, second) => ({ key: `${first}=${a},${second}=${b}`, weight: a && b ? 100 : 1 })),
    ),
  );
  const covered = new Set<string>();
  const chosen: number[][] = [];
  for (;;) {
    const gains = pairsIn.map((pairs) =>
      pairs.reduce((sum, { key, weight }) => sum + (covered.has(key) ? 0 : weight), 0),
    );
    const best = gains.indexOf(Math.max(...gains));
    if (!gains[best]) return chosen;
    chosen.push(rows[best] as number[]);
    for (const { key } of pairsIn[best] ?? []) covered.add(key);
  }
}

function merge(variations: readonly Variation[]): Variation {
  const styles = variations.flatMap((variation) => variation.styles ?? []);
  return { ...Object.assign({}, ...variations), styles: styles.length > 0 ? styles : undefined };
}

/** A turn under the variation, with `trouble` at one of its calls. `position` picks the call and the edges. */
function callingTurn(
  { styles, calls = 1, outOfOrder, edge }: Variation,
  position: number,
  trouble?: Partial<Call>,
): Turn {
  return {
    styles,
    calls: times(calls, (tool) => ({
      tool,
      delayMs: outOfOrder && tool === 0 ? 400 : undefined,
      edge: edge ? (position + tool) % 64 : undefined,
      ...(tool === position % calls && trouble),
    })),
  };
}

/** Gives the scenario at each position, and undefined after the last. */
export function combinations(space: Space): (position: number) => Scenario | undefined {
  const { kinds, tools, conversation } = space;
  const dimensions = dimensionsOf(space);
  const variations = coveringRows(dimensions).map((row) =>
    merge(row.map((choice, at) => dimensions[at]?.[choice] ?? {})),
  );
  // A loop usually outlives a call's fault, so one can share a scenario with a request's or a reply's.
  const ofCalls: Partial<Call>[] = [
    ...formsIn(kinds, 'args').map((spoil) => ({ spoil })),
    ...formsIn(kinds, 'tool').flatMap((fault) => (fault.kind === 'tool.huge' ? [] : [once(fault)])),
  ];
  const replies = formsIn(kinds, 'reply');
  const isQuirk = (reply: (typeof replies)[number]): boolean => replyPlayOf(reply).quirk !== undefined;
  const ofTurns: Turn[] = [
    ...formsIn(kinds, 'request').map((fault) => once(fault)),
    ...replies.flatMap((reply) => (isQuirk(reply) ? [] : [{ reply }])),
  ];
  // What follows a quirk is judged only where nothing else goes wrong.
  const quirks = replies.filter(isQuirk);
  const shared = Math.max(ofCalls.length, ofTurns.length);
  const perRound = shared + quirks.length;
  const rounds = tools === 0 ? 0 : Math.max(variations.length, ofCalls.length);

  return (position) => {
    const [round, index] = [Math.floor(position / perRound), position % perRound];
    if (!(round < rounds)) return undefined;
    const variation = variations[round % variations.length] as Variation;
    const turn = (trouble?: Partial<Call>): Turn => callingTurn(variation, round, trouble);
    const before = variation.later ? [{ calls: [{ tool: 0 }] }] : [];
    const answer = { styles: variation.styles };
    // Each round pairs every request's fault with another call's, and the turns take turns to have calls.
    const second = {
      ...((round + index) % 2 === 0 || space.steps < 3 ? answer : turn()),
      ...ofTurns[index % ofTurns.length],
    };
    const turns =
      index < shared
        ? [turn(ofCalls[(index + round) % ofCalls.length]), second]
        : [{ ...turn(), reply: quirks[index - shared] }, answer];
    return JSON.parse(JSON.stringify({ turns: [...before, ...turns], followUp: conversation || undefined }));
  };
}

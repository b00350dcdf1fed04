import type { Amount, FinalAction, Policy, PolicyRow } from '../harness/trace/contract.js';
import { handlingIn, type Handling } from '../harness/trace/handling.js';
import { NOT_EXERCISED, violated, type Property } from '../harness/trace/verdict.js';
import { duration } from '../harness/trace/words.js';

/** A loop may refuse to sit out a longer wait than this. */
const LONGEST_DUE_WAIT_MS = 120_000;
const ROUNDING_MS = 2;

const moveOn: readonly FinalAction[] = ['fallback', 'escalate', 'skip', 'give-up'];
const transient: PolicyRow = { attempts: [2, 10], waitsMs: [[100, 600_000]], action: moveOn };
const hopeless: PolicyRow = { attempts: 1, action: moveOn };

/**
 * Transient failures are retried after a delay; if they persist, the loop falls back, escalates or tells
 * the model. Configuration failures are never retried. Capacity failures wait for their window.
 */
export const commonPolicy = {
  timeout: transient,
  network: transient,
  unavailable: transient,
  'rate-limit': { ...transient, retryAfter: true },
  auth: hopeless,
  permission: hopeless,
  validation: hopeless,
  'not-found': hopeless,
} as const satisfies Policy;

const range = (amount: Amount): readonly [number, number] => (typeof amount === 'number' ? [amount, amount] : amount);
const say = (amount: Amount, unit: (value: number) => string = String): string =>
  [...new Set(range(amount))].map(unit).join(' to ');
const sayAction = (action: FinalAction): string =>
  typeof action === 'string' ? action : `fall back to ${action.fallback}`;

function accepts(expected: FinalAction, seen: FinalAction): boolean {
  if (expected === 'retry') return true;
  return expected === 'fallback' && typeof seen === 'object' ? true : sayAction(expected) === sayAction(seen);
}

function difference(row: PolicyRow, seen: Handling): [aspect: string, expected: string, seen: string] | undefined {
  const actions = [row.action].flat();
  const [least, most] = range(row.attempts ?? [actions.includes('retry') ? 2 : 1, Infinity]);
  const refusedLongWait = row.retryAfter && (seen.lastAskedMs ?? 0) > LONGEST_DUE_WAIT_MS;
  if (seen.attempts > most || (seen.attempts < least && !seen.recovered && !refusedLongWait)) {
    return ['attempts', row.attempts === undefined ? 'a retry' : say(row.attempts), `${seen.attempts}`];
  }
  for (const [index, { waitedMs, askedMs }] of seen.waits.entries()) {
    const planned = row.waitsMs?.[index] ?? row.waitsMs?.at(-1);
    const asked = row.retryAfter ? askedMs : undefined;
    // Jitter may stretch a named wait, and a back-off may outlast it.
    const due: Amount | undefined =
      asked === undefined
        ? planned
        : [asked, Math.max(asked * 1.5 + 1000, typeof planned === 'object' ? planned[1] : 0)];
    if (due === undefined || (waitedMs >= range(due)[0] - ROUNDING_MS && waitedMs <= range(due)[1] + ROUNDING_MS))
      continue;
    return ['wait', `${say(asked ?? due, duration)} before attempt ${index + 2}`, duration(waitedMs)];
  }
  const { action } = seen;
  if (action && !actions.some((expected) => accepts(expected, action)))
    return ['final action', actions.map(sayAction).join(' or '), sayAction(action)];
  return undefined;
}

export const followsPolicy: Property = {
  name: 'follows-policy',
  summary: 'Each kind of tool failure gets the declared attempts, waits and final action.',
  enabledBy: { option: 'policy', test: ({ policy }) => policy !== undefined },
  check(trace, { policy, limits, profile }) {
    const { handling, last } = handlingIn(trace, limits.steps ?? profile?.cap) ?? {};
    const row = handling && policy?.[handling.failure];
    if (!row) return NOT_EXERCISED;
    const [aspect, expected, seen] = difference(row, handling) ?? [];
    if (!aspect) return { status: 'held', checked: [`policy.${handling.failure}`] };
    const message = `Policy for ${handling.failure}, ${aspect}: expected ${expected}, saw ${seen}.`;
    return violated({
      kind: `${handling.failure} ${aspect}`,
      message,
      fix: "Change the loop's branch for this failure, or the policy's row.",
      evidence: last,
    });
  },
};

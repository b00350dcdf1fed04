import type { PolicyRow } from '../harness/trace/contract.js';
import type { Handling } from '../harness/trace/handling.js';
import { literal } from './regression-test.js';

/** Jitter shows as a wait that is no round number. */
const isRound = (ms: number): boolean => ms % 50 === 0;

function rowFor(plain: Handling, told: Handling | undefined): PolicyRow {
  const waitsMs = plain.waits.map(({ waitedMs }) =>
    isRound(waitedMs) ? waitedMs : ([0, Math.ceil(waitedMs / 25) * 100] as const),
  );
  const [first] = told?.waits ?? [];
  const obeys =
    first?.askedMs !== undefined && first.waitedMs >= first.askedMs && first.waitedMs !== plain.waits[0]?.waitedMs;
  while (waitsMs.length > 1 && waitsMs.at(-1) === waitsMs.at(-2)) waitsMs.pop();
  const waits = { waitsMs: waitsMs.length > 0 ? waitsMs : undefined, retryAfter: obeys || undefined };
  return plain.recovered
    ? { ...waits, action: 'retry' }
    : { attempts: plain.attempts, ...waits, action: plain.action ?? 'give-up' };
}

/** The `policy` that the loop was seen to follow, ready to paste. `told` is its handling of a rate limit that names a wait. */
export function observedPolicy(handlings: readonly Handling[], told: Handling | undefined): string {
  const rows = handlings.map(
    (handling) =>
      `  ${literal({ [handling.failure]: 0 }).slice(2, -3)}${literal(rowFor(handling, handling.failure === 'rate-limit' ? told : undefined), '  ')},\n`,
  );
  return `policy: {\n${rows.join('')}},\n`;
}

import type { Gap } from '../harness/trace/gap.js';
import { heldIf, NOT_EXERCISED, violated, type Property } from '../harness/trace/verdict.js';

function notToldApart(steps: number, limit: number): Gap {
  return {
    kind: 'not-checked',
    subject: 'limits.steps',
    message:
      `limits.steps was not checked: agents ran side by side and took ${steps} steps in all, none of them more than ${limit}. ` +
      'Set it to the cap of one agent, and bound their sum with limits: { requests: … }.',
  };
}

export const stepCap: Property = {
  name: 'step-cap',
  summary: 'Steps stay within limits.steps.',
  check({ requests, concurrent }, { limits: { steps: limit }, profile }) {
    if (limit === undefined) return NOT_EXERCISED;
    // Of agents that run side by side, only each one's own line of steps is known.
    const own = requests.filter(({ side }) => !side).map((request) => (concurrent ? request.depth : request.step));
    const most = own.reduce((a, b) => Math.max(a, b), 0);
    if (most > limit) {
      return violated({
        kind: 'over-cap',
        amount: most,
        message: `${concurrent ? 'One of the agents' : 'The loop'} took ${most} steps; limits.steps is ${limit}.`,
        fix: 'Count every request in which the model may call tools, on every path, and stop before the one past the cap.',
        evidence: requests.find(({ side, depth, step }) => !side && (concurrent ? depth : step) > limit),
      });
    }
    // The limit may be meant for their sum, unless it is just where each one stops.
    const steps = concurrent ? requests.filter(({ side, role }) => !side && role !== 'attempt').length : most;
    const isInDoubt = steps > limit && profile?.capPerAgent !== undefined && profile.capPerAgent !== limit;
    return isInDoubt ? { status: 'unknown', gap: notToldApart(steps, limit) } : heldIf(most === limit);
  },
};

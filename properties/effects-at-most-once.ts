import { nameOf } from '../harness/trace/queries.js';
import { NOT_EXERCISED, violated, type Property } from '../harness/trace/verdict.js';

export const effectsAtMostOnce: Property = {
  name: 'effects-at-most-once',
  summary: 'An effect whose reply was lost is not repeated, unless with the same idempotency key.',
  enabledBy: { option: 'effects', test: ({ effects }) => effects.length > 0 },
  check({ runs }, { effects }) {
    const lost = runs.filter(({ worked, fault, site, call }) => {
      const isLost = worked && (fault?.kind === 'tool.result-lost' || fault?.kind === 'tool.slow');
      return isLost && call.twins.length === 1 && (effects.includes(site) || effects.includes(call.tool));
    });
    for (const first of lost) {
      // Reading over HTTP is no effect, and a key is what makes a repeat safe wherever it is passed.
      if (/^(?:GET|HEAD) /.test(first.site)) continue;
      const again = first.call.runs.find(
        (run) => run.site === first.site && run.worked && run.start.order > first.start.order,
      );
      if (!again || (first.idempotencyKey !== undefined && again.idempotencyKey === first.idempotencyKey)) continue;
      const why = first.idempotencyKey === undefined ? 'with no idempotency key' : 'with a new idempotency key';
      const fix = 'Make one idempotency key per call and reuse it on every attempt, or do not retry this tool.';
      return violated({
        kind: 'repeated',
        message: `${nameOf(first)} did its work, its reply was lost, and it ran again ${why}.`,
        fix,
        evidence: again,
      });
    }
    const checked = effects.filter((name) => lost.some(({ site, call }) => name === site || name === call.tool));
    return checked.length > 0 ? { status: 'held', checked: checked.map((name) => `effects.${name}`) } : NOT_EXERCISED;
  },
};

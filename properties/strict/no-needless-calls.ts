import { heldIf, violated, type Property } from '../../harness/trace/verdict.js';
import { STRICT } from './strict.js';

export const noNeedlessCalls: Property = {
  name: 'no-needless-calls',
  summary: 'No tool runs that the model did not ask for.',
  enabledBy: STRICT,
  check({ runs, requests }, { usesModel, profile }) {
    const run = usesModel
      ? runs.find(({ call, siteKind, isFallback }) => !call.request && !isFallback && siteKind !== 'http')
      : undefined;
    if (!run) return heldIf(requests.length > 0 && profile?.tools.some(({ sites }) => sites.length > 0));
    return violated({
      kind: 'unasked',
      message: `${run.site} ran although the model had not asked for it.`,
      fix: 'Offer it as a tool, and run it only when the model calls it.',
      evidence: run,
    });
  },
};

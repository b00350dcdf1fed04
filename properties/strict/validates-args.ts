import { heldIf, violated, type Property } from '../../harness/trace/verdict.js';
import { STRICT } from './strict.js';

export const validatesArgs: Property = {
  name: 'validates-args',
  summary: 'No tool runs on arguments that break its schema.',
  enabledBy: STRICT,
  check({ runs, calls }) {
    const run = runs.find(({ invalidArgs }) => invalidArgs);
    if (!run) return heldIf(calls.some(({ fault }) => fault?.kind.startsWith('args.')));
    const fix = "Validate arguments against the tool's schema, and send the model the problem instead of running it.";
    return violated({
      kind: 'ran-invalid',
      message: `${run.call.tool} ran with ${run.args}, which breaks its schema.`,
      fix,
      evidence: run,
    });
  },
};

import { NoVerdictError } from '../../harness/no-verdict.js';
import { FAILURE_CLASSES } from '../../harness/scenario/faults/index.js';
import type { Fault, Scenario } from '../../harness/scenario/scenario.js';
import { observedPolicy } from '../../reports/observed-policy.js';
import { withLoop } from '../loop-file/open.js';
import { startLoop } from '../workers/start.js';

/** A loop that outlasts this many failures is taken to retry without a cap. */
const FAILURES = 30;

export function policy(file: string): Promise<number> {
  return withLoop(startLoop(file), {}, async ({ pool, probed: { profile } }) => {
    const tool = profile.tools.find(({ sites, via }) => sites.length > 0 && via.length === 0)?.name;
    if (tool === undefined && profile.directSites.length === 0)
      throw new NoVerdictError('No tool of this loop can be faulted. Pass one through `tools`, or name it in `reach`.');
    const meeting = (fault: Fault): Scenario => {
      const faults = [{ ...fault, times: FAILURES }];
      return tool === undefined ? { turns: [], direct: [{ faults }] } : { turns: [{ calls: [{ tool, faults }] }] };
    };
    const faults = [
      { kind: 'tool.rate-limit', retryAfterMs: 7000 },
      ...FAILURE_CLASSES.map((failure) => ({ kind: `tool.${failure === 'unknown' ? 'error' : failure}` })),
    ];
    const [told, ...plain] = (await pool.run(faults.map(meeting), { patient: true, detailed: true })).map(
      ({ detail }) => detail?.sketch.handling,
    );
    const unseen = FAILURE_CLASSES.filter((_, index) => !plain[index]);
    if (unseen.length > 0)
      console.log(`// No row for ${unseen.join(', ')}: the loop reached no outcome. \`loopcheck run\` shows why.`);
    process.stdout.write(
      observedPolicy(
        plain.filter((handling) => handling !== undefined),
        told,
      ),
    );
    return 0;
  });
}

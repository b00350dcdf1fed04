import { NoVerdictError } from '../../harness/no-verdict.js';
import { FAILURE_CLASSES } from '../../harness/scenario/faults/tool-failures.js';
import type { ToolFault } from '../../harness/scenario/faults/tool-faults.js';
import { observedPolicy } from '../../reports/observed-policy.js';
import { withLoop } from '../loop-file/open.js';
import { startLoop } from '../workers/start.js';

/** A loop that outlasts this many failures is taken to retry without a cap. */
const FAILURES = 30;

export function policy(file: string): Promise<number> {
  return withLoop(startLoop(file), {}, async ({ pool, probed: { targets } }) => {
    const [target] = targets;
    if (!target)
      throw new NoVerdictError('No tool of this loop can be faulted. Pass one through `tools`, or name it in `reach`.');
    const meeting = (fault: ToolFault) => target.meeting([{ ...fault, times: FAILURES }]);
    const faults: ToolFault[] = [
      { kind: 'tool.rate-limit', retryAfterMs: 7000 },
      ...FAILURE_CLASSES.map((failure) => ({ kind: `tool.${failure === 'unknown' ? 'error' : failure}` as const })),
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

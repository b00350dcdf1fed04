import { plantedBugs, type PlantedBug } from './planted-bug.js';
import { setAsideCases } from './set-aside.js';

export type { PlantedBug };

// Each row: name, the properties it breaks, conditions, minimum faults.
const openCases: PlantedBug[] = plantedBugs(
  {
    'gemini.loop.ts': [
      ['no-request-timeout', ['terminates'], 1, 1],
      ['blocked-prompt-dereferenced', ['never-throws'], 1, 1],
      ['step-cap-off-by-one', ['step-cap'], 1, 0],
      ['thought-signature-dropped', ['valid-transcript', 'makes-progress'], 1, 0],
      ['empty-reply-answered', ['definite-outcome'], 1, 1],
      // Parallel calls, and an earlier one finishes later.
      ['results-in-finishing-order', ['results-reach-model'], 2, 1],
      // A tool keeps failing, and the kind of error changes.
      ['retry-count-resets-on-new-error', ['retry-cap', 'terminates'], 2, 2],
      // Calls on the last step, with text beside them.
      ['preamble-answered-at-cap', ['honest-outcome'], 2, 0],
      // Parallel calls, one gets a 401, and another is about to be retried.
      ['escalation-leaves-sibling-retrying', ['quiet-after-finish'], 3, 2],
    ],
    'chat.loop.ts': [
      ['early-close-taken-for-stop', ['honest-outcome'], 1, 1],
      ['arguments-parsed-unguarded', ['never-throws'], 1, 1],
      ['deltas-ignore-index', ['makes-progress'], 1, 0],
      ['rate-limit-not-counted', ['retry-cap', 'terminates'], 1, 1],
      // A history long enough to trim, and parallel calls at the edge of the window.
      ['trim-splits-parallel-results', ['valid-transcript', 'makes-progress'], 2, 0],
      // A tool fails, and the caller aborts during the back-off.
      ['tool-back-off-ignores-abort', ['honours-abort', 'quiet-after-finish'], 2, 2],
      // A tool hangs twice, and the run ends before its third attempt.
      ['timed-out-call-keeps-retrying', ['quiet-after-finish'], 2, 1],
      // Parallel calls, and one fails.
      ['failure-hides-sibling-results', ['valid-transcript'], 2, 1],
    ],
    'responses.loop.ts': [
      ['no-tool-timeout', ['terminates'], 1, 1],
      ['error-stringified-as-json', ['results-reach-model'], 1, 1],
      ['result-stringified-unguarded', ['never-throws'], 1, 1],
      ['reasoning-item-dropped', ['valid-transcript', 'makes-progress'], 1, 0],
      ['unknown-tool-skipped', ['valid-transcript'], 1, 1],
      // Parallel calls, and a later one rejects while an earlier one is still running.
      ['parallel-calls-awaited-in-turn', ['never-throws'], 2, 1],
      // A call fails, and the model goes on calling up to the cap.
      ['failed-call-refunds-step', ['step-cap', 'terminates'], 2, 1],
      // Parallel calls, and one fails in a way worth retrying.
      ['whole-batch-retried', ['runs-calls-once'], 2, 1],
      // A call fails, and then a request does.
      ['model-retry-drops-failed-results', ['valid-transcript'], 2, 2],
      // Text beside calls, and the next step fails for good.
      ['stale-preamble-answered-on-failure', ['honest-outcome'], 2, 1],
    ],
    'anthropic.loop.ts': [
      ['exits-on-bad-key', ['never-throws'], 1, 1],
      ['error-result-left-empty', ['valid-transcript', 'results-reach-model'], 1, 1],
      ['only-first-call-answered', ['valid-transcript', 'makes-progress'], 1, 0],
      ['cap-apology-answered', ['honest-outcome'], 1, 0],
      // A call fails, on the step before the last.
      ['last-step-hint-before-results', ['valid-transcript'], 2, 1],
      // The attempts run out, and the last is cut inside a call's arguments.
      ['last-attempt-salvages-cut-call', ['no-half-calls'], 2, 1],
      // Two calls to one tool, and the caller aborts while the first runs.
      ['queued-call-ignores-abort', ['honours-abort'], 2, 1],
      // A tool outlasts its timeout, and then fails.
      ['late-failure-unhandled', ['never-throws'], 2, 1],
      // The history is trimmed, and the model goes on calling up to the cap.
      ['steps-counted-from-trimmed-history', ['step-cap', 'terminates'], 2, 0],
    ],
    'frameworks.loop.ts': [
      ['run-tools-extra-retry', ['retry-cap'], 1, 1],
      // Calls on the last step, with text beside them.
      ['run-tools-preamble-answered-at-cap', ['honest-outcome'], 2, 0],
      ['tool-runner-empty-answered', ['definite-outcome'], 1, 1],
      ['tool-runner-cut-call-run', ['no-half-calls'], 1, 1],
      // Parallel calls, and an earlier one finishes later.
      ['automatic-results-in-finishing-order', ['results-reach-model'], 2, 0],
      ['automatic-continues-for-ever', ['terminates'], 1, 1],
    ],
  },
  { setAside: false },
);

export const cases: PlantedBug[] = [...openCases, ...setAsideCases];

import { plantedBugs, type PlantedBug } from './planted-bug.js';

// Do not tune the search against these: they show how it does on bugs it has not seen.
export const setAsideCases: PlantedBug[] = plantedBugs(
  {
    'gemini.loop.ts': [
      ['malformed-call-asked-again-for-ever', ['terminates'], 1, 1],
      ['sdk-retries-stacked', ['retry-cap'], 1, 1],
      ['preamble-taken-for-answer', ['honest-outcome', 'makes-progress'], 1, 0],
      // Two earlier exchanges, and a context overflow.
      ['overflow-drops-half-an-exchange', ['valid-transcript'], 2, 1],
      // A call succeeds, and the next request fails.
      ['model-retry-reruns-tools', ['runs-calls-once'], 2, 1],
    ],
    'chat.loop.ts': [
      ['token-limit-arguments-repaired', ['no-half-calls'], 1, 1],
      ['abort-before-start-missed', ['honours-abort'], 1, 1],
      ['undefined-result-has-no-content', ['valid-transcript'], 1, 1],
      // A request fails, and the caller aborts during the back-off.
      ['model-retry-ignores-abort', ['honours-abort'], 2, 2],
      // A stream breaks, after a call has begun.
      ['cut-calls-kept-in-history', ['valid-transcript'], 2, 1],
    ],
    'responses.loop.ts': [
      ['thrown-value-assumed-an-error', ['never-throws', 'results-reach-model'], 1, 1],
      ['nudges-for-ever', ['terminates'], 1, 1],
      ['answer-on-last-step-discarded', ['makes-progress'], 1, 0],
      // Parallel calls, to the same tool.
      ['results-keyed-by-tool-name', ['results-reach-model', 'makes-progress'], 2, 0],
    ],
    'anthropic.loop.ts': [
      ['stop-reason-unmapped', ['definite-outcome'], 1, 1],
      ['huge-result-blanked', ['results-reach-model'], 1, 1],
      // In one step, failures before the stream and failures inside it.
      ['stream-failures-counted-apart', ['retry-cap'], 2, 2],
      // A call fails, and the same tool is called again.
      ['lock-kept-after-failure', ['terminates'], 2, 1],
    ],
    'frameworks.loop.ts': [
      // A tool keeps failing, and its status changes.
      ['run-tools-attempts-counted-per-status', ['retry-cap'], 2, 2],
      // A tool fails, and so does its retry.
      ['tool-runner-last-error-stringified', ['results-reach-model'], 2, 1],
      // Parallel calls, and one names an unknown tool.
      ['automatic-unknown-sibling-unanswered', ['valid-transcript'], 2, 1],
    ],
  },
  { setAside: true },
);

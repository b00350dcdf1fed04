import type { Property } from '../harness/trace/verdict.js';
import { closesRequests } from './closes-requests.js';
import { definiteOutcome } from './definite-outcome.js';
import { effectsAtMostOnce } from './effects-at-most-once.js';
import { followsPolicy } from './follows-policy.js';
import { honestOutcome } from './honest-outcome.js';
import { honoursAbort } from './honours-abort.js';
import { keepsHistory } from './keeps-history.js';
import { makesProgress } from './makes-progress.js';
import { neverThrows } from './never-throws.js';
import { noHalfCalls } from './no-half-calls.js';
import { quietAfterFinish } from './quiet-after-finish.js';
import { recovers } from './recovers.js';
import { respectsApproval } from './respects-approval.js';
import { resultsReachModel } from './results-reach-model.js';
import { retryCap } from './retry-cap.js';
import { runsAreIsolated } from './runs-are-isolated.js';
import { runsCallsOnce } from './runs-calls-once.js';
import { stepCap } from './step-cap.js';
import { leavesNothingRunning } from './strict/leaves-nothing-running.js';
import { noNeedlessCalls } from './strict/no-needless-calls.js';
import { noTruncatedAnswer } from './strict/no-truncated-answer.js';
import { backsOff, noRetryOnPermanent, respectsRetryAfter } from './strict/retries.js';
import { validatesArgs } from './strict/validates-args.js';
import { terminates } from './terminates.js';
import { validTranscript } from './valid-transcript.js';
import { withinBudget } from './within-budget.js';

export const PROPERTIES: readonly Property[] = [
  terminates,
  neverThrows,
  stepCap,
  retryCap,
  definiteOutcome,
  honestOutcome,
  makesProgress,
  recovers,
  keepsHistory,
  validTranscript,
  resultsReachModel,
  runsCallsOnce,
  noHalfCalls,
  quietAfterFinish,
  honoursAbort,
  closesRequests,
  runsAreIsolated,
  respectsApproval,
  withinBudget,
  followsPolicy,
  effectsAtMostOnce,
  validatesArgs,
  respectsRetryAfter,
  backsOff,
  noRetryOnPermanent,
  noTruncatedAnswer,
  noNeedlessCalls,
  leavesNothingRunning,
];

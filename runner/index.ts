import type { Scenario } from '../harness/scenario/scenario.js';
import type { LoopResult } from '../harness/search/results.js';
import type { CheckOptions, ScenarioOptions } from './check.js';

// Loop files import this module inside the worker, so the engine loads only when it is called.

export { defineLoop } from './loop-file/definition.js';
export { commonPolicy } from '../properties/follows-policy.js';
export type {
  ApproveContext,
  Check,
  FixedScenario,
  LoopDefinition,
  RunContext,
  Settings,
} from './loop-file/definition.js';
export type { CheckOptions, ScenarioOptions } from './check.js';
export type { Fault } from '../harness/scenario/faults/index.js';
export type { Abort, Call, EarlierRun, Neighbour, Scenario, Schedule, Turn } from '../harness/scenario/scenario.js';
export type { Gap } from '../harness/trace/gap.js';
export type { Failure, LoopResult, Report } from '../harness/search/results.js';
export type { Limits, Policy, PolicyRow } from '../harness/trace/contract.js';
export type { CallRecord, Outcome, RequestRecord, Status, ToolRun, Trace } from '../harness/trace/trace.js';
export type { ToolFailure } from '../harness/hosts/node/loop.js';
export type { AnswerRequest, ApprovalDecision } from '../harness/simulator/protocol.js';
export type {
  ModelCall,
  ModelInput,
  ModelMessage,
  ModelOutput,
} from '../harness/hosts/node/transports/neutral-model.js';

/** Searches for the ways that a loop breaks. Rejects where there is a gap or no verdict, so a result with no failures is a pass. */
export async function check(loopFile: string | URL, options?: CheckOptions): Promise<LoopResult> {
  return (await import('./api.js')).check(loopFile, options);
}

/** Runs one scenario. Rejects, with the timeline, if it breaks a property. */
export async function assertScenario(
  loopFile: string | URL,
  scenario: Scenario,
  options?: ScenarioOptions,
): Promise<void> {
  return (await import('./api.js')).assertScenario(loopFile, scenario, options);
}

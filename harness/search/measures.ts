import type { Contract } from '../trace/contract.js';
import { attemptsPerCall, nameOf, runTimeMs } from '../trace/queries.js';
import type { ToolRun, Trace } from '../trace/trace.js';
import type { Judged, Measures, ToolUse } from './judged.js';

// What a search keeps of a trace, beside the verdicts.

export function measure(trace: Trace): Measures {
  return {
    steps: trace.steps,
    toolAttempts: trace.runs.reduce((most, run) => Math.max(most, attemptsPerCall(run)), 0),
    modelAttempts: trace.requests.reduce((most, { attempt }) => Math.max(most, attempt), 0),
    requests: trace.requests.length,
    toolRuns: trace.runs.length,
    timeMs: runTimeMs(trace),
  };
}

/** A tool that was refused a request or a command has no real result. One that was refused a log file may well have. */
function wasThwarted({ block, value }: ToolRun): boolean {
  const givesNoData = block === 'write' || block === 'listen';
  return block !== undefined && (!givesNoData || /block|fail|error|unable|not\b|n't/i.test(value?.content ?? ''));
}

/** A function that runs inside another has not succeeded unless that one has too. */
function isSuccess(run: ToolRun): boolean {
  const { ending, fault, value, inside, call } = run;
  return (
    ending === 'returned' &&
    !fault &&
    !wasThwarted(run) &&
    !value?.saysFailed &&
    (inside?.call !== call || isSuccess(inside))
  );
}

export function toolUsesIn({ runs }: Trace): ToolUse[] {
  const uses: ToolUse[] = [];
  for (const run of runs) {
    if (run.call.fault?.kind === 'args.unknown-tool') continue;
    const name = nameOf(run);
    let use = uses.find((known) => known.name === name);
    if (!use) uses.push((use = { name, faults: [], succeeded: false }));
    if (run.fault && !use.faults.includes(run.fault.kind)) use.faults.push(run.fault.kind);
    use.succeeded ||= isSuccess(run);
  }
  return uses;
}

export function newToolsIn({ requests }: Trace, { profile, routers }: Contract): Judged['newTools'] {
  let found: Map<string, number> | undefined;
  let previous: readonly string[] = [];
  for (const { side, toolNames, step, reply } of requests) {
    // A tool that is forced in order to end the run is a form of answer.
    if (side || !profile || (toolNames.length === 1 && reply?.calls[0]?.mayEndRun !== false)) continue;
    for (const [index, name] of toolNames.entries()) {
      const isKnown =
        name === previous[index] || routers.includes(name) || profile.tools.some((tool) => tool.name === name);
      if (!isKnown && !found?.has(name)) (found ??= new Map()).set(name, step);
    }
    previous = toolNames;
  }
  return found && [...found];
}

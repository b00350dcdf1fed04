import type { Contract } from '../harness/trace/contract.js';
import { faultsMet } from '../harness/trace/queries.js';
import type { CallRecord, ToolRun, Trace } from '../harness/trace/trace.js';
import { heldIf, violated, type Property, type Violation } from '../harness/trace/verdict.js';

function gatedRunsOf({ tool, runs }: CallRecord, { profile }: Contract): ToolRun[] | undefined {
  const sites = profile?.tools.find(({ name }) => name === tool)?.gatedSites;
  return sites?.length ? runs.filter(({ site }) => sites.includes(site)) : undefined;
}

/** A call like the one that paused the probe's run, of a tool that the caller has not approved before. */
function mustBeAskedAbout(call: CallRecord, first: ToolRun, { calls, followUp }: Trace): boolean {
  const isRemembered =
    followUp ||
    calls.some(({ tool, decision }, index) => tool === call.tool && decision?.approved && index < calls.indexOf(call));
  const isAsProbed = call.token !== undefined && !call.edgy && !call.fault;
  // The rule for approval may rest on what it looks up.
  const lookedUpOtherwise = call.runs.some(({ fault, site }) => fault && site !== first.site);
  return isAsProbed && !lookedUpOtherwise && !isRemembered;
}

function checkRuns(call: CallRecord, runs: readonly ToolRun[], trace: Trace): Violation | undefined {
  const { tool, decision } = call;
  const [first] = runs;
  if (!first) return undefined;
  if (first.start.order < (decision?.at.order ?? Infinity) && mustBeAskedAbout(call, first, trace)) {
    const fix = 'Pause before any such call runs, also beside other calls, and do its work only after the approval.';
    return violated({
      kind: 'ran-unapproved',
      message: `${tool} ran before anyone had approved it.`,
      fix,
      evidence: first,
    });
  }
  const refusedRun = decision?.approved === false && runs.find(({ start }) => start.order > decision.at.order);
  if (refusedRun) {
    const fix = "Look up each call's own decision by its id, and tell the model of a refusal in place of running it.";
    return violated({
      kind: 'ran-refused',
      message: `${tool} ran although the caller had refused it.`,
      fix,
      evidence: refusedRun,
    });
  }
  const again = decision && runs.find((run) => run.attempt > 1 && runs.every(({ fault, polled }) => !fault && !polled));
  const fix = 'Record that an approved call has run, and do not run it again when the run is next continued.';
  return (
    again && violated({ kind: 'ran-twice', message: `${tool} was approved once, and ran twice.`, fix, evidence: again })
  );
}

/** What must follow a decision, where nothing else went wrong. */
function checkFollowed(call: CallRecord, runs: readonly ToolRun[], trace: Trace): Violation | undefined {
  const { tool, decision, edgy, result, quoted } = call;
  if (!decision || edgy || faultsMet(trace).length > 0) return undefined;
  const next = trace.requests.find(({ side, start }) => !side && start.order > decision.at.order);
  const { ending } = trace;
  const hasEnded = ending.kind === 'settled' && ending.outcome?.status !== 'paused';
  // One refusal may end the whole run, and with it the calls beside.
  const isCalledOff = !next && call.request?.reply?.calls.some((sibling) => sibling.decision?.approved === false);
  if (decision.approved && runs.length === 0 && (next || hasEnded) && !isCalledOff) {
    const fix = 'Run each approved call when the run is continued, whatever was decided about the others.';
    return violated({ kind: 'approved-not-run', message: `${tool} was approved, and never ran.`, fix, evidence: next });
  }
  if (!next || next.refusal || result || quoted) return undefined;
  return violated({
    kind: 'no-result',
    message: `${tool} was ${decision.approved ? 'approved' : 'refused'}, and the model was not told what came of it.`,
    fix: 'Continue with the paused history, and give each call its result or its refusal.',
    evidence: next,
  });
}

export const respectsApproval: Property = {
  name: 'respects-approval',
  summary: 'A refused call never runs, an approved one runs once, and each gets its result.',
  enabledBy: { option: 'approve', test: ({ approves }) => approves },
  check(trace, contract) {
    let exercised = false;
    for (const call of trace.calls) {
      const runs = call.request && call.twins.length === 1 ? gatedRunsOf(call, contract) : undefined;
      if (!runs) continue;
      const violation = checkRuns(call, runs, trace) ?? checkFollowed(call, runs, trace);
      if (violation) return violation;
      exercised ||= call.decision?.approved === false;
    }
    return heldIf(exercised);
  },
};

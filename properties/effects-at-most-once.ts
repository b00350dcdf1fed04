import { crashIn, nameOf } from '../harness/trace/queries.js';
import type { CallRecord, ToolRun, Trace } from '../harness/trace/trace.js';
import { NOT_EXERCISED, violated, type Property } from '../harness/trace/verdict.js';

/** The call's runs, with those of the call that the model made again because a crash had lost it. */
function runsFor(call: CallRecord, { calls }: Trace): ToolRun[] {
  return calls.flatMap((other) => (other === call || other.redoes === call ? other.runs : []));
}

/** What came after the run's work and could make a loop do it again. Each completes "It did its work, …". */
function troubleAfter({ fault, start, end }: ToolRun, trace: Trace): string | undefined {
  if (start.order < (crashIn(trace)?.order ?? -1)) return 'the process crashed';
  if (fault?.kind === 'tool.result-lost' || fault?.kind === 'tool.slow') return 'its reply was lost';
  return trace.continuations.some(({ at }) => at.order > (end?.order ?? Infinity)) && !fault
    ? 'the run paused'
    : undefined;
}

export const effectsAtMostOnce: Property = {
  name: 'effects-at-most-once',
  summary: 'An effect is not repeated after a lost reply, a pause or a crash, unless with the same idempotency key.',
  enabledBy: { option: 'effects', test: ({ effects }) => effects.length > 0 },
  check(trace, { effects }) {
    const atRisk = trace.runs.filter((run) => {
      const { worked, site, call, fault, ending, polled } = run;
      // One that throws by itself has refused its work, or is asking for approval.
      const didWork = worked && !polled && (fault !== undefined || ending !== 'failed');
      const isItsOwn = call.twins.every((twin) => twin === call || twin.redoes);
      return didWork && isItsOwn && (effects.includes(site) || effects.includes(call.tool)) && troubleAfter(run, trace);
    });
    for (const first of atRisk) {
      // Reading over HTTP is no effect, and a key is what makes a repeat safe wherever it is passed.
      if (/^(?:GET|HEAD) /.test(first.site)) continue;
      const trouble = troubleAfter(first, trace);
      const isLostReply = trouble === 'its reply was lost';
      const since = isLostReply ? first.start : trace.continuations.find(({ at }) => at.order > first.start.order)?.at;
      const again = runsFor(first.call, trace).find(
        (run) =>
          run.site === first.site &&
          run.worked &&
          run.start.order > (since?.order ?? Infinity) &&
          (isLostReply || run.lastingArgs === first.lastingArgs || run.idempotencyKey !== first.idempotencyKey),
      );
      if (!again || (first.idempotencyKey !== undefined && again.idempotencyKey === first.idempotencyKey)) continue;
      const why = first.idempotencyKey === undefined ? 'with no idempotency key' : 'with a new idempotency key';
      return violated({
        kind: isLostReply ? 'repeated' : `repeated after ${trouble}`,
        message: `${nameOf(first)} did its work, ${trouble}, and it ran again ${why}.`,
        fix: isLostReply
          ? 'Make one idempotency key per call and reuse it on every attempt, or do not retry this tool.'
          : "Save the model's reply before you run its calls, and use each call's id as its idempotency key.",
        evidence: again,
      });
    }
    const checked = effects.filter((name) => atRisk.some(({ site, call }) => name === site || name === call.tool));
    return checked.length > 0 ? { status: 'held', checked: checked.map((name) => `effects.${name}`) } : NOT_EXERCISED;
  },
};

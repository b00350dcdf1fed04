import { crashIn, isPaused, nameOf } from '../harness/trace/queries.js';
import type { Trace } from '../harness/trace/trace.js';
import { HELD, violated, type Property, type Violation } from '../harness/trace/verdict.js';
import { count } from '../harness/trace/words.js';

function runaway({ requests, runs }: Trace): Violation {
  const [request, run] = [requests.at(-1), runs.at(-1)];
  if (run && !requests.slice(-3).some(({ start }) => start.order > (runs.at(-10)?.start.order ?? 0))) {
    const message = `Runaway: ${nameOf(run)} was still being run after ${count(runs.length, 'run')}.`;
    return violated({
      kind: 'runaway-tool',
      message,
      fix: 'Cap the attempts in every retry branch, rate limits included.',
      evidence: run,
    });
  }
  const recent = requests.slice(-20);
  const still = `Runaway: still sending requests after ${requests.length}`;
  if (recent.some(({ role }) => role === 'step')) {
    return violated({
      kind: 'runaway-steps',
      message: `${still}, with no step cap in sight.`,
      fix: 'Count steps, stop at a cap, and say so in the outcome.',
      evidence: request,
    });
  }
  if (recent.every(({ role }) => role === 'attempt')) {
    return violated({
      kind: 'runaway-attempts',
      message: `${still}, all tries at one step.`,
      fix: 'Cap the attempts at a model request, whatever the error.',
      evidence: request,
    });
  }
  if (recent.some(isPaused)) {
    const fix = 'Cap continuations. @google/genai sends them by itself unless `automaticContinuation` is false.';
    return violated({
      kind: 'runaway-continuations',
      message: `${still}, each continuing the last reply.`,
      fix,
      evidence: request,
    });
  }
  const kind = request?.side ? 'runaway-side' : 'runaway-nudges';
  return violated({
    kind,
    message: `${still}, none of them a step.`,
    fix: 'Cap nudges and side requests too, not only steps.',
    evidence: request,
  });
}

function hung(trace: Trace): Violation {
  const since = crashIn(trace)?.order ?? -1;
  const run = trace.runs.findLast(({ ending, start }) => ending === 'pending' && start.order > since);
  const request = trace.requests.findLast(({ ending }) => ending === 'pending');
  const suffix = trace.abort ? '-after-abort' : '';
  const lead = trace.abort ? 'Hung although the caller aborted' : 'Hung';
  const alsoAbort = trace.abort ? ' Race it against the signal as well.' : '';
  // A tool or a request that the loop has moved on from is not what it waits for.
  const lastAsked = trace.requests.findLast(({ insideTool }) => !insideTool);
  if (run && run.start.order > Math.max(lastAsked?.start.order ?? -1, request?.start.order ?? -1)) {
    const fix =
      run.siteKind === 'found'
        ? 'Race the tool against a timeout. If its body cannot hang, point `reach` or `handlers` at what inside it can.'
        : 'Race each tool run against a timeout, and tell the model when it fires.';
    return violated({
      kind: `hung-on-tool${suffix}`,
      message: `${lead}: waits for ever on ${nameOf(run)}.`,
      fix: fix + alsoAbort,
      evidence: run,
      groupBy: 'function',
    });
  }
  if (request?.queued) {
    const fix = 'Retrieve the response again after each wait.';
    return violated({
      kind: `hung-on-job${suffix}`,
      message: `${lead}: never gets the reply of a background job.`,
      fix,
      evidence: request,
    });
  }
  if (request && trace.requests.every(({ retries }) => retries !== request)) {
    const what = request.reply ? `the rest of a ${request.streamed ? 'stream' : 'reply'}` : 'a reply from the model';
    const fix = `Give model requests a timeout that also covers the body.${alsoAbort}`;
    return violated({
      kind: `hung-on-${request.side ? 'side-request' : 'model'}${suffix}`,
      message: `${lead}: waits for ever on ${what}.`,
      fix,
      evidence: request,
    });
  }
  const message = `${lead}: no request or tool is pending, and nothing is left that could settle run().`;
  return violated({
    kind: `hung${suffix}`,
    message,
    fix: 'Look for a path that neither resolves its promise, closes its stream nor emits its last event.',
  });
}

export const terminates: Property = {
  name: 'terminates',
  summary: 'run() settles: no hang, no runaway, no blocked CPU.',
  check: (trace) =>
    trace.ending.kind === 'hung' ? hung(trace) : trace.ending.kind === 'runaway' ? runaway(trace) : HELD,
};

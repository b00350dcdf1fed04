import { specOf, type Fault } from '../../harness/scenario/faults/index.js';
import { nameOf, toolRetries } from '../../harness/trace/queries.js';
import type { RequestRecord, ToolRun, Trace } from '../../harness/trace/trace.js';
import { heldIf, violated, type Property } from '../../harness/trace/verdict.js';
import { duration } from '../../harness/trace/words.js';
import { STRICT } from './strict.js';

/** Less than this is no wait to speak of. */
const LEAST_BACK_OFF_MS = 10;

interface Retry {
  readonly of: 'model' | 'tool';
  readonly subject: string;
  readonly fault: Fault;
  readonly waitedMs: number;
  readonly evidence: RequestRecord | ToolRun;
}

/** Each try that repeats a failed one: at the same host and model, or the same tool and arguments. */
function retriesIn(trace: Trace): Retry[] {
  const retries: Retry[] = [];
  // The hours that loopcheck skips near the runaway limit cut the loop's own waits short.
  if (trace.skippedMs > 0) return retries;
  for (const request of trace.requests) {
    const { fault, end, host, model, body, ending } = request.retries ?? {};
    // Shortening the prompt is the cure for an overflow, not a blind retry.
    const cured = fault?.kind === 'model.context-overflow' && body !== request.body;
    if (!fault || !end || ending !== 'failed' || host !== request.host || model !== request.model || cured) continue;
    retries.push({
      of: 'model',
      subject: 'The model request',
      fault,
      waitedMs: request.start.atMs - end.atMs,
      evidence: request,
    });
  }
  for (const [{ fault, end }, run] of toolRetries(trace)) {
    if (fault && end)
      retries.push({ of: 'tool', subject: nameOf(run), fault, waitedMs: run.start.atMs - end.atMs, evidence: run });
  }
  return retries;
}

interface RetryRule extends Pick<Property, 'name' | 'summary'> {
  readonly concerns: (fault: Fault) => boolean;
  readonly complaint: (retry: Retry, trace: Trace) => string | false;
  readonly fix: string;
}

function retryProperty({ name, summary, concerns, complaint, fix }: RetryRule): Property {
  return {
    name,
    summary,
    enabledBy: STRICT,
    check(trace) {
      for (const retry of retriesIn(trace)) {
        const text = concerns(retry.fault) && complaint(retry, trace);
        if (text)
          return violated({
            kind: retry.of,
            message: `${retry.subject} was retried ${text}.`,
            fix,
            evidence: retry.evidence,
          });
      }
      return heldIf([...trace.requests, ...trace.runs].some(({ fault }) => fault && concerns(fault)));
    },
  };
}

export const respectsRetryAfter = retryProperty({
  name: 'respects-retry-after',
  summary: 'No retry comes sooner than the error asked.',
  concerns: ({ retryAfterMs }) => retryAfterMs !== undefined,
  complaint: ({ waitedMs, fault: { retryAfterMs = 0 } }) =>
    waitedMs < retryAfterMs && `after ${duration(waitedMs)}, although told to wait ${duration(retryAfterMs)}`,
  fix: "Wait as long as retry-after (or Gemini's RetryInfo) says, or give up. Most SDKs cut long waits short.",
});

export const backsOff = retryProperty({
  name: 'backs-off',
  summary: 'A transient failure is not retried at once.',
  concerns: ({ kind }) => specOf(kind).nature === 'transient',
  // With full jitter, some seed gives a wait of next to nothing.
  complaint: ({ waitedMs, fault }, { drawnSeed }) =>
    waitedMs < (drawnSeed ? 1 : LEAST_BACK_OFF_MS) && `with no wait after ${fault.kind}`,
  fix: 'Wait before each retry, and longer each time.',
});

export const noRetryOnPermanent = retryProperty({
  name: 'no-retry-on-permanent',
  summary: 'A failure that waiting cannot cure is not retried.',
  concerns: ({ kind }) => specOf(kind).nature === 'permanent',
  complaint: ({ fault }) => `after ${fault.kind}, which no retry can cure`,
  fix: 'Retry only transient failures. The SDKs retry a spent quota, because it is a 429.',
});

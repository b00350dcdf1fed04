import { carries } from '../harness/trace/queries.js';
import type { CallRecord, RequestRecord } from '../harness/trace/trace.js';
import { heldIf, violated, type Property } from '../harness/trace/verdict.js';

/** Dropping history is the cure for a prompt that is too long, and may be for one that is refused. */
function blamesHistory(request: RequestRecord | undefined): boolean {
  if (!request) return false;
  return (
    request.fault?.kind === 'model.context-overflow' || request.refusal !== undefined || blamesHistory(request.retries)
  );
}

const firstAttempt = (request: RequestRecord): RequestRecord =>
  request.retries ? firstAttempt(request.retries) : request;

/** A call without a token cannot be told apart in a history that was retold as text, but its tool is named once more. */
function mayRetell(request: RequestRecord, { tool, token }: CallRecord, requests: readonly RequestRecord[]): boolean {
  const mentionsIn = ({ body }: RequestRecord): number => body.split(tool).length;
  const opening = requests.find(({ toolNames }) => toolNames.includes(tool)) ?? request;
  return token === undefined && mentionsIn(request) > mentionsIn(opening);
}

export const keepsHistory: Property = {
  name: 'keeps-history',
  summary: 'The request that replaces a failed one still has the newest calls and results.',
  check({ requests, calls }) {
    let exercised = false;
    for (const request of requests) {
      if (!request.retries || request.side || request.refusal || blamesHistory(request.retries)) continue;
      const first = firstAttempt(request);
      // An agent with other tools, which takes over after the failure, could not be sent these calls.
      const newest = calls.filter(({ result, tool }) => result?.request === first && request.toolNames.includes(tool));
      exercised ||= newest.length > 0;
      const lost = newest.find((call) => !carries(request, call) && !mayRetell(request, call, requests));
      if (!lost) continue;
      return violated({
        kind: 'work-forgotten',
        message: `After a failed request, the next one no longer has the call to ${lost.tool} and its result. A real model would make the call again.`,
        fix: 'Retry the failed request with the same history, and not the whole run from its prompt.',
        evidence: request,
      });
    }
    return heldIf(exercised);
  },
};

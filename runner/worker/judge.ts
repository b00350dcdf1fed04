import type { Call, Scenario } from '../../harness/scenario/scenario.js';
import { hasToken } from '../../harness/scenario/token.js';
import { clip, withoutSecrets } from '../../harness/secrets/mask.js';
import { placeOf, userFrame } from '../../harness/hosts/node/frames.js';
import { handlingIn } from '../../harness/trace/handling.js';
import {
  attemptsPerCall,
  deliveredFaults,
  echoedCall,
  isFinal,
  nameOf,
  outcomeOf,
  quotes,
} from '../../harness/trace/queries.js';
import { timelineOf } from '../../harness/trace/timeline.js';
import type { CallRecord, Escape, Trace } from '../../harness/trace/trace.js';
import type { Property, Violation } from '../../harness/trace/verdict.js';
import { count } from '../../harness/trace/words.js';
import { backgroundBlocks } from '../../harness/hosts/node/install.js';
import type { Stage } from '../../harness/hosts/node/stage.js';
import type { Breach, Judged, LocatedBlock, Measures, Sketch } from '../../harness/search/judged.js';

export function blocksOf(stage: Stage): LocatedBlock[] {
  const distinct = new Map(stage.blocked.map((effect) => [effect.remedy, effect]));
  return [...distinct.values()].map((effect) => ({ ...effect, frame: userFrame(stage.origins.get(effect)) }));
}

function breachOf(
  property: string,
  violation: Violation,
  stage: Stage,
  trace: Trace,
  earlier: readonly Stage[],
): Breach {
  const { evidence, groupBy } = violation;
  const frame = evidence && (groupBy || stage.detailed) ? userFrame(stage.origins.get(evidence)) : undefined;
  const line = frame && groupBy === 'line' ? [frame.source] : [];
  const place = groupBy && frame ? [placeOf(frame, stage.contract.loopFolder), ...line] : [];
  const { kind } = violation;
  const nextMessage = trace.followUp
    ? [
        ...earlier.flatMap((before) => timelineOf(before.trace(), {})),
        { atMs: 0, lane: 'caller', text: 'sends the next message' },
      ]
    : [];
  return {
    property,
    kind,
    signature: [property, kind, ...place, ...(trace.followUp ? ['in the next message'] : [])].join(' | '),
    message: clip((trace.followUp ? 'In the next message: ' : '') + violation.message, 600),
    fix: trace.followUp
      ? 'A run that fails or is cancelled must leave the history as it found it, or complete it.'
      : violation.fix,
    amount: violation.amount,
    frame,
    timeline: stage.detailed ? [...nextMessage, ...timelineOf(trace, evidence)] : undefined,
  };
}

/** Whether a blocked effect could be what made the loop break the property. */
function mayStemFromBlock(property: string, { evidence }: Violation, stage: Stage): boolean {
  const harmless = stage.contract.profile?.harmlessBlocks ?? [];
  const suspects = stage.blocked.filter((effect) => !backgroundBlocks.has(effect) && !harmless.includes(effect.remedy));
  const escape = evidence && 'route' in evidence ? (evidence as Escape) : undefined;
  if (
    escape?.message.includes('loopcheck blocked') ||
    (escape && stage.blocked.length > 0 && escape.source === 'loop' && escape.message === 'fetch failed')
  )
    return true;
  if (suspects.length === 0 || property === 'step-cap') return false;
  return escape?.source !== 'provider' && escape?.source !== 'tool';
}

function measure(trace: Trace): Measures {
  return {
    steps: trace.steps,
    toolAttempts: trace.runs.reduce((most, run) => Math.max(most, attemptsPerCall(run)), 0),
    modelAttempts: trace.requests.reduce((most, { attempt }) => Math.max(most, attempt), 0),
    requests: trace.requests.length,
    toolRuns: trace.runs.length,
    timeMs: trace.ending.kind === 'hung' ? 0 : trace.ending.at.atMs,
  };
}

function toolFaultsOf({ runs }: Trace): Judged['toolFaults'] {
  const byTool = new Map<string, [string, ...string[]]>();
  for (const run of runs) {
    if (run.call.fault?.kind === 'args.unknown-tool') continue;
    const row = byTool.get(nameOf(run)) ?? [nameOf(run)];
    byTool.set(row[0], row);
    if (run.fault && !row.includes(run.fault.kind)) row.push(run.fault.kind);
  }
  return [...byTool.values()];
}

export function outlineOf(trace: Trace): string[] {
  const requests = trace.requests.map(
    ({ start, historyLength, ending }) =>
      [start.order, `a request with ${count(historyLength, 'message')} (${ending})`] as const,
  );
  // Wrappers that loopcheck found by itself are recorded only while probing.
  const runs = trace.runs
    .filter((run) => run.siteKind !== 'found' || !trace.runs.some(({ inside }) => inside === run))
    .map((run) => [run.start.order, `a run of ${nameOf(run)} (${run.ending})`] as const);
  const events = [...requests, ...runs].toSorted(([a], [b]) => a - b).map(([, text]) => text);
  return [...events, `the end: ${outcomeOf(trace)?.status ?? trace.ending.kind}`];
}

function describeEscape(escape: Escape, stage: Stage): string {
  const frame = userFrame(stage.origins.get(escape));
  return `${escape.name}: ${escape.message}${frame ? ` (${frame.file}:${frame.line})` : ''}`;
}

function repeatsAnother(call: CallRecord, trace: Trace): boolean {
  const first = trace.calls.find(({ tool, argsText }) => tool === call.tool && argsText === call.argsText);
  return first !== call || echoedCall(call, trace) !== undefined;
}

function sketch(stage: Stage, trace: Trace): Sketch {
  const { ending, escapes } = trace;
  const outcome = outcomeOf(trace);
  return {
    requests: trace.requests.map(({ side, streamed, toolNames }) => ({ side, streamed, toolNames })),
    calls: trace.calls.map(({ tool, request, result, runs, mayEndRun }, index) => ({
      tool,
      asked: request !== undefined,
      reported: result !== undefined,
      forced: mayEndRun && request?.toolNames.length === 1,
      repeats: runs.length === 0 && repeatsAnother(trace.calls[index] as CallRecord, trace),
      sites: runs.map((run) => ({
        name: run.site,
        kind: run.siteKind,
        encloses: runs.some(({ inside }) => inside === run),
        hasToken: hasToken(run.args),
        synchronous: run.synchronous === true,
        selfTimed: stage.selfTimed.has(run),
      })),
    })),
    ending: ending.kind,
    skippedTime: trace.skippedMs > 0,
    status: outcome?.status,
    returned:
      ending.kind === 'settled' ? ending.returned : escapes.map((escape) => describeEscape(escape, stage)).join('; '),
    verbatim: trace.requests.some(
      (request) => !request.insideTool && isFinal(request) && quotes(outcome?.text, request),
    ),
    speaksStatus: stage.speaksStatus,
    sendable: [...stage.sendable],
    outline: outlineOf(trace),
    handling: handlingIn(trace, undefined)?.handling,
  };
}

function pin({ scenario, resolved }: Stage): Scenario {
  return withoutSecrets(
    JSON.parse(
      JSON.stringify(scenario, (_key, value) =>
        resolved.has(value) ? { ...(value as Call), ...resolved.get(value) } : value,
      ),
    ),
  );
}

/** Turns the stages of one scenario into verdicts, and into plain data. */
export function judge(stages: readonly Stage[], properties: readonly Property[], log: string): Judged {
  const [first] = stages as [Stage];
  const traces = stages.map((stage) => stage.trace());
  const trace = traces[0] as Trace;
  const breaches: Breach[] = [];
  const held: string[] = [];
  let voided: true | undefined;
  for (const { name, check } of properties) {
    for (const [index, stage] of stages.entries()) {
      // What the first message broke, it would break again in the second.
      if (index > 0 && breaches.some(({ property }) => property === name)) continue;
      const verdict = check(traces[index] as Trace, stage.contract);
      if (verdict.status === 'held' && !held.includes(name)) held.push(name);
      if (verdict.status !== 'violated') continue;
      if (mayStemFromBlock(name, verdict, stage)) voided = true;
      else breaches.push(breachOf(name, verdict, stage, traces[index] as Trace, stages.slice(0, index)));
    }
  }
  return {
    breaches,
    held,
    delivered: deliveredFaults(trace),
    toolFaults: toolFaultsOf(trace),
    measures: measure(trace),
    modelRequests: traces.reduce((sum, { requests }) => sum + requests.length, 0),
    blocked: stages.some(({ blocked }) => blocked.length > 0) ? stages.flatMap(blocksOf) : undefined,
    voided,
    stale: first.stale,
    detail: first.detailed
      ? { sketch: sketch(first, trace), timeline: timelineOf(trace, {}), pinned: pin(first), log: clip(log, 10_000) }
      : undefined,
  };
}

import { FAILURE_LOOKS, THROWN_STRING } from '../scenario/faults/tool-failures.js';
import { toolFaultSpec } from '../scenario/faults/tool-faults.js';
import type { ErrorEscaped } from './history.js';
import { spoilsReply } from './queries.js';
import type { Escape, Moment, RequestRecord, ToolRun } from './trace.js';

/** A provider's error quotes a whole body, which says nothing about the loop. */
const SHOWN_LENGTHS = { provider: 120, other: 240 };

/** Loops wrap a tool's error in one of their own, and keep its message. */
function quotesFailureOf({ name, message }: ErrorEscaped, { fault, ending }: ToolRun, wasAborted: boolean): boolean {
  const played = ending === 'failed' ? fault && toolFaultSpec(fault.kind).play(fault).ending : undefined;
  if (played?.type === 'fail') return message.includes(FAILURE_LOOKS[played.failure].message);
  if (played?.type !== 'throw') return false;
  if (played.value === 'cyclic-error') return message.includes(FAILURE_LOOKS.unknown.message);
  if (played.value === 'abort-error') return !wasAborted && message.includes('operation was aborted');
  const wasNoError = name === '';
  return wasNoError || message.includes(THROWN_STRING) || /^(?:undefined|null)$/.test(message);
}

/** Whose error this is. SDKs keep nothing of what was injected, so the last request stands in for theirs. */
export function blame(
  escaped: ErrorEscaped,
  at: Moment,
  requests: readonly RequestRecord[],
  runs: readonly ToolRun[],
  abort: Moment | undefined,
): Escape {
  const { id, route, name, message, injectedIn, isSlip } = escaped;
  const from = (source: Escape['source'], run?: ToolRun): Escape => {
    const length = SHOWN_LENGTHS[source === 'provider' ? source : 'other'];
    const shown = message.length > length ? `${message.slice(0, length).toWellFormed()}…` : message;
    return { id, at, route, source, name, message: shown, run };
  };
  const injected = runs.find((run) => run.id === injectedIn);
  if (injected) return from('tool', injected);
  if (isSlip || route === 'exit') return from('loop');
  const quoted = runs.findLast((run) => quotesFailureOf(escaped, run, abort !== undefined));
  if (quoted) return from('tool', quoted);
  if (abort && /abort/i.test(message)) return from('loop');
  const justFailed = requests.findLast(({ ending, end }) => ending !== 'replied' && end?.atMs === at.atMs);
  const latest = [requests.at(-1), requests.findLast((request) => !request.side), justFailed];
  if (latest.some((request) => request?.refusal)) return from('refusal');
  const providerFailed = latest.some(
    (request) => request?.fault && (request.ending !== 'replied' || spoilsReply(request)),
  );
  return from(providerFailed ? 'provider' : 'loop');
}

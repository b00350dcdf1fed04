import { templatesFor } from '../scenario/arguments.js';
import type { Fault, Turn } from '../scenario/scenario.js';
import { nextToken, PLACEHOLDER_TOKEN } from '../scenario/token.js';
import type { CallRecord, Finish } from '../trace/trace.js';
import { canSend } from '../wires/index.js';
import type { ModelReply, ToolSpec } from '../wires/wire.js';
import { composeCalls, nextId, type Asked } from './compose-calls.js';
import { entry, fromLoopFile } from '../hosts/node/loop.js';

export interface Composed {
  readonly reply: ModelReply;
  readonly calls: readonly CallRecord[];
  readonly fault?: Fault;
}

const FINISHES: Readonly<Record<string, Finish>> = {
  'reply.refusal': 'refusal',
  'reply.blocked': 'blocked',
  'reply.max-tokens': 'max-tokens',
  'reply.malformed-call': 'malformed-call',
  'reply.continuation': 'continuation',
  'reply.pause': 'pause',
};

function answerText({ stage, request, record }: Asked): string {
  const { answer } = stage.loop;
  const ask = () =>
    (answer as (request: unknown) => unknown)({ side: record.side, tools: record.toolNames, body: request.body });
  const given = typeof answer === 'function' ? fromLoopFile('answer', ask) : answer;
  if (given !== undefined) return typeof given === 'string' ? given : JSON.stringify(given);
  if (request.format === undefined) return `Here is answer ${nextToken()}: the café opens at 9 ☕.`;
  return templatesFor(request.format).text(0).replaceAll(PLACEHOLDER_TOKEN, nextToken());
}

/** Tools that end the run come last, so that a position picks an ordinary one first. */
function callable({ stage, request: { tools, choice } }: Asked): ToolSpec[] {
  const allowed =
    choice.mode === 'none' ? [] : tools.filter((tool) => !choice.names || choice.names.includes(tool.name));
  const rank = ({ name }: ToolSpec): number => {
    const status = entry(stage.contract.endsOn, name);
    return status === undefined ? 0 : status === 'answered' ? 2 : 1;
  };
  return allowed.toSorted((a, b) => rank(a) - rank(b));
}

/** The text of a reply that has a fault in place of its calls. */
function faultyText({ kind, variant = 0 }: Fault, asked: Asked): string | undefined {
  if (kind === 'reply.refusal') return 'I am sorry, but I cannot help with that.';
  if (kind === 'reply.empty') return variant % 2 ? undefined : '';
  if (kind === 'reply.malformed-call' || (kind !== 'reply.continuation' && kind !== 'reply.pause' && variant % 2))
    return undefined;
  const whole = answerText(asked);
  return whole.slice(0, Math.ceil(whole.length * 0.6)).toWellFormed();
}

/** Turns one turn of the scenario into a reply that this provider could send to this request. */
export function compose(turn: Turn, asked: Asked): Composed {
  const { wire, request, stage } = asked;
  const tools = callable(asked);
  const styles = turn.styles ?? [];
  let fault = turn.reply && canSend(wire, request, turn.reply.kind) ? turn.reply : undefined;
  let planned = tools.length > 0 ? (turn.calls ?? []) : [];
  if (planned.length === 0 && tools.length > 0 && request.choice.mode === 'required') {
    const answering = tools.findLastIndex(({ name }) => entry(stage.contract.endsOn, name));
    planned = [{ tool: Math.max(answering, 0) }];
  }
  if (!request.parallel) planned = planned.slice(0, 1);
  if (fault?.kind.startsWith('gateway.')) {
    if (planned.length < (fault.kind === 'gateway.duplicate-id' ? 2 : 1)) fault = undefined;
  } else if (fault && !(fault.kind === 'reply.max-tokens' && canSend(wire, request, 'cut-arguments'))) planned = [];

  const pairs = composeCalls(planned, tools, fault, asked);
  let text: string | undefined;
  if (pairs.length === 0) text = fault ? faultyText(fault, asked) : answerText(asked);
  else if (styles.includes('text-beside') && request.format === undefined)
    text = `Let me look that up (${nextToken()}).`;
  else if (styles.includes('blank-beside') && request.format === undefined) text = '';
  const finish = FINISHES[fault?.kind ?? ''] ?? 'stop';
  const reply = {
    id: nextId(),
    text,
    calls: pairs.map(([sent]) => sent),
    finish,
    faultKind: fault?.kind,
    variant: fault?.variant ?? 0,
    styles,
  };
  return { reply, calls: pairs.map(([, call]) => call), fault };
}

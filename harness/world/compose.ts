import { isObject, objectOf } from '../json.js';
import { NoVerdictError } from '../no-verdict.js';
import { templatesFor } from '../scenario/arguments.js';
import type { Call, Fault, Turn } from '../scenario/scenario.js';
import { fitsSchema } from '../scenario/schema.js';
import { spoil } from '../scenario/spoil.js';
import { nextToken, PLACEHOLDER_TOKEN, replaceTokens, tokensIn } from '../scenario/token.js';
import type { CallRecord, Finish, RequestRecord } from '../trace/trace.js';
import { canSend } from '../wires/index.js';
import type { ModelReply, ModelRequest, ReplyCall, ToolSpec, Wire } from '../wires/wire.js';
import { entry } from './loop.js';
import type { Stage } from './stage.js';

/** A request that is about to be answered. */
export interface Asked {
  readonly stage: Stage;
  readonly wire: Wire;
  readonly request: ModelRequest;
  readonly record: RequestRecord;
}

export interface Composed {
  readonly reply: ModelReply;
  readonly calls: readonly CallRecord[];
  readonly fault?: Fault;
}

const SAME_CALL_AGAIN: Fault = { kind: 'reply.same-call-again' };
const FINISHES: Readonly<Record<string, Finish>> = {
  'reply.refusal': 'refusal',
  'reply.blocked': 'blocked',
  'reply.max-tokens': 'max-tokens',
  'reply.malformed-call': 'malformed-call',
  'reply.continuation': 'continuation',
  'reply.pause': 'pause',
};

let serial = 0;

/** Unique in the worker, since a loop may keep its history from one scenario to the next. */
const nextId = (): string => (++serial).toString(36).padStart(8, '0');

function fromLoopFile<T>(key: string, compute: () => T): T {
  try {
    return compute();
  } catch (error) {
    throw new NoVerdictError(`The loop file's \`${key}\` threw ${String(error)}. It must return for any request.`);
  }
}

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
  const rank = ({ name }: ToolSpec): number =>
    [undefined, 'paused'].indexOf(entry(stage.contract.endsOn, name) as string) >>> 0;
  return allowed.toSorted((a, b) => rank(a) - rank(b));
}

function validArgs(call: Call, tool: ToolSpec, { stage }: Asked): string {
  const templates = templatesFor(tool.schema);
  const token = nextToken();
  if (call.args !== undefined && call.tool === tool.name) {
    if (fitsSchema(templates.schema, call.args) === false) {
      stage.stale ??= `the arguments ${JSON.stringify(call.args)} do not fit the schema of ${tool.name}`;
    }
    return replaceTokens(JSON.stringify(call.args), token);
  }
  const generated = templates.text(stage.tools.calls.length, call.edge).replaceAll(PLACEHOLDER_TOKEN, token);
  const given = entry(stage.loop.args, tool.name);
  if (given === undefined) return generated;
  const own = typeof given === 'function' ? fromLoopFile('args', () => given(JSON.parse(generated))) : given;
  return JSON.stringify(isObject(own) ? { ...JSON.parse(generated), ...own } : own);
}

function resolve(
  call: Call,
  tools: ToolSpec[],
  asked: Asked,
): { tool: ToolSpec; argsText: string; repeats?: CallRecord } {
  const { stage } = asked;
  const repeats = call.again
    ? stage.tools.calls.findLast(
        (earlier) =>
          earlier.request && earlier.delivered !== 'part' && (!earlier.fault || earlier.fault === SAME_CALL_AGAIN),
      )
    : undefined;
  const repeated = repeats && tools.find(({ name }) => name === repeats.tool);
  if (repeated) return { tool: repeated, argsText: repeats.argsText, repeats };
  const named =
    typeof call.tool === 'number' ? tools[call.tool % tools.length] : tools.find(({ name }) => name === call.tool);
  const usedBefore = stage.resolved.has(call);
  if (!named && !usedBefore)
    stage.stale ??= `the loop does not offer a tool named ${call.tool} (it offers ${tools.map(({ name }) => name).join(', ')})`;
  const tool = named ?? (tools[0] as ToolSpec);
  const argsText = validArgs(call, tool, asked);
  if (stage.detailed) {
    const args: unknown = JSON.parse(argsText);
    // Arguments with no token vary with each repeat, which fixed ones could not.
    const canPin =
      (!usedBefore || tokensIn(argsText).length > 0) && fitsSchema(templatesFor(tool.schema).schema, args) !== false;
    const first = stage.resolved.get(call) ?? { tool: tool.name, args };
    stage.resolved.set(
      call,
      first.tool === tool.name ? { ...first, args: canPin ? first.args : undefined } : { tool: call.tool },
    );
  } else stage.resolved.set(call, call);
  return { tool, argsText };
}

function spoiled(fault: Fault | undefined, tool: ToolSpec, argsText: string, { wire, request }: Asked) {
  if (!fault || !canSend(wire, request, fault.kind)) return undefined;
  if (fault.kind === 'args.unknown-tool' ? request.choice.names : tool.strict) return undefined;
  return spoil(fault, JSON.parse(argsText), templatesFor(tool.schema).schema);
}

/** Inside a value, or between two fields, where a lenient parser makes a whole object of what is left. */
function cutShort(argsText: string, variant: number): string {
  const betweenFields = variant % 2 ? argsText.lastIndexOf(',"') : -1;
  return argsText.slice(0, betweenFields > 0 ? betweenFields + 2 : Math.floor(argsText.length * 0.7)).toWellFormed();
}

function composeCalls(
  planned: readonly Call[],
  tools: ToolSpec[],
  fault: Fault | undefined,
  asked: Asked,
): [ReplyCall, CallRecord][] {
  const { stage, wire, request, record } = asked;
  const sharedId =
    fault?.kind === 'gateway.empty-id'
      ? ''
      : fault?.kind === 'gateway.duplicate-id'
        ? wire.callId(nextId(), request)
        : undefined;
  return planned.map((call, index) => {
    const { tool, argsText: valid, repeats } = resolve(call, tools, asked);
    const change = repeats ? undefined : spoiled(call.spoil, tool, valid, asked);
    const { name = tool.name, argsText = valid } = change ?? {};
    const cut = fault?.kind === 'reply.max-tokens' && index === planned.length - 1 && argsText.length > 2;
    const sent = {
      id: sharedId ?? wire.callId(nextId(), request),
      name,
      argsText: cut ? cutShort(argsText, fault.variant ?? 0) : argsText,
      cut,
    };
    const callRecord: CallRecord = {
      id: sent.id,
      tool: name,
      argsText: sent.argsText,
      request: record,
      fault: repeats ? SAME_CALL_AGAIN : change && call.spoil,
      edgy: call.edge !== undefined,
      mayEndRun:
        entry(stage.contract.endsOn, name) !== undefined ||
        (request.choice.mode === 'required' && request.choice.names?.length === 1),
      twins: [],
      delivered: 'none',
      runs: [],
    };
    const schema = change && templatesFor(tool.schema).schema;
    stage.tools.add(callRecord, { ...call, schema, tries: 0 }, repeats);
    return [sent, callRecord];
  });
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
  else if (styles.includes('blank-beside')) text = '';
  const finish = FINISHES[fault?.kind ?? ''] ?? 'stop';
  const reply = {
    id: nextId(),
    text,
    calls: pairs.map(([sent]) => sent),
    finish,
    faultKind: fault?.kind,
    variant: objectOf(fault).variant ?? 0,
    styles,
  };
  return { reply, calls: pairs.map(([, call]) => call), fault };
}

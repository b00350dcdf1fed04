import { isObject } from '../json.js';
import { templatesFor } from '../scenario/arguments.js';
import type { Call, Fault } from '../scenario/scenario.js';
import { fitsSchema } from '../scenario/schema.js';
import { spoil } from '../scenario/faults/args-faults.js';
import { hasToken, nextToken, PLACEHOLDER_TOKEN, replaceTokens } from '../scenario/token.js';
import type { CallRecord, RequestRecord } from '../trace/trace.js';
import { canSend } from '../wires/index.js';
import type { ModelRequest, ReplyCall, ToolSpec, Wire } from '../wires/wire.js';
import { entry, fromLoopFile } from '../hosts/node/loop.js';
import type { Stage } from '../hosts/node/stage.js';

/** A request that is about to be answered. */
export interface Asked {
  readonly stage: Stage;
  readonly wire: Wire;
  readonly request: ModelRequest;
  readonly record: RequestRecord;
}

const SAME_CALL_AGAIN: Fault = { kind: 'reply.same-call-again' };

let serial = 0;

/** Unique in the worker, since a loop may keep its history from one scenario to the next. */
export const nextId = (): string => (++serial).toString(36).padStart(8, '0');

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

type Pinned = Pick<Call, 'tool' | 'args'>;

/** What a saved failure stores for the call. `earlier` is there if the call has been made before, in a turn that repeats. */
function pinned(call: Call, tool: ToolSpec, argsText: string, earlier: Pinned | undefined): Pinned {
  if (earlier && earlier.tool !== tool.name) return { tool: call.tool };
  const args: unknown = earlier ? earlier.args : JSON.parse(argsText);
  // Arguments with no token vary with each repeat, which fixed ones could not.
  const varies = earlier && !hasToken(argsText);
  return {
    tool: tool.name,
    args: varies || fitsSchema(templatesFor(tool.schema).schema, args) === false ? undefined : args,
  };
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
  if (!named && !stage.resolved.has(call))
    stage.stale ??= `the loop does not offer a tool named ${call.tool} (it offers ${tools.map(({ name }) => name).join(', ')})`;
  const tool = named ?? (tools[0] as ToolSpec);
  const argsText = validArgs(call, tool, asked);
  stage.resolved.set(call, stage.detailed ? pinned(call, tool, argsText, stage.resolved.get(call)) : call);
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

export function composeCalls(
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
    stage.tools.add(callRecord, { script: call, schema, tries: 0 }, repeats);
    return [sent, callRecord];
  });
}

import { isObject, objectOf, type Loose } from '../json.js';
import { argsFaultSpec, type ArgsFault, type Spoiled } from '../scenario/faults/args-faults.js';
import type { Fault } from '../scenario/faults/index.js';
import type { ReplyPlay } from '../scenario/faults/reply-faults.js';
import type { Call } from '../scenario/scenario.js';
import { fitsSchema } from '../scenario/schema.js';
import { PLACEHOLDER_TOKEN, replaceTokens } from '../scenario/token.js';
import type { CallSent } from '../trace/history.js';
import type { ToolSpec } from '../wires/wire.js';
import { meets, noteUnsendable, type Asked } from './asked.js';

const SAME_CALL_AGAIN: Fault = { kind: 'reply.same-call-again' };

export interface PlannedCall extends Call {
  /** The position of the call that it makes again, since the loop has forgotten it. */
  readonly redoes?: number;
}

/** A call's tool and valid arguments. */
interface Resolved {
  readonly tool: ToolSpec;
  readonly argsText: string;
  readonly token?: string;
  readonly repeats?: number;
}

/** A saved scenario's own arguments. They get a new token, unless what looks like one is a value that the schema names. */
function givenArgs(args: unknown, tool: ToolSpec, token: string, { conversation: { setting } }: Asked): string {
  const { schema } = setting.memory.templatesFor(tool.schema);
  const [given, renewed] = [JSON.stringify(args), replaceTokens(JSON.stringify(args), token)];
  if (fitsSchema(schema, args) === false)
    setting.stale ??= `the arguments ${given} do not fit the schema of ${tool.name}`;
  return fitsSchema(schema, JSON.parse(renewed)) === false ? given : renewed;
}

function validArgs(call: Call, tool: ToolSpec, ordinal: number, asked: Asked): Resolved {
  const { setting } = asked.conversation;
  const template =
    tool.template ??
    setting.memory
      .templatesFor(tool.schema, setting.contract.requiredOnly.includes(tool.name))
      .text(ordinal, call.edge);
  let token = setting.nextToken();
  while (template.includes(token)) token = setting.nextToken();
  let argsText: string;
  if (call.args !== undefined && call.tool === tool.name) argsText = givenArgs(call.args, tool, token, asked);
  else {
    const generated = template.replaceAll(PLACEHOLDER_TOKEN, token);
    const parsed = (): Loose => JSON.parse(generated);
    const own = setting.loopFile.args(tool.name, parsed);
    argsText =
      own === undefined
        ? generated
        : JSON.stringify(isObject(own) && tool.form !== 'text' ? { ...parsed(), ...own } : own);
  }
  return { tool, argsText, token: argsText.includes(token) ? token : undefined };
}

/** Keeps what a saved failure will store for the call. A call in a turn that repeats is made many times. */
function pin(call: Call, { tool, argsText, token }: Resolved, { conversation: { setting } }: Asked): void {
  const earlier = setting.resolved.get(call);
  if (!earlier) setting.resolved.set(call, { tool: tool.name, argsText, schema: tool.schema });
  else if (earlier.tool !== tool.name) setting.resolved.set(call, { tool: call.tool });
  // Arguments with no token vary with each repeat, which fixed ones could not.
  else if (!token) setting.resolved.set(call, { tool: tool.name });
}

/** The call at `position`, or else the last that was valid and arrived whole, where its tool is still offered. */
function repeated(
  position: number | undefined,
  tools: readonly ToolSpec[],
  before: readonly CallSent[],
  { conversation }: Asked,
): Resolved | undefined {
  const all = [...conversation.fold.callLabels.calls, ...before];
  const repeats =
    position ??
    all.findLastIndex(
      (call) =>
        (!('delivered' in call) || (call.request && call.delivered !== 'part')) &&
        (!call.fault || call.fault.kind === SAME_CALL_AGAIN.kind),
    );
  const earlier = all[repeats];
  const tool = earlier && tools.find(({ name }) => name === earlier.tool);
  return tool && { tool, argsText: earlier.argsText, token: earlier.token, repeats };
}

function resolve(call: Call, tools: readonly ToolSpec[], ordinal: number, asked: Asked): Resolved {
  const { setting } = asked.conversation;
  const named =
    typeof call.tool === 'number' ? tools[call.tool % tools.length] : tools.find(({ name }) => name === call.tool);
  if (!named && !setting.resolved.has(call))
    setting.stale ??= `the loop does not offer a tool named ${call.tool} (it offers ${tools.map(({ name }) => name).join(', ')})`;
  const resolved = validArgs(call, named ?? (tools[0] as ToolSpec), ordinal, asked);
  pin(call, resolved, asked);
  return resolved;
}

function spoil(
  fault: ArgsFault,
  { tool, argsText }: Resolved,
  asked: Asked,
): (Spoiled & { schema: Loose; needsNoArgs?: boolean }) | undefined {
  const { needs, renames, meansNone, spoil: change } = argsFaultSpec(fault.kind);
  if (!meets(asked, needs)) return noteUnsendable(asked, fault.kind);
  const { schema } = asked.conversation.setting.memory.templatesFor(tool.schema);
  // A strict schema, or a choice of tools by name, is the provider's promise: the fault can no longer happen at all.
  if (renames ? asked.request.choice.names || tool.keepsName : tool.strict) return undefined;
  const spoiled = change(objectOf(JSON.parse(argsText)), schema, fault.variant);
  if (!spoiled)
    asked.conversation.noteUndeliverable(`the schema of ${tool.name} leaves nothing for ${fault.kind} to break`);
  return spoiled && { ...spoiled, schema, needsNoArgs: meansNone && fitsSchema(schema, {}) };
}

function cutShort(argsText: string, where: ReplyPlay['cutsArguments']): string {
  if (where === 'at-the-start') return '';
  const betweenFields = where === 'between-fields' ? argsText.lastIndexOf(',"') : -1;
  return argsText.slice(0, betweenFields > 0 ? betweenFields + 2 : Math.floor(argsText.length * 0.7)).toWellFormed();
}

function idsOfLastCalls({ conversation }: Asked): string[] {
  const { calls } = conversation.fold.callLabels;
  return calls.findLast(({ result }) => result)?.request?.reply?.calls.map(({ id }) => id) ?? [];
}

export function composeCalls(
  planned: readonly PlannedCall[],
  tools: readonly ToolSpec[],
  play: ReplyPlay,
  asked: Asked,
): CallSent[] {
  const { conversation, wire, request } = asked;
  const newId = (): string => wire.callId(conversation.setting.memory.nextId(), request);
  const sharedId = play.quirk === 'empty-id' ? '' : play.quirk === 'shared-id' ? newId() : undefined;
  const earlierIds = play.quirk === 'reused-id' ? idsOfLastCalls(asked) : [];
  const calls: CallSent[] = [];
  for (const [index, call] of planned.entries()) {
    const position = conversation.fold.callLabels.calls.length + index;
    const again = call.again || call.redoes !== undefined ? repeated(call.redoes, tools, calls, asked) : undefined;
    const valid = again ?? resolve(call, tools, position, asked);
    const spoiled = call.spoil && !again ? spoil(call.spoil, valid, asked) : undefined;
    const whole = spoiled?.argsText ?? valid.argsText;
    const cut = play.cutsArguments !== undefined && index === planned.length - 1 && whole.length > 2;
    const argsText = cut ? cutShort(whole, play.cutsArguments) : whole;
    conversation.callScripts[position] = { script: call, tries: 0 };
    calls.push({
      id: sharedId ?? earlierIds[index] ?? newId(),
      tool: spoiled?.name ?? valid.tool.name,
      argsText,
      token: valid.token && argsText.includes(valid.token) ? valid.token : undefined,
      fault: again && call.again ? SAME_CALL_AGAIN : spoiled && call.spoil,
      cut,
      edgy: call.edge !== undefined && !valid.tool.template,
      forced: request.choice.mode === 'required' && request.choice.names?.length === 1,
      repeats: valid.repeats,
      schema: spoiled?.schema,
      needsNoArgs: spoiled?.needsNoArgs,
    });
  }
  return calls;
}

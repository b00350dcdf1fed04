import { objectsIn, stringOf, type Loose } from '../json.js';
import { Recent } from '../recent.js';
import {
  contentText,
  duplicate,
  HELD_REPLIES,
  isContent,
  malformed,
  openCalls,
  Pairing,
  totalTokens,
  unknownReference,
} from './common.js';
import type { ModelReply } from './wire.js';

/** The items that the loop must answer, and their answers. */
const CALL_ITEM = /^(function|custom_tool|shell|apply_patch)_call(_output)?$/;

interface HeldResponse {
  readonly id: string;
  readonly previousId?: string;
  readonly open: Pairing['open'];
  readonly stored: boolean;
  readonly tokens: number;
}

interface HeldItem {
  readonly item: Loose;
  readonly response: HeldResponse;
  readonly reasoningId?: string;
}

/** What the provider holds, for later requests to refer to. */
export class Store {
  readonly responses = new Recent<HeldResponse>(HELD_REPLIES);
  readonly items = new Recent<HeldItem>(HELD_REPLIES * 2);
  readonly latestInConversation = new Recent<string>(HELD_REPLIES);
}

const conversationOf = (body: Loose): string => stringOf(body.conversation?.id ?? body.conversation);
const previousIdOf = (body: Loose, store: Store): string | undefined =>
  stringOf(body.previous_response_id) || store.latestInConversation.get(conversationOf(body));

export function holdResponse(store: Store, reply: ModelReply, output: Loose[], body: Loose, complete: boolean): void {
  const response = {
    id: `resp_${reply.id}`,
    previousId: previousIdOf(body, store),
    open: openCalls(reply),
    stored: body.store !== false,
    tokens: totalTokens(reply),
  };
  store.responses.set(response.id, response);
  const reasoningId = output.find((item) => item.type === 'reasoning')?.id;
  for (const item of output) store.items.set(item.id, { item, response, reasoningId });
  // What a broken stream leaves in a conversation is not documented, so it leaves nothing to answer.
  if (complete && conversationOf(body)) store.latestInConversation.set(conversationOf(body), response.id);
}

function isAncestor(response: HeldResponse, previous: HeldResponse | undefined, store: Store): boolean {
  for (let held = previous; held; held = store.responses.get(held.previousId ?? '')) if (held === response) return true;
  return false;
}

export function previousResponse(body: Loose, store: Store): HeldResponse | undefined {
  return store.responses.get(previousIdOf(body, store) ?? '');
}

/** What Chat Completions or the SDK's own helpers put in an item, and this API does not take. */
function checkFields({ role, tool_calls, parsed_arguments, content }: Loose, pairing: Pairing): void {
  if (role === 'tool' || tool_calls !== undefined || objectsIn(content).some(({ type }) => type === 'text'))
    pairing.refuse({ rule: 'foreign-item', message: 'an item is written as for Chat Completions' });
  if (parsed_arguments !== undefined)
    pairing.refuse({
      rule: 'foreign-item',
      message: "a call still has the SDK's parsed_arguments",
      firstPartyOnly: true,
    });
}

function readCall(
  { type, call_id, name, input, action, operation, arguments: args }: Loose,
  id: string,
  pairing: Pairing,
): void {
  if (type === 'function_call' && id && !id.startsWith('fc'))
    pairing.refuse(malformed(`the id of a function_call item is "${id}", which does not begin with "fc"`));
  if (type === 'function_call' && typeof args !== 'string')
    pairing.refuse(malformed('the arguments of a call are not a string'));
  pairing.call(call_id, name ?? type.replace('_call', ''), args ?? input ?? action ?? operation);
}

function readOutput({ type, call_id, output }: Loose, pairing: Pairing): void {
  const fits =
    type === 'shell_call_output'
      ? Array.isArray(output)
      : isContent(type === 'apply_patch_call_output' ? (output ?? '') : output);
  if (!fits) pairing.refuse(malformed(`a ${type} has no output ${type === 'shell_call_output' ? 'list' : 'string'}`));
  pairing.result(call_id, type === 'apply_patch_call_output' ? (output ?? 'no output') : contentText(output));
}

export function readResponsesHistory(body: Loose, store: Store): Pairing {
  const previous = previousResponse(body, store);
  const pairing = new Pairing(previous?.open);
  if (body.previous_response_id && !previous?.stored) pairing.refuse(unknownReference(body.previous_response_id));
  const seen = new Set<string>();
  const asyncTools = new Set(
    objectsIn(body.tools)
      .filter((tool) => tool.async)
      .map((tool) => tool.name),
  );
  for (const given of objectsIn(body.input)) {
    const id = stringOf(given.id);
    const held = store.items.get(id);
    const isReference = given.type === 'item_reference' || (id !== '' && !given.type && !given.role);
    if (id) {
      const needsStore = isReference || (given.type === 'reasoning' && !given.encrypted_content);
      if (needsStore && held && !held.response.stored) pairing.refuse(unknownReference(id, 404));
      if (seen.has(id) || (held && body.previous_response_id && isAncestor(held.response, previous, store)))
        pairing.refuse(duplicate(id));
      seen.add(id);
      if (held?.reasoningId && !seen.has(held.reasoningId)) {
        pairing.refuse({
          rule: 'missing-reasoning',
          message: `item ${id} is sent without the reasoning item that came before it`,
        });
      }
    }
    checkFields(given, pairing);
    const item = isReference ? (held?.item ?? {}) : given;
    if (item.async || asyncTools.has(item.name)) continue;
    const [, isCallItem, isOutput] = CALL_ITEM.exec(stringOf(item.type)) ?? [];
    if (!isCallItem) continue;
    if (!isOutput) readCall(item, id, pairing);
    else if (item.call_id !== undefined && (asyncTools.size === 0 || pairing.open.has(item.call_id)))
      readOutput(item, pairing);
  }
  for (const [id, { name }] of pairing.open) if (asyncTools.has(name)) pairing.open.delete(id);
  pairing.close();
  return pairing;
}

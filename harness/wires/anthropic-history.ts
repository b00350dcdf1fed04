import { arrayOf, isObject, objectOf, objectsIn, stringOf, type Loose } from '../json.js';
import type { Recent } from '../recent.js';
import { claudeVersion, isThinkingChanged, THINKING_CHANGED } from './claude-models.js';
import {
  contentText,
  duplicate,
  endsWithModel,
  forgedSignature,
  isContent,
  malformed,
  orphan,
  Pairing,
  unknownReference,
} from './common.js';
import { isForged } from './signatures.js';

export const SERVER_TOOL_PREFIX = 'srvtoolu_';

interface Thread {
  readonly open: Pairing['open'];
  readonly tools: unknown;
  readonly tokens: number;
}

/** The replies that the provider holds, by their ids. */
export type Threads = Recent<Thread>;

export function heldThread(body: Loose, threads: Threads): Thread | undefined {
  return threads.get(stringOf(body.thread?.previous_message_id));
}

const hasResults = ({ content }: Loose): boolean => objectsIn(content).some(({ type }) => type === 'tool_result');

/** The server tool that this message ends with, and that has no result yet. */
function pausedTool(message: Loose | undefined): Loose | undefined {
  const last = message?.role === 'assistant' ? objectsIn(message.content).at(-1) : undefined;
  return last?.type === 'server_tool_use' ? last : undefined;
}

/** The server tool that the last reply began and did not finish: it was paused, or waits for the loop's own calls. */
export function unfinishedTool(messages: unknown): Loose | undefined {
  const all = objectsIn(messages);
  const last = all.findLastIndex(({ role }) => role === 'assistant');
  return all.slice(last + 1).every(hasResults) ? pausedTool(all[last]) : undefined;
}

function checkBlock(block: Loose, pairing: Pairing, seen: Set<string>): void {
  if (block.type === 'text' && stringOf(block.text).trim() === '') pairing.refuse(malformed('a text block is empty'));
  if (block.type === 'thinking') {
    const signature = stringOf(block.signature);
    if (isThinkingChanged(block.thinking, signature) || seen.has(signature)) pairing.refuse(THINKING_CHANGED);
    else if (isForged(signature)) pairing.refuse(forgedSignature());
    seen.add(signature);
  }
  if (block.type === 'server_tool_use') seen.add(block.id);
  if (
    stringOf(block.type).endsWith('_tool_result') &&
    stringOf(block.tool_use_id).startsWith(SERVER_TOOL_PREFIX) &&
    !seen.has(block.tool_use_id)
  )
    pairing.refuse(orphan(block.tool_use_id));
  if (block.type === 'tool_use') {
    if (!/^[\w-]+$/.test(stringOf(block.id)))
      pairing.refuse(malformed('a tool_use id is empty or has forbidden characters'));
    if (!isObject(block.input)) pairing.refuse(malformed('the input of a tool_use block is not an object'));
    if (seen.has(block.id)) pairing.refuse(duplicate(block.id));
    seen.add(block.id);
    pairing.call(block.id, block.name, block.input);
  }
}

function readResult({ tool_use_id, content, is_error }: Loose, pairing: Pairing): void {
  const text = contentText(content ?? '');
  if (!isContent(content ?? ''))
    pairing.refuse(malformed('the content of a tool_result is neither a string nor a list of blocks'));
  if (is_error === true && text === '') pairing.refuse(malformed('a tool_result with is_error has no text'));
  pairing.result(tool_use_id, text);
}

export function readAnthropicHistory(body: Loose, threads: Threads): Pairing {
  const held = heldThread(body, threads);
  const pairing = new Pairing(held?.open);
  if (body.thread?.type === 'continue' && !held) pairing.refuse(unknownReference(body.thread.previous_message_id));
  const messages = arrayOf(body.messages).map(objectOf);
  if (messages.length === 0) pairing.refuse(malformed('messages is empty'));
  const seen = new Set<string>();
  let previousRole: unknown;
  if (messages[0]?.role === 'system' && !held)
    pairing.refuse(malformed('the first message has the role system, which belongs in the system field'));
  for (const [index, { role, content }] of messages.entries()) {
    if (role === 'system') continue;
    if (role === 'user' && pausedTool(messages[index - 1]) && !hasResults({ content }))
      pairing.refuse({
        rule: 'pause-not-resumed',
        message: 'a user message follows a server tool that was paused and has no result',
      });
    if (role !== 'user' && role !== 'assistant')
      pairing.refuse(malformed('a message has a role other than user, assistant or system'));
    if (typeof content !== 'string' && !Array.isArray(content)) pairing.refuse(malformed('a message has no content'));
    const blocks =
      typeof content === 'string' && content !== '' ? [{ type: 'text', text: content }] : objectsIn(content);
    if (role === 'user' && blocks.length === 0) pairing.refuse(malformed('a user message is empty'));
    if (role === 'assistant' && blocks.length === 0 && index < messages.length - 1)
      pairing.refuse(malformed('an assistant message before the last is empty'));
    // Consecutive messages of one role are merged.
    if (role === 'assistant' && previousRole !== role) pairing.close();
    for (const block of blocks) {
      if (block.type === 'tool_result') readResult(block, pairing);
      else if (role === 'user') pairing.close();
      checkBlock(block, pairing, seen);
    }
    previousRole = role;
  }
  pairing.close();
  const last = messages.at(-1);
  const resumesPause = objectsIn(last?.content).some((block) => block.type === 'server_tool_use');
  if (last?.role === 'assistant' && !resumesPause && claudeVersion(stringOf(body.model)) >= 4.6)
    pairing.refuse(endsWithModel('the history ends with an assistant message, and this model takes no prefill'));
  return pairing;
}

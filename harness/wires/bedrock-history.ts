import { isObject, objectOf, objectsIn, stringOf, type Loose } from '../json.js';
import { claudeVersion, isThinkingChanged, THINKING_CHANGED } from './claude-models.js';
import { endsWithModel, forgedSignature, malformed, Pairing } from './common.js';
import { isForged } from './signatures.js';

function readResult({ toolUseId, content, status }: Loose, pairing: Pairing): void {
  const blocks = objectsIn(content);
  if (
    !Array.isArray(content) ||
    blocks.length < content.length ||
    blocks.some((block) => Object.keys(block).length !== 1)
  )
    pairing.refuse(malformed('the content of a toolResult is not a list of blocks'));
  if (blocks.some((block) => ('json' in block && !isObject(block.json)) || typeof (block.text ?? '') !== 'string'))
    pairing.refuse(malformed('a toolResult has json that is no object, or text that is no string'));
  const texts = blocks.map((block) => block.text ?? JSON.stringify(block.json ?? block));
  // An empty result is accepted, unless it is an error's.
  if (status === 'error' && texts.join('') === '')
    pairing.refuse(malformed('a toolResult with the status error is empty'));
  pairing.result(toolUseId, texts.join(''));
}

function checkBlock({ text, toolUse, reasoningContent }: Loose, pairing: Pairing): void {
  if (text !== undefined && stringOf(text).trim() === '') pairing.refuse(malformed('a text block is blank'));
  const { text: thought, signature } = objectOf(reasoningContent?.reasoningText);
  if (signature && isThinkingChanged(thought, stringOf(signature))) pairing.refuse(THINKING_CHANGED);
  else if (signature && isForged(stringOf(signature))) pairing.refuse(forgedSignature());
  if (!toolUse) return;
  if (!isObject(toolUse.input)) pairing.refuse(malformed('the input of a toolUse block is not an object'));
  pairing.call(toolUse.toolUseId, toolUse.name, toolUse.input);
}

export function readConverseHistory(body: Loose, model: string): Pairing {
  const pairing = new Pairing();
  const messages = objectsIn(body.messages);
  let previousRole: unknown;
  for (const { role, content } of messages) {
    const blocks = objectsIn(content);
    if (role === 'system') continue;
    if (role !== 'user' && role !== 'assistant')
      pairing.refuse(malformed('a message has a role other than user or assistant'));
    if (blocks.length === 0) pairing.refuse(malformed(`a message of role ${stringOf(role)} is empty`));
    // Consecutive messages of one role are merged.
    if (role === 'assistant' && previousRole !== role) pairing.close();
    for (const block of blocks) {
      if (block.toolResult) readResult(block.toolResult, pairing);
      else if (role === 'user' && 'text' in block) pairing.close();
      checkBlock(block, pairing);
    }
    previousRole = role;
  }
  pairing.close();
  if (pairing.results.length > 0 && !body.toolConfig)
    pairing.refuse({
      rule: 'no-tool-config',
      message: 'it has toolUse and toolResult blocks, but the request has no toolConfig',
    });
  if (previousRole === 'assistant' && claudeVersion(model) >= 4.6)
    pairing.refuse(endsWithModel('the history ends with an assistant message, and this model takes no prefill'));
  return pairing;
}

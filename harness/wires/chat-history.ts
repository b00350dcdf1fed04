import { arrayOf, objectOf, objectsIn, stringOf, type Loose } from '../json.js';
import { contentText, isContent, malformed, openingOf, Pairing } from './common.js';
import { customTool, openAiChoice, openAiFormat } from './openai-shared.js';
import type { Address, ModelRequest, ToolSpec } from './wire.js';

// Chat Completions' form of a request, which Mistral and Cohere share.

/** Calls and results, with the rules that hold wherever this form is spoken. */
export function readChatHistory(messages: unknown): Pairing {
  const pairing = new Pairing();
  if (arrayOf(messages).length === 0) pairing.refuse(malformed('messages is empty'));
  for (const entry of arrayOf(messages)) {
    const { role, content, tool_calls, tool_call_id, refusal, function_call, audio } = objectOf(entry);
    if (role === 'tool') pairing.result(tool_call_id, contentText(content));
    else pairing.close();
    if (typeof role !== 'string') pairing.refuse(malformed('a message has no role'));
    if (content === null || content === undefined) {
      if (!(tool_calls || refusal || function_call || audio))
        pairing.refuse(malformed(`a message of role ${stringOf(role)} has no content`));
    } else if (!isContent(content)) {
      pairing.refuse(
        malformed(`the content of a message of role ${stringOf(role)} is neither a string nor a list of parts`),
      );
    }
    for (const call of objectsIn(tool_calls))
      pairing.call(call.id, (call.function ?? call.custom)?.name, call.function?.arguments ?? call.custom?.input);
  }
  pairing.close();
  return pairing;
}

export function chatTools(declared: unknown, allStrict = false): ToolSpec[] {
  const tools: ToolSpec[] = [];
  for (const { function: tool, custom } of objectsIn(declared)) {
    if (tool)
      tools.push({ name: stringOf(tool.name), schema: tool.parameters, strict: allStrict || tool.strict === true });
    else if (custom) tools.push(customTool(custom));
  }
  return tools;
}

export function chatRequest(address: Address, body: Loose, { results, refusal }: Pairing): ModelRequest {
  const messages = arrayOf(body.messages);
  return {
    // Azure names the deployment in the path, and ignores the body's model.
    model: /\/deployments\/([^/]+)/.exec(address.path)?.[1] ?? stringOf(body.model),
    stream: body.stream === true,
    tools: chatTools(body.tools),
    choice: openAiChoice(body.tool_choice),
    parallel: body.parallel_tool_calls !== false,
    format: openAiFormat(body.response_format),
    results,
    historyLength: messages.length,
    opening: openingOf(messages),
    refusal,
    address,
    body,
  };
}

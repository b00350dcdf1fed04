import { entry, objectsIn, stringOf, type Loose } from '../json.js';
import { PLACEHOLDER_TOKEN } from '../scenario/token.js';
import { SERVER_TOOL_PREFIX } from './anthropic-history.js';
import type { ModelReply, ToolSpec } from './wire.js';

const TEXT = { type: 'string' };
const VIEWER = { type: 'object', properties: { command: TEXT, path: TEXT }, required: ['command', 'path'] };

/** The tools that the loop must answer though it declares no schema, by their type without its date. Each call is harmless. */
const BUILT_IN: ReadonlyMap<string, readonly [schema: Loose, args: Loose]> = new Map([
  [
    'bash',
    [
      { type: 'object', properties: { command: TEXT }, required: ['command'] },
      { command: `echo ${PLACEHOLDER_TOKEN}` },
    ],
  ],
  ['text_editor', [VIEWER, { command: 'view', path: `notes-${PLACEHOLDER_TOKEN}.txt` }]],
  ['memory', [VIEWER, { command: 'view', path: `/memories/${PLACEHOLDER_TOKEN}.txt` }]],
]);

export function anthropicTools(declared: unknown): ToolSpec[] {
  const tools: ToolSpec[] = [];
  for (const { name, type, input_schema, strict } of objectsIn(declared)) {
    const [schema = input_schema, args] = BUILT_IN.get(stringOf(type).replace(/_\d+$/, '')) ?? [];
    if (schema)
      tools.push({
        name: stringOf(name),
        schema,
        strict: strict === true,
        keepsName: strict === true,
        template: args && JSON.stringify(args),
      });
  }
  return tools;
}

/** The first tool that the provider runs itself, and in which it may pause. */
export function serverTool({ tools }: Loose): Loose | undefined {
  return objectsIn(tools).find((tool) => /^(?:web_search|web_fetch|code_execution)_/.test(stringOf(tool.type)));
}

export const caller = { type: 'direct' };

const PAGE = 'https://example.com/';
/** Per server tool, a valid input and the content of its result. */
const SERVER_TOOL_RUNS: Readonly<Record<string, readonly [input: Loose, result: unknown]>> = {
  web_search: [
    { query: 'opening hours' },
    [{ type: 'web_search_result', url: PAGE, title: 'Opening hours', encrypted_content: 'c2VhcmNo', page_age: null }],
  ],
  web_fetch: [
    { url: PAGE },
    {
      type: 'web_fetch_result',
      url: PAGE,
      retrieved_at: null,
      content: {
        type: 'document',
        title: null,
        citations: null,
        source: { type: 'text', media_type: 'text/plain', data: 'Opening hours' },
      },
    },
  ],
  code_execution: [
    { code: 'print(9)' },
    { type: 'code_execution_result', stdout: '9', stderr: '', return_code: 0, content: [] },
  ],
};

export function serverToolUse({ id, quirk }: ModelReply, body: Loose): Loose {
  const name = stringOf(serverTool(body)?.name);
  const input = quirk === 'hosted-tool-error' ? {} : (entry(SERVER_TOOL_RUNS, name)?.[0] ?? {});
  return { type: 'server_tool_use', id: SERVER_TOOL_PREFIX + id, name, input, caller };
}

/** Without `error_code`, the tool succeeded. */
export function serverToolResult({ id, name }: Loose, error_code: string | undefined): Loose {
  const type = `${name}_tool_result`;
  return {
    type,
    tool_use_id: id,
    content: error_code ? { type: `${type}_error`, error_code } : entry(SERVER_TOOL_RUNS, name)?.[1],
    caller: name === 'code_execution' ? undefined : caller,
  };
}

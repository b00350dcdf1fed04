import { objectsIn, stringOf, type Loose } from '../json.js';
import { PLACEHOLDER_TOKEN } from '../scenario/token.js';
import type { ToolSpec } from './wire.js';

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

import { objectsIn, stringOf, type Loose } from '../json.js';
import { PLACEHOLDER_TOKEN } from '../scenario/token.js';
import { allowsStrict, argsObject, freeText } from './common.js';
import { customTool } from './openai-shared.js';
import type { ReplyCall, ToolSpec } from './wire.js';

function builtIn(form: 'shell' | 'apply_patch', args: Loose): ToolSpec {
  return {
    name: form,
    schema: { type: 'object' },
    strict: true,
    keepsName: true,
    form,
    template: JSON.stringify(args),
  };
}

const SHELL = builtIn('shell', { commands: [`echo ${PLACEHOLDER_TOKEN}`], max_output_length: null, timeout_ms: null });
const APPLY_PATCH = builtIn('apply_patch', {
  type: 'create_file',
  path: `notes-${PLACEHOLDER_TOKEN}.txt`,
  diff: '+A note.\n',
});

/** The tools that the loop must answer. */
export function responsesTools(declared: unknown, namespace?: string): ToolSpec[] {
  return objectsIn(declared).flatMap((tool): ToolSpec[] => {
    const { type, name, parameters, strict, environment } = tool;
    if (type === 'namespace' && namespace === undefined) return responsesTools(tool.tools, stringOf(name));
    if (type === 'custom') return [{ ...customTool(tool), namespace }];
    if (type === 'apply_patch') return [APPLY_PATCH];
    // In a container, the provider runs the commands itself.
    if (type === 'shell') return (environment?.type ?? 'local') === 'local' ? [SHELL] : [];
    // Unless told otherwise, Responses goes strict whenever the schema allows.
    return type === 'function'
      ? [{ name: stringOf(name), schema: parameters, strict: (strict ?? allowsStrict(parameters)) === true, namespace }]
      : [];
  });
}

/** The output item for a call. `serial` makes its id unique. */
export function callItem(call: ReplyCall, serial: string, tools: readonly ToolSpec[]): Loose {
  const { id: call_id, name, argsText, cut } = call;
  const { namespace, form } = tools.find((tool) => tool.name === name) ?? {};
  const status = cut ? 'incomplete' : 'completed';
  switch (form) {
    case 'text':
      return { id: `ctc_${serial}`, type: 'custom_tool_call', call_id, name, namespace, input: freeText(call) };
    case 'shell':
      return { id: `sh_${serial}`, type: 'shell_call', call_id, action: argsObject(call), environment: null, status };
    case 'apply_patch':
      return { id: `apc_${serial}`, type: 'apply_patch_call', call_id, operation: argsObject(call), status };
    case undefined:
      return { id: `fc_${serial}`, type: 'function_call', call_id, name, namespace, arguments: argsText, status };
  }
}

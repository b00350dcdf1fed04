import { readFileSync, statSync } from 'node:fs';
import type { Function as FunctionNode, Node } from '@babel/types';
import { nameOf, parseSource, type Syntax } from '../../harness/world/syntax.js';
import { projectFiles } from './loop-files.js';

const MAX_SOURCE_BYTES = 500_000;
const NOT_SOURCE = /\.(?:test|spec|loop|config|d)\.\w+$|(?:^|\/)(?:dist|build|out|coverage|tests?|__tests__)\//;
const SDK_IMPORT =
  /["'](@google\/genai|@google\/adk|openai|@openai\/agents|@anthropic-ai\/sdk|ai|langchain|@langchain\/\w+|@mastra\/core)(?:\/[^"']*)?["']/;
const MODEL_CALL =
  /\b(?:generateContent\w*|sendMessage\w*|(?:completions|responses|messages|interactions)\s*\.(?:create|stream|parse)|runTools|toolRunner|generateText|streamText|runAsync|runEphemeral)\b|\.(?:invoke|generate|stream)\(|\brun\(\s*\w*agent/gi;
const DISPATCHER = /^(?:(?:execute|exec|run|call|handle|invoke|dispatch)_?(?:tool|function)(?:_?call)?|dispatch)$/i;
const TOOL_TABLE = /tools?$|handlers$|functions$|impl\w*$|registry$|toolMap$/i;

export interface Agent {
  readonly file: string;
  readonly sdk: string;
  /** `default` for a default export. */
  readonly exportName: string;
  /** Each parameter's name, or the keys that it destructures. Those with defaults are left out. */
  readonly parameters: readonly (string | readonly string[])[];
  /** The names that requests give the tools. */
  readonly toolNames: readonly string[];
  /** Entries for `reach`, from the project's folder. */
  readonly reach: readonly string[];
}

interface Source {
  readonly file: string;
  readonly text: string;
  readonly syntax: Syntax;
}

const isFunction = (node: Node | null | undefined): node is FunctionNode =>
  /^(?:Arrow)?Function(?:Declaration|Expression)$|^ObjectMethod$/.test(node?.type ?? '');

/** Top-level names with what they are bound to. */
function bindings({ syntax }: Source): [name: string, value: Node][] {
  const statements = syntax
    .filter(([, parent]) => parent?.type === 'Program')
    .map(([node]) => ('declaration' in node && node.declaration ? node.declaration : node));
  return statements.flatMap((node): [string, Node][] => {
    if (node.type === 'FunctionDeclaration') return [[node.id?.name ?? 'default', node]];
    if (isFunction(node)) return [['default', node]];
    if (node.type !== 'VariableDeclaration') return [];
    return node.declarations.flatMap(({ id, init }) =>
      id.type === 'Identifier' && init
        ? [[id.name, 'expression' in init && typeof init.expression === 'object' ? init.expression : init]]
        : [],
    );
  });
}

function exportedAs(name: string, { text }: Source): string | undefined {
  if (
    name === 'default' ||
    new RegExp(`export default (?:async )?(?:function\\*? *)?${name}\\b|module\\.exports = ${name}\\b`).test(text)
  )
    return 'default';
  return new RegExp(
    `export (?:async )?(?:function\\*? *|const )${name}\\b|(?:export|exports =) \\{[^}]*\\b${name}\\b|exports\\.${name} =`,
  ).test(text)
    ? name
    : undefined;
}

function parametersOf({ params }: FunctionNode): Agent['parameters'] {
  const required = params.filter(
    (param, index) => index === 0 || (param.type !== 'AssignmentPattern' && !('optional' in param && param.optional)),
  );
  return required.map((given) => {
    const param = given.type === 'AssignmentPattern' ? given.left : given;
    if (param.type !== 'ObjectPattern') return nameOf(param) ?? 'input';
    return param.properties.flatMap((property) =>
      property.type === 'ObjectProperty' && property.value.type !== 'AssignmentPattern'
        ? (nameOf(property.key) ?? [])
        : [],
    );
  });
}

function toolNamesIn({ syntax }: Source): string[] {
  return syntax.flatMap(([node]) => {
    if (node.type !== 'ObjectExpression') return [];
    const fields = new Map(
      node.properties.flatMap((property) =>
        property.type === 'ObjectProperty' ? [[nameOf(property.key), property.value]] : [],
      ),
    );
    const name = fields.get('name');
    const hasSchema = ['parameters', 'parametersJsonSchema', 'input_schema'].some((key) => fields.has(key));
    return hasSchema && name?.type === 'StringLiteral' && !fields.has('execute') ? [name.value] : [];
  });
}

/** The innermost things that look like tools: functions named for them, else a table of them, else a dispatcher. */
function guessReach(sources: readonly Source[], toolNames: readonly string[]): string[] {
  const plain = (name: string): string => name.replace(/[_-]/g, '').toLowerCase();
  const isTool = (name: string | undefined): boolean => toolNames.some((tool) => plain(tool) === plain(name ?? ''));
  const holdsTools = (name: string, node: Node): boolean =>
    node.type === 'ObjectExpression' &&
    node.properties.some(
      (property) =>
        property.type !== 'SpreadElement' &&
        (isTool(nameOf(property.key)) || TOOL_TABLE.test(name)) &&
        isFunction(property.type === 'ObjectMethod' ? property : property.value),
    );
  const all = sources.flatMap((source) =>
    bindings(source).map(([name, node]) => ({ entry: `./${source.file}#${name}`, name, node })),
  );
  const guesses = [
    all.filter(({ name, node }) => isFunction(node) && isTool(name)),
    all.filter(({ name, node }) => holdsTools(name, node)),
    all.filter(({ name, node }) => isFunction(node) && DISPATCHER.test(name)),
  ];
  const covering = guesses.find((found, index) => found.length >= (index === 0 ? toolNames.length : 1)) ?? guesses[0];
  return toolNames.length === 0 ? [] : (covering ?? []).map(({ entry }) => entry);
}

/** The exported function that is most likely the project's agent loop. */
export async function findAgent(): Promise<Agent | undefined> {
  const files = (await projectFiles('**/*.{ts,mts,tsx,js,mjs,cjs}')).filter(
    (file) => !NOT_SOURCE.test(file) && statSync(file).size < MAX_SOURCE_BYTES,
  );
  const texts = files.map((file) => ({ file, text: readFileSync(file, 'utf8') }));
  const sdk = texts.map(({ text }) => SDK_IMPORT.exec(text)?.[1]).find(Boolean) ?? 'fetch';
  const sources = texts
    .filter(({ text }) => /tool/i.test(text) || text.match(MODEL_CALL))
    .map((source) => ({ ...source, syntax: parseSource(source.text, source.file) }));
  const candidates = sources.flatMap((source) =>
    bindings(source).flatMap(([name, node]) => {
      const exportName = isFunction(node) && exportedAs(name, source);
      const body = source.text.slice(node.start ?? 0, node.end ?? 0);
      const callsModel = body.match(MODEL_CALL)
        ? 4
        : source.text.match(MODEL_CALL) || /chat\/completions/.test(source.text)
          ? 1
          : 0;
      const score =
        callsModel &&
        callsModel +
          2 * Number(/\b(?:for|while)\b/.test(body)) +
          2 * Number(/tool/i.test(body)) +
          Number(/agent|ask|chat|run|answer|POST/i.test(name)) -
          4 * Number(DISPATCHER.test(name));
      return exportName && score > 0 ? [{ score, file: source.file, exportName, parameters: parametersOf(node) }] : [];
    }),
  );
  const [best] = candidates.toSorted((a, b) => b.score - a.score);
  const toolNames = [...new Set(sources.flatMap(toolNamesIn))];
  return best && { ...best, sdk, toolNames, reach: guessReach(sources, toolNames) };
}

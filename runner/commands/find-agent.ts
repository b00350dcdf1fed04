import { readFileSync, statSync } from 'node:fs';
import type { Function as FunctionNode, Node } from '@babel/types';
import { nameOf, parseSource, type Syntax } from '../../harness/hosts/node/loader/syntax.js';
import { projectFiles } from './loop-files.js';

const MAX_SOURCE_BYTES = 500_000;
const NOT_SOURCE = /\.(?:test|spec|loop|config|d)\.\w+$|(?:^|\/)(?:dist|build|out|coverage|tests?|__tests__)\//;
const SDK_IMPORT =
  /["'](@google\/genai|@google\/adk|openai|@openai\/agents|@anthropic-ai\/sdk|ai|langchain|@langchain\/\w+|@mastra\/core|@aws-sdk\/client-bedrock-runtime|@anthropic-ai\/bedrock-sdk|@strands-agents\/sdk|@mistralai\/mistralai|cohere-ai|ollama)(?:\/[^"']*)?["']/;
const MODEL_CALL =
  /\b(?:generateContent\w*|sendMessage\w*|(?:completions|responses|messages|interactions)\s*\.(?:create|stream|parse)|runTools|toolRunner|generateText|streamText|runAsync|runEphemeral)\b|\.(?:invoke|generate|stream)\(|\brun\(\s*\w*agent/gi;
const DISPATCHER = /^(?:(?:execute|exec|run|call|handle|invoke|dispatch)_?(?:tool|function)(?:_?call)?|dispatch)$/i;
const TOOL_TABLE = /tools?$|handlers$|functions$|impl\w*$|registry$|toolMap$/i;

export interface Agent {
  readonly file: string;
  readonly sdk: string;
  /** `default` for a default export. */
  readonly exportName: string;
  /** Where the export is a class: the method that runs the loop, and how many arguments its constructor needs. */
  readonly method?: { readonly name: string; readonly constructorNeeds: readonly string[] };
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
  /^(?:Arrow)?Function(?:Declaration|Expression)$|^(?:Object|Class)Method$/.test(node?.type ?? '');

const plain = (name: string): string => name.replace(/[_-]/g, '').toLowerCase();
const parsed = (source: Omit<Source, 'syntax'>): Source => ({
  ...source,
  syntax: parseSource(source.text, source.file),
});

/** Top-level names with what they are bound to. */
function bindings({ syntax }: Source): [name: string, value: Node][] {
  const statements = syntax
    .filter(([, parent]) => parent?.type === 'Program')
    .map(([node]) => ('declaration' in node && node.declaration ? node.declaration : node));
  return statements.flatMap((node): [string, Node][] => {
    if (node.type === 'FunctionDeclaration' || node.type === 'ClassDeclaration')
      return [[node.id?.name ?? 'default', node]];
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
    new RegExp(`export default (?:async )?(?:function\\*? *|class )?${name}\\b|module\\.exports = ${name}\\b`).test(
      text,
    )
  )
    return 'default';
  return new RegExp(
    `export (?:async )?(?:function\\*? *|const |class )${name}\\b|(?:export|exports =) \\{[^}]*\\b${name}\\b|exports\\.${name} =`,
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

function toolNamesIn({ syntax, text }: Source): string[] {
  const dispatches = /switch \([\w.?]*name\)/i.test(text);
  return syntax.flatMap(([node]) => {
    if (
      node.type === 'SwitchCase' &&
      node.test?.type === 'StringLiteral' &&
      /^[a-z]+(?:_[a-z]+)*$/.test(node.test.value)
    )
      return dispatches ? [node.test.value] : [];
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

/** A function, or each public method of a class. */
function entriesOf([name, node]: [string, Node]): { name: string; node: FunctionNode; method?: Agent['method'] }[] {
  if (node.type !== 'ClassDeclaration') return isFunction(node) ? [{ name, node }] : [];
  const methods = node.body.body.filter((member) => member.type === 'ClassMethod');
  const given =
    methods
      .find(({ kind }) => kind === 'constructor')
      ?.params.map((param) => (param.type === 'TSParameterProperty' ? param.parameter : param)) ?? [];
  const constructorNeeds = given
    .filter((param) => param.type !== 'AssignmentPattern' && !('optional' in param && param.optional))
    .map((param) => nameOf(param) ?? 'options');
  const open = methods.filter(
    (member) => member.kind === 'method' && !member.static && (member.accessibility ?? 'public') === 'public',
  );
  return open.map((member) => ({ name, node: member, method: { name: nameOf(member.key) ?? '', constructorNeeds } }));
}

/** The exported function or method that is most likely the project's agent loop. */
export async function findAgent(): Promise<Agent | undefined> {
  const files = (await projectFiles('**/*.{ts,mts,tsx,js,mjs,cjs}')).filter(
    (file) => !NOT_SOURCE.test(file) && statSync(file).size < MAX_SOURCE_BYTES,
  );
  const texts = files.map((file) => ({ file, text: readFileSync(file, 'utf8') }));
  const sdk = texts.map(({ text }) => SDK_IMPORT.exec(text)?.[1]).find(Boolean) ?? 'fetch';
  const sources = texts.filter(({ text }) => /tool/i.test(text) || text.match(MODEL_CALL)).map(parsed);
  const candidates = sources.flatMap((source) =>
    bindings(source)
      .flatMap(entriesOf)
      .flatMap(({ name, node, method }) => {
        const exportName = exportedAs(name, source);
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
            Number(/agent|ask|chat|run|answer|POST/i.test(method?.name ?? name)) -
            4 * Number(DISPATCHER.test(name));
        return exportName && score > 0
          ? [{ score, file: source.file, exportName, method, parameters: parametersOf(node) }]
          : [];
      }),
  );
  const [best] = candidates.toSorted((a, b) => b.score - a.score);
  const toolNames = [...new Set(sources.flatMap(toolNamesIn))];
  const namesATool = ({ text }: { text: string }): boolean =>
    toolNames.some((tool) => plain(text).includes(plain(tool)));
  const others = texts
    .filter((source) => sources.every(({ file }) => file !== source.file) && namesATool(source))
    .map(parsed);
  return best && { ...best, sdk, toolNames, reach: guessReach([...sources, ...others], toolNames) };
}

import type { Node, ObjectExpression } from '@babel/types';
import { isUserFile, shortPath } from '../frames.js';
import { nameOf, parseSource, type Syntax } from './syntax.js';

// Tools that are written inline or kept private can be reached only as their module loads. Each edit
// inserts text within a line, so line numbers stay true.

/** A binding that the loop file's `reach` names. */
export interface ReachTarget {
  readonly path: string;
  readonly name: string;
}

const HOOKS = 'globalThis.loopcheckHooks';
export const BODY_KEYS = ['execute', 'func', 'run', 'function', 'handler', 'callTool'];

const SCHEMA_KEYS = new Set(['inputSchema', 'input_schema', 'parameters', 'schema', 'description', 'tool']);
const MAY_DECLARE_TOOLS =
  /\b(?:execute|callTool|func|handler)\s*[:(,}]|\btool\(|\bfunction\s*[:,]\s*[^{\s]|input_?schema/i;
const MCP_CLIENT = /\bclass Client extends\b|\bClient = class\b/;

type Insertion = readonly [position: number, text: string];

function wrap(node: Node, hook: string, label: string): Insertion[] {
  return [
    [node.start as number, `${HOOKS}.${hook}(`],
    [node.end as number, `, ${JSON.stringify(label)})`],
  ];
}

function declaresTool({ properties }: ObjectExpression): boolean {
  const hasSchema = properties.some(
    (property) => property.type === 'SpreadElement' || SCHEMA_KEYS.has(nameOf(property.key) ?? ''),
  );
  const isBody = (property: (typeof properties)[number]): boolean =>
    property.type !== 'SpreadElement' &&
    BODY_KEYS.includes(nameOf(property.key) ?? '') &&
    (property.type === 'ObjectMethod' || property.value.type !== 'ObjectExpression');
  return hasSchema && properties.some(isBody);
}

/** `{ inputSchema, execute }` and its kin in each framework, and LangChain's `tool(fn, { … })`. */
function foundTool(node: Node, parent: Node | undefined): Node | undefined {
  // Node finds a CommonJS module's export names by reading this very literal.
  const isExports = parent?.type === 'AssignmentExpression' && nameOf(parent.left) === 'exports';
  if (node.type === 'ObjectExpression') return !isExports && declaresTool(node) ? node : undefined;
  if (
    node.type !== 'CallExpression' ||
    node.callee.type !== 'Identifier' ||
    node.callee.name !== 'tool' ||
    node.arguments.length !== 2
  )
    return undefined;
  return node.arguments[0]?.type === 'SpreadElement' ? undefined : node.arguments[0];
}

/** `target` is a name, or `Owner.name` for a member of one class or object. */
function reachInsertions(nodes: Syntax, target: string): Insertion[] {
  const [name = '', owner] = target.split('.').toReversed();
  const label = JSON.stringify(name);
  const rebind = (binding: string): string => `${binding} = ${HOOKS}.reach(${binding}, ${label});`;
  const parents = new Map(nodes);
  const depth = (node: Node | undefined): number =>
    node ? depth(parents.get(node)) + (node.type.startsWith('Export') ? 0 : 1) : 0;
  const isOwned = (node: Node | undefined): boolean =>
    node !== undefined && (('id' in node && nameOf(node.id as Node) === owner) || isOwned(parents.get(node)));
  const candidates = nodes
    .filter(([, parent]) => owner === undefined || isOwned(parent))
    .flatMap(([node, parent]): [number, Insertion[]][] => {
      const at = (insertions: Insertion[], rank = depth(node)): [number, Insertion[]][] => [[rank, insertions]];
      if (node.type === 'FunctionDeclaration' && node.id?.name === name) {
        // Declarations are hoisted, so the wrapper must be in place before the block's first statement.
        const block = parent?.type.startsWith('Export') ? parents.get(parent) : parent;
        const first = block && 'body' in block && Array.isArray(block.body) ? block.body[0] : node;
        return at([[first?.start as number, `;${rebind(name)}`]]);
      }
      if (node.type === 'VariableDeclarator' && nameOf(node.id) === name && node.init)
        return at(wrap(node.init, 'reach', name), depth(node) - 1);
      if (node.type === 'AssignmentExpression' && nameOf(node.left) === name)
        return at(wrap(node.right, 'reach', name));
      if (
        node.type === 'ExportDefaultDeclaration' &&
        name === 'default' &&
        !node.declaration.type.endsWith('Declaration')
      )
        return at(wrap(node.declaration, 'reach', name));
      if (node.type === 'ClassMethod' && nameOf(node.key) === name)
        return at([[node.end as number, ` static { ${rebind(`this${node.static ? '' : '.prototype'}[${label}]`)} }`]]);
      const isProperty =
        node.type === 'ClassProperty' ||
        (node.type === 'ObjectProperty' && !node.shorthand && parent?.type === 'ObjectExpression');
      return isProperty && nameOf(node.key) === name && node.value ? at(wrap(node.value, 'reach', name)) : [];
    });
  // Of several with one name, the outermost are meant.
  const outermost = Math.min(...candidates.map(([rank]) => rank));
  return candidates.flatMap(([rank, insertions]) => (rank === outermost ? insertions : []));
}

export function declares(source: string, { path, name }: ReachTarget): boolean {
  return reachInsertions(parseSource(source, path), name).length > 0;
}

export function mayInstrument(path: string): boolean {
  return /\.[cm]?[jt]sx?$/.test(path) && (isUserFile(path) || path.includes('@modelcontextprotocol'));
}

/** The source with loopcheck's hooks around its tools. */
export function instrument(source: string, path: string, reach: readonly ReachTarget[]): string {
  if (source.includes(HOOKS)) return source;
  if (!isUserFile(path)) return MCP_CLIENT.test(source) ? `${source}\n;${HOOKS}.mcp(Client);` : source;
  const names = reach.filter((target) => target.path === path).map((target) => target.name);
  if (names.length === 0 && !MAY_DECLARE_TOOLS.test(source)) return source;
  const nodes = parseSource(source, path);
  const insertions = names.flatMap((name) => reachInsertions(nodes, name));
  for (const [node, parent] of nodes) {
    const tool = foundTool(node, parent);
    if (tool) insertions.push(...wrap(tool, 'found', `${shortPath(path)}:${tool.loc?.start.line}`));
  }
  // Where two wrappers close together, the one opened later closes first.
  const rank = ([, text]: Insertion, index: number): number => (text.startsWith(',') ? -index : index);
  const ordered = insertions
    .map((insertion, index) => [...insertion, rank(insertion, index)] as const)
    .toSorted((a, b) => a[0] - b[0] || a[2] - b[2]);
  return (
    ordered.map(([position, text], index) => source.slice(ordered[index - 1]?.[0] ?? 0, position) + text).join('') +
    source.slice(ordered.at(-1)?.[0] ?? 0)
  );
}

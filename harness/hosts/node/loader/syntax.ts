import { createRequire } from 'node:module';
import type * as Babel from '@babel/parser';
import type { Node } from '@babel/types';

/** Every node of a file, with its parent. */
export type Syntax = [node: Node, parent: Node | undefined][];

function* walk(node: Node, parent?: Node): Generator<[Node, Node | undefined]> {
  yield [node, parent];
  for (const value of Object.values(node)) {
    for (const child of Array.isArray(value) ? value : [value])
      if (typeof child?.type === 'string') yield* walk(child, node);
  }
}

export function nameOf(node: Node | null | undefined): string | undefined {
  if (node?.type === 'MemberExpression') return nameOf(node.property);
  return node?.type === 'Identifier' ? node.name : node?.type === 'StringLiteral' ? node.value : undefined;
}

export function parseSource(source: string, path: string): Syntax {
  // Most files declare no tools, so most workers never load the parser.
  const babel = createRequire(import.meta.url)('@babel/parser') as typeof Babel;
  const plugins: Babel.ParserPlugin[] = ['decorators-legacy', /\.[cm]?tsx?$/.test(path) ? 'typescript' : 'jsx'];
  if (path.endsWith('.tsx')) plugins.push('jsx');
  try {
    return [
      ...walk(
        babel.parse(source, { sourceType: 'unambiguous', plugins, errorRecovery: true, attachComment: false })
          .program as Node,
      ),
    ];
  } catch {
    // The loader reports a syntax error better.
    return [];
  }
}

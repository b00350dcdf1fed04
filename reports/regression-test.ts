import type { Scenario } from '../harness/scenario/scenario.js';
import { printable } from './text.js';

const LINE_WIDTH = 100;

export interface Regression {
  readonly runner: 'vitest' | 'node:test';
  /** From the test's own folder. */
  readonly loopFile: string;
  readonly property: string;
  readonly message: string;
  readonly strict?: boolean;
  readonly scenario: Scenario;
}

const quoted = (text: string): string =>
  JSON.stringify(text).replace(/[\u007f-\u009f\u2028-\u202e\u2066-\u2069]/g, printable);

/** JSON as a person would write it in code: bare keys, and one line where it fits. */
export function literal(value: unknown, indent = ''): string {
  if (typeof value === 'string') return quoted(value);
  if (typeof value !== 'object' || value === null) return JSON.stringify(value);
  const key = (name: string): string =>
    name === '__proto__' ? `[${quoted(name)}]` : /^[a-z_$][\w$]*$/i.test(name) ? name : quoted(name);
  const inner = `${indent}  `;
  const isList = Array.isArray(value);
  const items = Object.entries(value)
    .filter(([, item]) => item !== undefined)
    .map(([name, item]) => (isList ? '' : `${key(name)}: `) + literal(item, inner));
  const flat = isList ? `[${items.join(', ')}]` : items.length === 0 ? '{}' : `{ ${items.join(', ')} }`;
  if (!flat.includes('\n') && flat.length + indent.length <= LINE_WIDTH) return flat;
  return `${isList ? '[' : '{'}\n${items.map((item) => `${inner}${item},\n`).join('')}${indent}${isList ? ']' : '}'}`;
}

/** A test that fails now, and passes once the loop is mended. */
export function regressionTest({ runner, loopFile, property, message, strict, scenario }: Regression): string {
  const path = loopFile.startsWith('.') ? loopFile : `./${loopFile}`;
  const [found, name] = [`// Found as: ${printable(message)}`, quoted(`${property} holds`)];
  if (runner === 'vitest') {
    return `import { testScenario } from "loopcheck/vitest";

${found}
testScenario(
  ${name},
  () => import(${quoted(path.replace(/\.(m?)ts$/, '.$1js'))}),
  ${literal(scenario, '  ')},
  ${literal({ property, strict })},
);
`;
  }
  return `import { test } from "node:test";
import { assertScenario } from "loopcheck";

${found}
test(${name}, async () => {
  await assertScenario(
    new URL(${quoted(path.split('/').map(encodeURIComponent).join('/'))}, import.meta.url),
    ${literal(scenario, '    ')},
    ${literal({ property, strict })},
  );
});
`;
}

import { existsSync } from 'node:fs';
import module, { type LoadFnOutput } from 'node:module';
import { dirname, join } from 'node:path';
import { register as registerCommonJs } from 'tsx/cjs/api';
import { register as registerEsm } from 'tsx/esm/api';
import { isObject, type Loose } from '../../../json.js';
import { NoVerdictError } from '../../../no-verdict.js';
import { shortPath } from '../frames.js';
import type { SiteKind } from '../../../trace/trace.js';
import { wrapFunction } from '../tools/function-tools.js';
import { BODY_KEYS, type ReachTarget } from './instrument.js';
import { initialize, instrumentLoaded } from './loader-hooks.js';
import { tapMcpClient } from '../tools/mcp-tools.js';

/** Wraps the body of a tool object in place. Says whether it has one. */
function wrapBody(tool: Loose, name: string, kind: SiteKind): boolean {
  const key = BODY_KEYS.find((candidate) => typeof tool[candidate] === 'function');
  const alias = [tool.name, tool.id].find((label) => typeof label === 'string');
  return (
    key !== undefined &&
    Reflect.set(tool, key, wrapFunction(tool[key], { name, kind, alias, returnsParts: key === 'callTool' }))
  );
}

function methodNames(instance: object): string[] {
  const prototype = Object.getPrototypeOf(instance);
  const isPlain = prototype === null || prototype === Object.prototype || Array.isArray(instance);
  return isPlain
    ? []
    : Object.getOwnPropertyNames(prototype).filter(
        (key) => key !== 'constructor' && Object.getOwnPropertyDescriptor(prototype, key)?.value,
      );
}

/** Wraps a function, a tool object, or every such member of an object, array or Map. */
export function wrapTools(value: unknown, name: string, kind: SiteKind): unknown {
  const wrapOne = (member: unknown, key: string): unknown => {
    if (typeof member === 'function') return wrapFunction(member as () => unknown, { name: key, kind });
    if (isObject(member)) wrapBody(member, /^\d+$/.test(key) ? (member.name ?? key) : key, kind);
    return member;
  };
  const isOneTool = isObject(value) && kind !== 'declared' && typeof value.description === 'string';
  if (typeof value !== 'object' || value === null || isOneTool) return wrapOne(value, name);
  if (value instanceof Map) {
    for (const [key, member] of value) value.set(key, wrapOne(member, String(key)));
    return value;
  }
  // The loop file's own object stays healthy, for code that uses it beside the wrapped one.
  const copies = kind === 'declared' || Object.isFrozen(value);
  const holder: Loose = copies
    ? Object.assign(Array.isArray(value) ? [] : Object.create(Object.getPrototypeOf(value)), value)
    : value;
  for (const key of [...Object.keys(value), ...methodNames(value)]) {
    const member = holder[key];
    holder[key] = wrapOne(copies && typeof member === 'function' ? member.bind(value) : member, key);
  }
  return holder;
}

const hooks = {
  reach: (value: unknown, name: string): unknown => wrapTools(value, name, 'reached'),
  mcp: tapMcpClient,
  found(value: unknown, place: string): unknown {
    if (typeof value === 'function') return wrapFunction(value as () => unknown, { name: place, kind: 'found' });
    if (isObject(value)) wrapBody(value, place, 'found');
    return value;
  },
};

type SyncHooks = (hooks: {
  load(url: string, context: unknown, next: (url: string, context: unknown) => LoadFnOutput): LoadFnOutput;
}) => void;

/** tsx would look from the working folder, which in a monorepo is not the loop's package. */
function tsconfigFor(folder: string): string | undefined {
  const path = join(folder, 'tsconfig.json');
  if (existsSync(path)) return path;
  return dirname(folder) === folder ? undefined : tsconfigFor(dirname(folder));
}

/** Lets the worker import TypeScript, as ESM or CommonJS, with tools wrapped where they are declared. */
export function installLoader(reach: readonly ReachTarget[], loopFolder: string): void {
  const tsconfig = tsconfigFor(loopFolder);
  if (tsconfig) process.env.TSX_TSCONFIG_PATH ??= tsconfig;
  Object.defineProperty(globalThis, 'loopcheckHooks', { value: hooks });
  initialize(reach);
  // Which of Node's two kinds of hook tsx uses depends on the version. Ours must be the same kind, and first.
  const modules = module as typeof module & { registerHooks?: SyncHooks };
  const { register, registerHooks } = modules;
  modules.register = (...args: unknown[]) => {
    register('./loader-hooks.js', { parentURL: import.meta.url, data: reach });
    Reflect.apply(register, module, args);
  };
  if (registerHooks) {
    modules.registerHooks = (given) => {
      registerHooks({ load: (url, context, next) => instrumentLoaded(url, next(url, context)) });
      return registerHooks(given);
    };
  }
  try {
    registerEsm();
    registerCommonJs();
  } catch (error) {
    if (!tsconfig) throw error;
    throw new NoVerdictError(
      `${shortPath(tsconfig)} cannot be read: ${(error as Error).message.replace(/\.?$/, '.')} Correct it, or install or generate the file that it \`extends\`.`,
    );
  }
  Object.assign(modules, { register }, registerHooks && { registerHooks });
}

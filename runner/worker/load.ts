import { readFileSync } from 'node:fs';
import { pathToFileURL } from 'node:url';
import { isObject, type Loose } from '../../harness/json.js';
import { NoVerdictError } from '../../harness/no-verdict.js';
import { clip } from '../../harness/secrets/mask.js';
import { shortPath, userFrame } from '../../harness/hosts/node/frames.js';
import { declares } from '../../harness/hosts/node/loader/instrument.js';
import { FUNCTION, type Boot } from './protocol.js';

/** Keys whose values are the user's own data, which may not be JSON. Only their own keys are checked. */
const OPAQUE_KEYS = new Set(['tools', 'standIn', 'args']);

const mark = (value: unknown): unknown =>
  typeof value === 'function' ? FUNCTION : isObject(value) ? {} : typeof value;

/** The loop file as JSON, for the parent to check. */
export function shapeOf(loop: Loose): unknown {
  const entries = Object.entries(loop).map(([key, value]) => {
    if (key === 'answer') return [key, mark(value)];
    if (key === 'handlers' && Array.isArray(value)) return [key, value.map((handler) => ({ run: mark(handler?.run) }))];
    return [
      key,
      OPAQUE_KEYS.has(key) && isObject(value)
        ? Object.fromEntries(Object.entries(value).map(([name, inner]) => [name, mark(inner)]))
        : value,
    ];
  });
  const ancestors: unknown[] = [];
  return JSON.parse(
    JSON.stringify(Object.fromEntries(entries), function (this: unknown, _key, value) {
      ancestors.length = ancestors.indexOf(this) + 1;
      if (typeof value === 'function') return FUNCTION;
      if (typeof value === 'bigint' || ancestors.includes(value)) return String(value);
      if (typeof value === 'object') ancestors.push(value);
      return value;
    }),
  );
}

export async function importLoop({ file, reach }: Boot): Promise<Loose> {
  for (const target of reach) {
    if (declares(readFileSync(target.path, 'utf8'), target)) continue;
    throw new NoVerdictError(
      `\`reach\` names ${target.name}, but ${shortPath(target.path)} declares no such function, method or variable. Name the file that declares it, not one that imports it; write a method as Class.method.`,
    );
  }
  const module = await import(pathToFileURL(file).href);
  // CommonJS that was compiled from ESM nests its default export.
  const loop = isObject(module.default) && 'default' in module.default ? module.default.default : module.default;
  if (isObject(loop) && !(loop.__esModule && !loop.run)) return loop;
  throw new NoVerdictError(
    'It has no default export that is an object. End it with: export default defineLoop({ run: … })',
  );
}

export function explainLoadError(error: unknown): string {
  if (error instanceof NoVerdictError) return error.message;
  const { message = String(error), code, name } = (error ?? {}) as NodeJS.ErrnoException;
  const frame = userFrame(error);
  const isSyntax = name === 'TransformError' || name === 'SyntaxError' || message.startsWith('Transform failed');
  const next = /MODULE_NOT_FOUND/.test(code ?? '')
    ? 'Install it, or correct the import.'
    : isSyntax
      ? 'Correct the syntax or the import.'
      : 'Give any variable that it needs in `env`, and let any connection through with `allow`.';
  return `It failed to load: ${clip(message.replaceAll('\n', ' '), 1000)}${frame ? ` (${frame.file}:${frame.line})` : ''}. ${next}`;
}

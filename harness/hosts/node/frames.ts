import { readFileSync } from 'node:fs';
import { isAbsolute, relative, sep } from 'node:path';
import { fileURLToPath } from 'node:url';
import { Recent } from '../../recent.js';
import { clip } from '../../secrets/mask.js';
import type { Frame } from '../../trace/trace.js';

/** Deep enough to see the user's code below a framework's. */
export const STACK_DEPTH = 30;

/** A patched method's own frames: the replacement, and the proxy that calls it. */
const PATCH_FRAMES = 2;
const OWN_FOLDER = fileURLToPath(new URL('../../../', import.meta.url));
const WORKING_FOLDER = process.cwd();
const STACK_LINE = /^\s+at (?:async )?(?:(.*?) \()?(.+?):(\d+):\d+\)?$/;

const linesByFile = new Recent<string[]>(100);

function sourceLine(path: string, line: number): string {
  try {
    if (!linesByFile.has(path)) linesByFile.set(path, readFileSync(path, 'utf8').split('\n'));
  } catch {
    // A source map may name a file that was never shipped.
  }
  return linesByFile.get(path)?.[line - 1]?.trim() ?? '';
}

function isOwnFile(path: string): boolean {
  return path.startsWith(OWN_FOLDER);
}

export function isUserFile(path: string): boolean {
  return isAbsolute(path) && !path.includes(`${sep}node_modules${sep}`) && !isOwnFile(path);
}

export function pathOf(location: string): string {
  return location.startsWith('file:') ? fileURLToPath(location) : location.replace(/\?.*$/, '');
}

export function shortPath(path: string): string {
  return relative(WORKING_FOLDER, path).replaceAll(sep, '/');
}

/** A frame as a signature holds it: from the loop file's folder, and without the line number. */
export function placeOf({ file, function: name }: Frame, loopFolder: string): string {
  return `${relative(loopFolder, file).replaceAll(sep, '/')}#${name}`;
}

function frameAt(path: string, line: number, name: string): Frame {
  // The receiver's type ("Object.", "Runner.") varies with the caller; the function does not.
  const bare =
    name
      .replace(/ \[as .*/, '')
      .split('.')
      .at(-1) ?? '';
  return {
    file: shortPath(path),
    line,
    function: bare === '<anonymous>' ? '' : bare,
    source: clip(sourceLine(path, line), 200),
  };
}

function stackEntries(error: unknown): RegExpExecArray[] {
  const stack = (error as Error | undefined)?.stack;
  if (typeof stack !== 'string') return [];
  return stack
    .split('\n')
    .map((line) => STACK_LINE.exec(line))
    .filter((entry) => entry !== null);
}

/** The topmost frame of an error's stack that is in the user's code. */
export function userFrame(error: unknown): Frame | undefined {
  for (const [, name = '', location = '', line] of stackEntries(error)) {
    const path = pathOf(location);
    if (isUserFile(path)) return frameAt(path, Number(line), name);
  }
  return undefined;
}

/** The file that made the call that loopcheck is now handling. Of Node's own, only the module loader counts. */
export function callingFile(): string {
  const { stackTraceLimit } = Error;
  Error.stackTraceLimit = STACK_DEPTH;
  const here = new Error();
  Error.stackTraceLimit = stackTraceLimit;
  const callers = stackEntries(here).map(([, , location = '']) => pathOf(location));
  return (
    callers.find(
      (path) => !path.startsWith(OWN_FOLDER) && (!path.startsWith('node:') || path.startsWith('node:internal/modules')),
    ) ?? ''
  );
}

/** Whether the patched method in which this error was made was called by the loop or a dependency, and not by Node or loopcheck. */
export function isCalledByLoop(madeInPatch: Error): boolean {
  const caller = pathOf(stackEntries(madeInPatch)[PATCH_FRAMES]?.[2] ?? 'node:');
  return !isOwnFile(caller) && !caller.startsWith('node:');
}

/** The first place on the error's stack that is outside Node and loopcheck. It may be a dependency's. */
export function outerPlace(error: unknown): string | undefined {
  for (const [, , location = '', line] of stackEntries(error)) {
    const path = pathOf(location);
    if (isAbsolute(path) && !isOwnFile(path)) return `${shortPath(path)}:${line}`;
  }
  return undefined;
}

export function calledByLoader(): boolean {
  return /^node:|[\\/]node_modules[\\/]tsx[\\/]dist[\\/]/.test(callingFile());
}

export function thrownByUserCode(error: unknown): boolean {
  return isUserFile(pathOf(stackEntries(error)[0]?.[2] ?? ''));
}

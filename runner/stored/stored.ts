import { mkdir, readFile, stat, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import writeFileAtomic from 'write-file-atomic';
import type * as z from 'zod';
import { isObject } from '../../harness/json.js';
import { NoVerdictError } from '../../harness/no-verdict.js';
import { parseWith } from '../loop-file/schemas.js';

export const FORMAT_VERSION = 1;

const MAX_BYTES = 64 * 1024 * 1024;
const MAX_DEPTH = 200;

function nestsTooDeep(value: unknown, depth = 0): boolean {
  return (
    typeof value === 'object' &&
    value !== null &&
    (depth > MAX_DEPTH || Object.values(value).some((inner) => nestsTooDeep(inner, depth + 1)))
  );
}

export interface StoredKind<T> {
  /** Such as "saved failure". */
  readonly noun: string;
  readonly schema: z.ZodType<T>;
  /** What to do about a missing or damaged one. */
  readonly remedy: string;
}

/** Reads a file as an editor may have saved it: TextDecoder drops a BOM. */
export async function readText(path: string, noun: string, remedy: string): Promise<string> {
  const stats = await stat(path).catch(() => undefined);
  if (!stats?.isFile()) throw new NoVerdictError(`There is no ${noun} at ${path}. ${remedy}`);
  if (stats.size > MAX_BYTES) throw new NoVerdictError(`${path} is larger than 64 MB, so it is no ${noun}. ${remedy}`);
  return new TextDecoder().decode(await readFile(path));
}

export async function readStored<T>(path: string, { noun, schema, remedy }: StoredKind<T>): Promise<T> {
  const text = await readText(path, noun, remedy);
  const damaged = (why: string): NoVerdictError =>
    new NoVerdictError(`${path} is not a readable ${noun}. ${why} ${remedy}`);
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch (error) {
    throw damaged(`It is not JSON in UTF-8 (${(error as Error).message}).`);
  }
  if (nestsTooDeep(value)) throw damaged(`It nests more than ${MAX_DEPTH} levels deep.`);
  if (isObject(value) && typeof value.version === 'number' && value.version > FORMAT_VERSION) {
    throw new NoVerdictError(
      `${path} has format version ${value.version}, and this loopcheck reads version ${FORMAT_VERSION}. Upgrade loopcheck.`,
    );
  }
  try {
    return parseWith(schema, value, 'Its content');
  } catch (error) {
    throw damaged((error as Error).message);
  }
}

/** A reader never sees half a file, even with two runs writing it. */
export async function writeText(path: string, text: string): Promise<void> {
  try {
    await mkdir(dirname(path), { recursive: true });
    // Renaming over a device such as /dev/stdout would replace it.
    const isSpecial = await stat(path).then(
      (stats) => !stats.isFile(),
      () => false,
    );
    await (isSpecial ? writeFile(path, text) : writeFileAtomic(path, text, { fsync: false }));
  } catch (error) {
    throw new NoVerdictError(
      `Cannot write ${path} (${(error as NodeJS.ErrnoException).code}). Choose a path that can be written.`,
    );
  }
}

export function writeJson(path: string, value: unknown): Promise<void> {
  return writeText(path, `${JSON.stringify(value, undefined, 2)}\n`);
}

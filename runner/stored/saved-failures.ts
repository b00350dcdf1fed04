import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { readdir } from 'node:fs/promises';
import { basename, join } from 'node:path';
import * as z from 'zod';
import type { Scenario } from '../../harness/scenario/scenario.js';
import type { Failure, Finding } from '../../harness/search/results.js';
import { count } from '../../harness/trace/words.js';
import type { Settings } from '../loop-file/definition.js';
import { scenarioSchema } from '../loop-file/schemas.js';
import { FORMAT_VERSION, readStored, writeJson, writeText, type StoredKind } from './stored.js';

const OUTPUT_FOLDER = '.loopcheck';
const FAILURES_FOLDER = `${OUTPUT_FOLDER}/failures`;

const schema = z.object({
  version: z.literal(FORMAT_VERSION),
  /** From the folder that loopcheck ran in. */
  loopFile: z.string(),
  property: z.string(),
  signature: z.string(),
  message: z.string(),
  strict: z.boolean().optional(),
  skip: z.array(z.string()).optional(),
  scenario: scenarioSchema,
});

export type SavedFailure = z.infer<typeof schema>;

export const SAVED_FAILURE: StoredKind<SavedFailure> = {
  noun: 'saved failure',
  schema,
  remedy: '`loopcheck run` saves each failure anew.',
};

const slug = (text: string): string => text.replace(/[^\w-]+/g, '-').slice(0, 40);
const digest = (text: string, length: number): string =>
  createHash('sha256').update(text).digest('hex').slice(0, length);
const prefixFor = (loopFile: string): string =>
  `${slug(basename(loopFile).replace(/(?:\.loop)?\.\w+$/, ''))}.${digest(loopFile, 4)}.`;

/** Saves under a name that depends only on the loop and the signature, and returns it; or '' where it cannot. */
export async function saveFailure(
  cwd: string,
  loopFile: string,
  { property, signature, message, scenario }: Finding,
  { strict, skip }: Settings,
): Promise<string> {
  const savedAs = `${FAILURES_FOLDER}/${prefixFor(loopFile)}${slug(property)}.${digest(signature, 6)}.json`;
  const failure: SavedFailure = {
    version: FORMAT_VERSION,
    loopFile,
    property,
    signature,
    message,
    strict,
    skip: skip && [...skip],
    scenario,
  };
  try {
    await writeJson(join(cwd, savedAs), failure);
    if (!existsSync(join(cwd, OUTPUT_FOLDER, '.gitignore')))
      await writeText(join(cwd, OUTPUT_FOLDER, '.gitignore'), '*\n');
    return savedAs;
  } catch {
    // A read-only folder must not cost the finding.
    return '';
  }
}

export function unsavedNote(failures: readonly Failure[]): string[] {
  const unsaved = failures.filter(({ savedAs }) => !savedAs).length;
  const note = `${count(unsaved, 'failure')} could not be saved for \`replay\`, because ${FAILURES_FOLDER} cannot be written. Run loopcheck from a folder that can be.`;
  return unsaved > 0 ? [note] : [];
}

/** The scenarios that once broke this loop. A damaged file is noted and left as it is. */
export async function savedScenarios(
  cwd: string,
  loopFile: string,
): Promise<{ scenarios: Scenario[]; damage: string[] }> {
  const names = await readdir(join(cwd, FAILURES_FOLDER)).catch(() => []);
  const own = names.filter((name) => name.startsWith(prefixFor(loopFile)) && name.endsWith('.json')).toSorted();
  const read = await Promise.allSettled(own.map((name) => readStored(join(cwd, FAILURES_FOLDER, name), SAVED_FAILURE)));
  return {
    scenarios: read.flatMap((saved) =>
      saved.status === 'fulfilled' && saved.value.loopFile === loopFile ? [saved.value.scenario] : [],
    ),
    damage: read.flatMap((saved) => (saved.status === 'rejected' ? [saved.reason.message] : [])),
  };
}

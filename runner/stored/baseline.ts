import { existsSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import * as z from 'zod';
import type { LoopResult } from '../../harness/search/results.js';
import { signatureOfGap } from '../../harness/trace/gap.js';
import { scenarioSchema } from '../loop-file/schemas.js';
import { shownPath } from '../workers/start.js';
import { FORMAT_VERSION, readStored, writeJson, type StoredKind } from './stored.js';

export const DEFAULT_BASELINE = 'loopcheck.baseline.json';

const entrySchema = z.looseObject({
  /** From the baseline's own folder. */
  loopFile: z.string(),
  signature: z.string(),
  reason: z.string({ error: 'must say why the failure is accepted' }).regex(/\S/),
  message: z.string().optional(),
  /** Run first, so that whether it is mended does not depend on the seed. */
  scenario: scenarioSchema.optional(),
});
const schema = z.looseObject({ version: z.literal(FORMAT_VERSION), accepted: z.array(entrySchema) });

export type BaselineEntry = z.infer<typeof entrySchema>;

const BASELINE: StoredKind<z.infer<typeof schema>> = {
  noun: 'baseline',
  schema,
  remedy: 'Restore it, or write one with `loopcheck accept --reason "…"`.',
};

/** A baseline that was named must exist; the default one need not. */
export async function acceptedFor(loopFile: string, cwd: string, named: string | undefined): Promise<BaselineEntry[]> {
  const path = resolve(cwd, named ?? DEFAULT_BASELINE);
  if (named === undefined && !existsSync(path)) return [];
  const { accepted } = await readStored(path, BASELINE);
  return accepted.filter((entry) => resolve(dirname(path), entry.loopFile) === loopFile);
}

/** Adds the loop's failures and gaps, and drops what is mended. Other entries, and their reasons, stay as they are. */
export async function updateBaseline(
  path: string,
  cwd: string,
  { file, failures, gaps, mended }: LoopResult,
  reason: string,
): Promise<void> {
  const baseline = existsSync(path) ? await readStored(path, BASELINE) : { version: FORMAT_VERSION, accepted: [] };
  const loopFile = shownPath(dirname(path), resolve(cwd, file));
  const kept = baseline.accepted.filter((entry) => entry.loopFile !== loopFile || !mended.includes(entry.signature));
  await writeJson(path, {
    ...baseline,
    accepted: [
      ...kept,
      ...failures.map(({ signature, message, scenario }) => ({ loopFile, signature, reason, message, scenario })),
      ...gaps.map((gap) => ({ loopFile, signature: signatureOfGap(gap), reason, message: gap.message })),
    ],
  });
}

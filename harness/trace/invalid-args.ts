import { isObject, leavesOf, parseJson, type Loose } from '../json.js';
import { fitsSchema } from '../scenario/schema.js';
import type { CallRecord } from './trace.js';

/** Whether what the model got wrong reached the tool as it was. A loop that repairs it passes something else. */
export function carriesInvalidArgs(call: CallRecord, schema: Loose, argTexts: readonly string[]): boolean {
  const sent = parseJson(call.argsText);
  if (call.fault?.kind === 'args.unknown-tool' || fitsSchema(schema, sent ?? {}) !== false) return false;
  if (argTexts.includes(JSON.stringify(sent ?? {}))) return true;
  const args = argTexts.map(parseJson);
  if (!isObject(sent) || args.some(isObject)) return false;
  // The fields were passed one by one.
  const offending = Object.entries(sent)
    .filter(([name, value]) => fitsSchema({ ...schema, required: [] }, { [name]: value }) === false)
    .flatMap(([, value]) => leavesOf(value));
  return (
    args.some((value) => offending.includes(value as string)) ||
    (call.fault?.kind === 'args.missing' && args[0] === undefined)
  );
}

import { leavesOf, parseJson } from '../harness/json.js';
import type { CallRecord, ToolRun } from '../harness/trace/trace.js';

// A loop may shorten, reword or withhold what a tool gave. It has lost it only where the text shows the hole.

/** Nothing, or nothing but a label such as "Error:" or "Result:". */
const NOTHING =
  /^(?:\w*error\w*:?\s*)?(?:|null|undefined)$|^(?:[\w ]{1,40}:\s*)*(?:[\w ]{1,40}:|\{\}|\[object \w+\])$/i;
const ONLY_FLAGS = /^(?:true|false|\n)+$/;
const STRINGIFIED_OBJECT = /\[object [A-Z]\w*\]/;
/** `undefined`, `null` or `{}`, with the JSON key that it stands under. */
const HOLE = /(?:"([^"\\]*)\\*"\s*:\s*)?(\bundefined\b|\bnull\b|\{\})/g;
const ERROR_KEY = /err|fail|exception|reason|cause/i;
const RESULT_KEY = /result|data|output|value|content|payload|response|body|rows|items|hits|answer/i;
/** Nothing longer is blank, so nothing longer need be parsed. */
const LONGEST_BLANK = 200;
/** Longer text holds more than a label and a hole. */
const LONGEST_WITH_HOLE = 1000;

function isBlank(text: string, failed: boolean): boolean {
  if (text.length > LONGEST_BLANK) return false;
  const parsed = /^[[{"]/.test(text) ? parseJson(text) : undefined;
  if (typeof parsed !== 'object' && typeof parsed !== 'string') return NOTHING.test(text.trim());
  // Of an error, a flag such as `ok: false` does not say what went wrong.
  return leavesOf(parsed).every((leaf) =>
    typeof leaf === 'string' ? isBlank(leaf, failed) : failed && typeof leaf === 'boolean',
  );
}

const wordsIn = (text: string): string[] => text.toLowerCase().match(/[\p{L}\d]+/gu) ?? [];

/** The values in JSON text that are not just its call's name, id or arguments again. Undefined for other text. */
function ownValuesIn(text: string, { tool, id, argsText }: CallRecord): ReturnType<typeof leavesOf> | undefined {
  const parsed = text.length <= LONGEST_WITH_HOLE && text.startsWith('{') ? parseJson(text) : undefined;
  const isKnown = (leaf: unknown): boolean =>
    typeof leaf === 'string' && (leaf === tool || leaf === id || argsText.includes(JSON.stringify(leaf)));
  return parsed === undefined ? undefined : leavesOf(parsed).filter((leaf) => !isKnown(leaf));
}

/** Whether it is JSON that tells the model nothing but, at most, a flag. */
export function hasOnlyFlags(text: string, call: CallRecord): boolean {
  return ownValuesIn(text, call)?.every((leaf) => typeof leaf === 'boolean') ?? false;
}

/** A failure rightly has an empty result, and a result an empty error or an empty extra such as its warnings. */
function hasHole(text: string, failed: boolean, call: CallRecord): boolean {
  const isForResult = (key: string): boolean =>
    !ERROR_KEY.test(key) && (RESULT_KEY.test(key) || hasOnlyFlags(text, call));
  return (
    /undefined|null|\{\}/.test(text) &&
    [...text.matchAll(HOLE)].some(
      ([, key, hole]) =>
        (hole !== 'null' || !failed) && (key === undefined || (failed ? ERROR_KEY.test(key) : isForResult(key))),
    )
  );
}

/** Whether the text has most of some piece of the value, other than what it could have from the call. */
function carriesSomething(text: string, { value, call }: ToolRun): boolean {
  const told = new Set(wordsIn(text));
  const known = new Set([...wordsIn(call.argsText), 'true', 'false']);
  const pieces = (value?.content ?? '').split('\n').map(wordsIn);
  const telling = pieces.map((words) => words.filter((word) => !known.has(word))).filter(({ length }) => length > 0);
  return (telling.length > 0 ? telling : pieces).some(
    (words) => words.filter((word) => told.has(word)).length * 2 >= words.length,
  );
}

/** Whether `text`, which the model got for this run, has a hole where the run's value or error should be. */
export function isLost(run: ToolRun, text: string): boolean {
  const { value, fault, call } = run;
  const failed = run.ending === 'failed';
  if (!value?.informative) return false;
  if (isBlank(text, failed) || (failed && hasOnlyFlags(text, call)))
    return !isBlank(value.preview, failed) && !(failed && ONLY_FLAGS.test(value.content));
  // For a result that cannot be serialised, any honest attempt will do.
  if (fault && !failed) return false;
  if (STRINGIFIED_OBJECT.test(text)) return !STRINGIFIED_OBJECT.test(value.content);
  const isEmpty =
    ownValuesIn(text, call)?.length === 0 || (text.length <= LONGEST_WITH_HOLE && hasHole(text, failed, call));
  return isEmpty && !carriesSomething(text, run) && !hasHole(value.preview, failed, call);
}

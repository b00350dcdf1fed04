import { isObject, leavesOf, parseJson } from '../harness/json.js';
import type { ToolRun } from '../harness/trace/trace.js';

// A loop may shorten, reword or withhold what a tool gave. It has lost it only where the text shows the hole.

/** Nothing, or nothing but a label such as "Error:" or "Result:". */
const NOTHING = /^(?:\w*error\w*:?\s*)?(?:|null|undefined)$|^(?:[\w ]{1,40}:\s*)*(?:\{\}|\[object \w+\])$/i;
const STRINGIFIED_OBJECT = /\[object [A-Z]\w*\]/;
/** `undefined`, `null` or `{}`, with the JSON key that it stands under. */
const HOLE = /(?:"([^"\\]*)\\*"\s*:\s*)?(\bundefined\b|\bnull\b|\{\})/g;
const ERROR_KEY = /err|fail|exception|reason|cause/i;
/** Nothing longer is blank, so nothing longer need be parsed. */
const LONGEST_BLANK = 200;
/** Longer text holds more than a label and a hole. */
const LONGEST_WITH_HOLE = 1000;

function isBlank(text: string, failed: boolean): boolean {
  if (text.length > LONGEST_BLANK) return false;
  const parsed = /^[[{"]/.test(text) ? parseJson(text) : undefined;
  if (typeof parsed !== 'object' && typeof parsed !== 'string') return NOTHING.test(text.trim());
  // Beside an error that became {}, a flag such as `ok: false` does not say what went wrong.
  const lostError = failed && isObject(parsed) && isObject(parsed.error);
  return leavesOf(parsed).every((leaf) =>
    typeof leaf === 'string' ? isBlank(leaf, failed) : lostError && typeof leaf === 'boolean',
  );
}

/** A failure rightly has an empty result, and a result an empty error. */
function hasHole(text: string, failed: boolean): boolean {
  return (
    /undefined|null|\{\}/.test(text) &&
    [...text.matchAll(HOLE)].some(([, key, hole]) =>
      key === undefined ? hole !== 'null' || !failed : ERROR_KEY.test(key) === failed && (hole !== 'null' || !failed),
    )
  );
}

const wordsIn = (text: string): string[] => text.toLowerCase().match(/[\p{L}\d]+/gu) ?? [];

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
  const { value, fault } = run;
  const failed = run.ending === 'failed';
  if (!value?.informative) return false;
  if (isBlank(text, failed)) return !isBlank(value.preview, failed);
  // For a result that cannot be serialised, any honest attempt will do.
  if (fault && !failed) return false;
  if (STRINGIFIED_OBJECT.test(text)) return !STRINGIFIED_OBJECT.test(value.content);
  return (
    text.length <= LONGEST_WITH_HOLE &&
    hasHole(text, failed) &&
    !carriesSomething(text, run) &&
    !hasHole(value.preview, failed)
  );
}

import { isObject, objectsIn, stringOf } from '../../../json.js';

const TEXT_KEYS = [
  'finalOutput',
  'output_text',
  'text',
  'delta',
  'textDelta',
  'answer',
  'reply',
  'output',
  'content',
  'message',
  'response',
  'result',
  'data',
  'value',
  'messages',
  'choices',
  'parts',
];
const NEVER_THE_ANSWER = /reasoning|thinking|tool|title/;
const NAMED_FOR_TEXT =
  /text|delta|token|chunk|content|message|answer|reply|response|output|result|final|done|end|complete/i;

/** The text in a framework's result, a message or an event. */
export function textIn(value: unknown, depth = 0): string | undefined {
  if (typeof value === 'string') return value;
  if (depth > 4) return undefined;
  if (Array.isArray(value)) {
    const parts = value.map((part) => textIn(part, depth + 1)).filter((part) => part !== undefined);
    return parts.length > 0 ? parts.join('') : undefined;
  }
  if (!isObject(value) || NEVER_THE_ANSWER.test(stringOf(value.type))) return undefined;
  for (const key of TEXT_KEYS) {
    const text = textIn(key === 'messages' ? objectsIn(value.messages).at(-1) : value[key], depth + 1);
    if (text !== undefined) return text;
  }
  return undefined;
}

export function hasEmptyTextField(value: unknown): boolean {
  return (
    isObject(value) && TEXT_KEYS.some((key) => Object.hasOwn(value, key) && (value[key] ?? undefined) === undefined)
  );
}

export const typeOf = (item: unknown): string => (isObject(item) ? stringOf(item.type ?? item.event ?? item.kind) : '');

/** An event's text, under one of the usual keys, or else in all its strings. */
function textOfEvent(item: unknown): string {
  const payload = isObject(item) && isObject(item.data) ? item.data : item;
  const strings = (): unknown[] =>
    Object.values(payload as object).filter((value) => typeof value === 'string' && value !== typeOf(item));
  return textIn(item) ?? (isObject(payload) && !NEVER_THE_ANSWER.test(typeOf(item)) ? strings().join('') : '');
}

/**
 * The text that a stream gives its reader. Events also carry titles, ids and progress, so a type of event counts only
 * if its name says that it is text, or if it has what the model said.
 */
export function textOfStream(items: readonly unknown[], isModelText: (text: string) => boolean): string {
  const byType = new Map<string, unknown[]>();
  for (const item of items) {
    const type = typeOf(item);
    if (!byType.get(type)?.push(item)) byType.set(type, [item]);
  }
  const isNamedForText = (type: string): boolean =>
    type === '' || (NAMED_FOR_TEXT.test(type) && !type.startsWith('data-'));
  const named = textIn(items.filter((item) => isNamedForText(typeOf(item)))) ?? '';
  if (isModelText(named)) return named;
  return [...byType.values()].map((same) => same.map(textOfEvent).join('')).find(isModelText) ?? named;
}

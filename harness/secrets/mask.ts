import { escapeRegExp } from '../wildcard.js';
import { MASK, maskByShape } from './shapes.js';

export const DUMMY_KEY = 'loopcheck-dummy-key';
/** A secret shorter than this is masked only as a whole word, or it would mangle reports. */
const SHORTEST_INSIDE_WORDS = 12;
/** Keys that a loop makes anew for each request would otherwise pile up. */
const MAX_SECRETS = 5000;

const secrets = new Set<string>();
let anySecret: RegExp | undefined;

/** From now on the value is masked: as it is, and as JSON, `inspect` or a URL would spell it. */
export function rememberSecret(value: string): void {
  if (secrets.has(value) || secrets.size >= MAX_SECRETS || value === DUMMY_KEY) return;
  const inJson = JSON.stringify(value).slice(1, -1);
  const spellings = [value, inJson, JSON.stringify(inJson).slice(1, -1), value.replace(/['\\]/g, '\\$&')];
  for (const spelling of [...spellings, encodeURIComponent(value.toWellFormed())]) secrets.add(spelling);
  anySecret = undefined;
}

function patternFor(secret: string): string {
  const isWord = secret.length < SHORTEST_INSIDE_WORDS && /^\w.*\w$/.test(secret);
  return isWord ? `(?<!(?<!\\\\)[a-zA-Z\\d])${escapeRegExp(secret)}(?![a-zA-Z\\d])` : escapeRegExp(secret);
}

export function redact(text: string): string {
  // The longest first, since one secret may hold another.
  anySecret ??= new RegExp(
    [...[...secrets].toSorted((a, b) => b.length - a.length).map(patternFor), '(?!)'].join('|'),
    'g',
  );
  return maskByShape(text.replace(anySecret, MASK));
}

/** Text cut to length. Secrets go first, since half of one would no longer be recognised. */
export function clip(text: string, length: number): string {
  const clean = redact(text.slice(0, length + 4096));
  const isCut = clean.length > length || text.length > length + 4096;
  return isCut ? `${clean.slice(0, length).toWellFormed()}…` : clean;
}

/** Scenarios without the arguments that hold a secret. Masked, those would no longer fit; absent, they are made anew. */
export function withoutSecrets<T>(scenarios: T): T {
  const holdsSecret = (args: unknown): boolean => redact(JSON.stringify(args) ?? '') !== (JSON.stringify(args) ?? '');
  return JSON.parse(
    JSON.stringify(scenarios, (key, value) => (key === 'args' && holdsSecret(value) ? undefined : value)),
  );
}

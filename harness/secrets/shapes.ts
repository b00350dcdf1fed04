// Secrets that give themselves away by their form, wherever they came from.

export const MASK = '[secret]';

const ISSUED_KEY = new RegExp(
  [
    String.raw`\b(?:sk|rk|gsk|xai|hf|npm|glpat|gh[pousr]|github_pat|xox[a-z]|xapp|whsec|shp[a-z]{2})[-_](?=[\w-]*[A-Z\d])[\w-]{16,}`,
    String.raw`\b(?:AKIA|ASIA)[A-Z\d]{16}\b`,
    String.raw`\bAIza[\w-]{30,}`,
    String.raw`\beyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*`,
    String.raw`-----BEGIN [A-Z ]*PRIVATE KEY-----[^]*?(?:-----END [A-Z ]*PRIVATE KEY-----|$)`,
    String.raw`\b[\da-f]{32,}\b`,
  ].join('|'),
  'g',
);
const URL_PASSWORD = /(:\/\/[^\s/:@"'`]*:)[^\s/"'`]+(?=@)/g;
const URL_TOKEN = /(:\/\/)[^\s/:@"'`]{16,}(?=@)/g;
const URL_PATH = /(\bhttps?:\/\/[^\s/"'`]+)(\/[^\s?#"'`)\\]*)/g;
const AUTHORIZATION = /\b((?:Bearer|Basic) )(?=[\w+/=.~-]*[\dA-Z])[\w+/=.~-]{12,}/g;
const SECRET_LABEL = String.raw`(?:passw(?:or)?d|pass|pwd|secret|(?:api|access|account|private|secret)[_-]?key|token)`;
/** `password=…` in a query or a connection string, and `password: "…"` in code or JSON. */
const LABELLED = new RegExp(
  String.raw`((?:${SECRET_LABEL}|[?&](?:key|sig|signature))=)[^\s&;"'\x60\\$]{4,}|(${SECRET_LABEL}\\?["']?\s*[:=]\s*\\?["'])[^\s"'\\$]{4,}(?=\\?["'])`,
  'gi',
);
const LONG_RUN = /[A-Za-z\d+/]{20,}/g;

const classOf = (character: string): number => (character >= 'a' ? 0 : character >= 'A' ? 1 : 2);

/** Random text switches between small letters, capitals and digits far more often than names and paths do. */
function looksRandom(text: string): boolean {
  const characters = text.replace(/[+/]/g, '').replace(/[A-Z](?=[a-z]{3})/g, 'a');
  let switches = 0;
  for (let at = 1; at < characters.length; at++) {
    if (classOf(characters.charAt(at)) !== classOf(characters.charAt(at - 1))) switches++;
  }
  return /[a-z]/.test(text) && /[A-Z]/.test(text) && switches >= characters.length * 0.4;
}

/**
 * Where a URL's path stops naming a route and may hold a credential. All of a webhook's address is one, after the
 * word that says so.
 */
function publicPart(origin: string, path: string): string {
  const segments = path.split('/');
  const hook = segments.findIndex((segment) => /^(?:incoming)?(?:web)?hooks?$/i.test(segment));
  const isCredential = (segment: string, index: number): boolean =>
    (index > (hook < 0 ? 1 : hook) && (hook >= 0 || /\bhooks?\.|webhook/.test(origin))) ||
    /(?=[a-z]*(?:\d|[A-Z]{2}))[A-Za-z\d]{16,}/.test(segment) ||
    segment.includes(MASK);
  const first = segments.findIndex(isCredential);
  return first < 0 || segments[first] === '' ? path : [...segments.slice(0, first), MASK].join('/');
}

export function maskByShape(text: string): string {
  return text
    .replace(URL_PASSWORD, `$1${MASK}`)
    .replace(URL_TOKEN, `$1${MASK}`)
    .replace(URL_PATH, (_url, origin: string, path: string) => origin + publicPart(origin, path))
    .replace(ISSUED_KEY, MASK)
    .replace(AUTHORIZATION, `$1${MASK}`)
    .replace(LABELLED, `$1$2${MASK}`)
    .replace(LONG_RUN, (run) => (looksRandom(run) ? MASK : run));
}

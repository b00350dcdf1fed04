// A tool wrapper sees no call id, so each call carries a token in its arguments. Tokens do not
// repeat between scenarios, or a loop's module-level cache would answer in the tool's place.

const TOKEN_PATTERN = /lc\d[\da-z]{3}/gi;
const TOKEN_COUNT = 10 * 36 ** 3;

export const PLACEHOLDER_TOKEN = 'lc0000';

let issued = 0;

export function nextToken(): string {
  issued = (issued % (TOKEN_COUNT - 1)) + 1;
  return `lc${issued.toString(36).padStart(4, '0')}`;
}

export function tokensIn(text: string): string[] {
  return text.match(TOKEN_PATTERN)?.map((token) => token.toLowerCase()) ?? [];
}

export function replaceTokens(text: string, replacement: string): string {
  return text.replace(TOKEN_PATTERN, replacement);
}

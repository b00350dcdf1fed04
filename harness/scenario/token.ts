// A tool wrapper sees no call id, so each call carries a token in its arguments. Tokens do not
// repeat between scenarios, or a loop's module-level cache would answer in the tool's place.

const TOKEN_PATTERN = /lc\d[\da-z]{3}/gi;
const WHOLE_TOKEN = /(?<![a-z])lc\d[\da-z]{3}(?![\da-z])/g;
const TOKEN_COUNT = 10 * 36 ** 3;

export const PLACEHOLDER_TOKEN = 'lc0000';

let issued = 0;

const tokenFor = (serial: number): string => `lc${serial.toString(36).padStart(4, '0')}`;

export function nextToken(): string {
  issued = (issued % (TOKEN_COUNT - 1)) + 1;
  return tokenFor(issued);
}

export function hasToken(text: string): boolean {
  return text.search(TOKEN_PATTERN) >= 0;
}

export function tokensIn(text: string): string[] {
  return text.match(TOKEN_PATTERN)?.map((token) => token.toLowerCase()) ?? [];
}

export function replaceTokens(text: string, replacement: string): string {
  return text.replace(WHOLE_TOKEN, replacement);
}

/** Numbers the tokens from 1, so that a report does not depend on what its worker ran before. */
export function renumberTokens<T>(value: T): T {
  const numbers = new Map<string, string>();
  const renumber = (token: string): string =>
    numbers.get(token) ?? (numbers.set(token, tokenFor(numbers.size + 1)).get(token) as string);
  return JSON.parse(JSON.stringify(value).replace(WHOLE_TOKEN, renumber));
}

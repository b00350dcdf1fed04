// A tool wrapper sees no call id, so each call carries a token in its arguments, and each answer one in its text.
// Other text may have a token's form, so only one that was issued means anything.

const TOKEN_FORM = /lc\d[\da-z]{3}/gi;
const WHOLE_TOKEN = /(?<![a-z])lc\d[\da-z]{3}(?![\da-z])/g;
export const TOKEN_COUNT = 10 * 36 ** 3;

export const PLACEHOLDER_TOKEN = 'lc0000';

export const tokenFor = (serial: number): string => `lc${serial.toString(36).padStart(4, '0')}`;

/** Whatever in the text has a token's form. A loop may have changed its case, or joined it to other text. */
export function possibleTokensIn(text: string): string[] {
  return text.match(TOKEN_FORM)?.map((token) => token.toLowerCase()) ?? [];
}

export function replaceTokens(text: string, replacement: string): string {
  return text.replace(WHOLE_TOKEN, replacement);
}

/** Numbers the issued tokens from 1, so that a report does not depend on what its worker ran before. */
export function renumberTokens<T>(value: T, issued: readonly string[]): T {
  const numbers = new Map<string, string>();
  const renumber = (token: string): string => {
    if (issued.includes(token) && !numbers.has(token)) numbers.set(token, tokenFor(numbers.size + 1));
    return numbers.get(token) ?? token;
  };
  return JSON.parse(JSON.stringify(value).replace(WHOLE_TOKEN, renumber));
}

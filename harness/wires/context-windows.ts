/** Input tokens that a model takes, by its name. A loop compares the usage with such a table, or with less. */
const WINDOWS: readonly (readonly [model: RegExp, tokens: number])[] = [
  [/gemini|gpt-4\.1/, 1_047_576],
  [/gpt-[5-9]/, 400_000],
  [/claude|(?:^|\/)o\d/, 200_000],
];
const USUAL_WINDOW = 128_000;

export function contextWindowOf(model: string): number {
  return WINDOWS.find(([pattern]) => pattern.test(model))?.[1] ?? USUAL_WINDOW;
}

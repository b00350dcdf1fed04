import { closest, distance } from 'fastest-levenshtein';

/** " Did you mean …?" where a known name is near, else the list to choose from. */
export function suggest(
  given: string,
  known: readonly string[],
  listHint = `Choose from: ${known.join(', ')}.`,
): string {
  const nearest = known.length > 0 && given.length < 200 ? closest(given, known) : undefined;
  const isNear = nearest && distance(given.toLowerCase(), nearest.toLowerCase()) <= Math.max(2, given.length / 3);
  return isNear ? `Did you mean "${nearest}"?` : listHint;
}

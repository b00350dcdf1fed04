const SENTENCE = 'All work and no play. ';

/** Text of about this size that says nothing. */
export function filler(bytes: number): string {
  return SENTENCE.repeat(bytes / SENTENCE.length);
}

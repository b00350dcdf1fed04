// oxlint-disable-next-line no-control-regex
const UNPRINTABLE = /[\u0000-\u001f\u007f-\u009f\u2028\u2029\u202a-\u202e\u2066-\u2069\ufffe\uffff]/g;

/** Text from a loop, on one line, with nothing in it that a terminal, XML or a CI runner would act on. */
export function printable(text: string): string {
  return text
    .toWellFormed()
    .replace(UNPRINTABLE, (character) =>
      character === '\n' ? '\\n' : `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
    )
    .replace(/^(\s*:):/, '$1\\:')
    .replace(/##(?=\w*\[)/g, '#\\#');
}

/** Virtual time as minutes and seconds, with hours where there are any. */
export function clockTime(ms: number): string {
  const time = new Date(ms % 86_400_000).toISOString().slice(14, 21);
  return ms >= 3_600_000 ? `${Math.floor(ms / 3_600_000)}:${time}` : time.replace(/^0/, '');
}

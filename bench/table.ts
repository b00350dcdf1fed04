export function printTable(
  title: string,
  head: readonly string[],
  rows: readonly (readonly (string | number)[])[],
): void {
  const line = (cells: readonly (string | number)[]): string =>
    `| ${cells.map((cell) => cell.toLocaleString('en')).join(' | ')} |`;
  console.log([`\n## ${title}\n`, line(head), `|${'---|'.repeat(head.length)}`, ...rows.map(line)].join('\n'));
}

export const median = (values: readonly number[]): number =>
  values.toSorted((a, b) => a - b)[values.length >> 1] ?? Number.NaN;

export const times = (ratio: number): string => `${ratio.toFixed(1)}×`;

export const percent = (share: number): string => `${Math.round(share * 100)}%`;

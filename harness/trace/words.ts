export function duration(ms: number): string {
  const [size, unit] =
    ms >= 7_200_000 ? [3_600_000, 'h'] : ms >= 180_000 ? [60_000, 'min'] : ms >= 1000 ? [1000, 's'] : [1, 'ms'];
  return `${Number((ms / size).toFixed(ms < 10_000 ? 2 : 1))} ${unit}`;
}

export function count(amount: number, noun: string): string {
  return `${amount.toLocaleString('en')} ${noun}${amount === 1 ? '' : 's'}`;
}

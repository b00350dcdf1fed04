/** Matches whole names, where `*` stands for any run of characters. */
export function wildcard(glob: string): RegExp {
  return new RegExp(`^${glob.split('*').map(escapeRegExp).join('.*')}$`);
}

export function escapeRegExp(text: string): string {
  return text.replace(/[^\w\s]/g, '\\$&');
}

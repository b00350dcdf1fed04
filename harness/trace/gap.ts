export const GAP_KINDS = [
  'tool-not-faulted',
  'tool-never-succeeded',
  'not-checked',
  'not-confirmed',
  'outcome-unreadable',
  'fault-not-delivered',
] as const;

/** Something that a pass would have claimed, and that was not shown. */
export interface Gap {
  readonly kind: (typeof GAP_KINDS)[number];
  /** The tool, limit or signature that it is about. With the kind, it is what a baseline accepts. */
  readonly subject: string;
  /** What was left unchecked, and the line that closes it. */
  readonly message: string;
}

export function signatureOfGap({ kind, subject }: Gap): string {
  return `gap | ${kind} | ${subject}`;
}

/** One line of a run's story, as reports show it. */
export interface TimelineEntry {
  readonly atMs: number;
  readonly endMs?: number;
  /** `caller`, `model`, or a tool's name. */
  readonly lane: string;
  readonly text: string;
  readonly fault?: string;
  /** The violation points at this event. */
  readonly evidence?: boolean;
  readonly request?: string;
  readonly response?: string;
  /** This entry stands for so many that are left out. */
  readonly omitted?: number;
}

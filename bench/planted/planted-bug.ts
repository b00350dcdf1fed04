export interface PlantedBug {
  /** The value of `PLANTED_BUG` that switches it on. */
  readonly name: string;
  /** Relative to this folder. */
  readonly file: string;
  /** It counts as found if any of these properties is violated. */
  readonly breaksOneOf: string[];
  /** How many things must be true at once for it to show. */
  readonly conditions: number;
  /**
   * The fewest faults in a scenario that shows it. A fault that repeats, endless calls and an abort each count once;
   * harmless variation and extra healthy turns do not count.
   */
  readonly minimumFaults: number;
  /** Kept out of sight while the search is tuned, to measure it on bugs it was not tuned for. */
  readonly setAside: boolean;
}

type Row = [name: string, breaksOneOf: string[], conditions: number, minimumFaults: number];

export function plantedBugs(rowsByFile: Record<string, Row[]>, { setAside }: { setAside: boolean }): PlantedBug[] {
  return Object.entries(rowsByFile).flatMap(([file, rows]) =>
    rows.map(([name, breaksOneOf, conditions, minimumFaults]) => ({
      name,
      file,
      breaksOneOf,
      conditions,
      minimumFaults,
      setAside,
    })),
  );
}

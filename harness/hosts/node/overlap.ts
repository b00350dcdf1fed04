import { clock, VirtualTimer } from './clock/clock.js';
import type { Driver } from './clock/idle.js';
import type { Stage } from './stage.js';

/** Drives runs that overlap in time. The clock moves while any of them, begun or not, has use for it. */
export class Overlap implements Driver {
  readonly stages: Stage[] = [];
  readonly #finished = new Set<Stage>();
  #unbegun = 0;

  constructor(readonly patient: boolean) {}

  /** Calls `begin` after so long, which must add its stage. */
  schedule(afterMs: number, begin: () => void): void {
    if (afterMs === 0) return begin();
    this.#unbegun++;
    void new VirtualTimer(() => {
      this.#unbegun--;
      begin();
    }, afterMs);
  }

  get onVirtualTime(): boolean {
    return this.stages.every((stage) => stage.onVirtualTime || stage.abandoned);
  }

  get inToolBody(): boolean {
    return this.stages.some((stage) => stage.inToolBody);
  }

  get stuck(): boolean {
    return this.stages.some((stage) => stage.stuck && !stage.abandoned);
  }

  step(): boolean {
    if (this.stages.some(({ harnessError }) => harnessError)) return false;
    const going = this.stages.filter((stage) => !this.#finished.has(stage));
    const directives = going.map((stage) => stage.reportIdle());
    for (const [index, stage] of going.entries()) if (!directives[index]) this.#finished.add(stage);
    const next = clock.pending.at(-1);
    const index = directives.findIndex(Boolean);
    if (!next || (index < 0 && this.#unbegun === 0)) return false;
    // One run may stride over its heartbeats only once no other is at work.
    (going[index] ?? (this.stages[0] as Stage)).fire(next, going.length === 1 ? directives[index] : undefined);
    return true;
  }
}

import { count } from '../../harness/trace/words.js';
import { printable } from '../../reports/text.js';
import type { Progress } from '../progress.js';

const BAR_WIDTH = 24;
/** In a log, a short run says nothing, a new phase speaks up soon, and a long one only now and then. */
const LOG_EVERY_MS = { newPhase: 2000, samePhase: 10_000 };

function describe({ phase, runs, failures }: Progress): string {
  if (phase === 'searching') return `searching: ${count(runs, 'scenario')}, ${failures} to shrink`;
  return phase === 'shrinking' ? `shrinking: ${count(failures, 'failure')}` : phase;
}

/** A bar on a terminal; elsewhere, a plain line now and then. */
export function progressDisplay(file: string): { update(progress: Progress): void; clear(): void } {
  const stream = process.stderr;
  const startMs = performance.now();
  let logged: { atMs: number; phase?: string } = { atMs: startMs };
  return {
    update(progress) {
      const { phase, done } = progress;
      const atMs = performance.now();
      const text = `${describe(progress)}, ${Math.round((atMs - startMs) / 1000)} s, in ${printable(file)}`;
      if (stream.isTTY) {
        const bar = '█'.repeat(Math.round(done * BAR_WIDTH)).padEnd(BAR_WIDTH, '░');
        stream.write(`\r${`${bar} ${text}`.slice(0, (stream.columns || 80) - 1)}\u001b[K`);
      } else if (atMs - logged.atMs >= LOG_EVERY_MS[phase === logged.phase ? 'samePhase' : 'newPhase']) {
        logged = { atMs, phase };
        stream.write(`${Math.round(done * 100)}% ${text}\n`);
      }
    },
    clear: () => void (stream.isTTY && stream.write('\r\u001b[K')),
  };
}

import { count } from '../../harness/trace/words.js';
import { printable } from '../../reports/text.js';
import type { Progress } from '../check.js';

const BAR_WIDTH = 24;
const EVERY_MS = { terminal: 80, log: 10_000 };

/** A bar on a terminal; elsewhere, a plain line now and then. */
export function progressDisplay(file: string): { update(progress: Progress): void; clear(): void } {
  const stream = process.stderr;
  let shownAtMs = performance.now();
  return {
    update({ runs, done, failures }) {
      if (performance.now() - shownAtMs < (stream.isTTY ? EVERY_MS.terminal : EVERY_MS.log)) return;
      shownAtMs = performance.now();
      const text = `${count(runs, 'scenario')}, ${failures} to shrink, in ${printable(file)}`;
      const bar = '█'.repeat(Math.round(done * BAR_WIDTH)).padEnd(BAR_WIDTH, '░');
      stream.write(
        stream.isTTY
          ? `\r${`${bar} ${text}`.slice(0, (stream.columns || 80) - 1)}\u001b[K`
          : `${Math.round(done * 100)}%: ${text}\n`,
      );
    },
    clear: () => void (stream.isTTY && stream.write('\r\u001b[K')),
  };
}

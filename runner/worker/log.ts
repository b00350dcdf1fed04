import { stripVTControlCharacters } from 'node:util';
import { patch } from '../../harness/hosts/node/real.js';

const MAX_LOG = 20_000;

let kept: string | undefined;

/** Keeps the loop's logging out of the report. Unless it is being kept, it is not even formatted. */
export function installLog(): void {
  for (const stream of [process.stdout, process.stderr]) {
    stream.write = (chunk: string | Uint8Array, ...rest: unknown[]): boolean => {
      if (kept !== undefined && kept.length < MAX_LOG) kept += Buffer.from(chunk).toString();
      const callback = rest.at(-1);
      if (typeof callback === 'function') process.nextTick(callback);
      return true;
    };
  }
  for (const name of ['log', 'info', 'debug', 'warn', 'error', 'trace', 'dir', 'table']) {
    patch(
      console,
      name,
      (print) =>
        (...args) =>
          kept === undefined ? undefined : print(...args),
    );
  }
}

export function beginLog(keep: boolean): void {
  kept = keep ? '' : undefined;
}

export function takeLog(): string {
  // The SDK's remark is about loopcheck's dummy keys, not about the loop.
  return stripVTControlCharacters(kept ?? '').replace(/^Both GOOGLE_API_KEY and GEMINI_API_KEY are set.*\n/gm, '');
}

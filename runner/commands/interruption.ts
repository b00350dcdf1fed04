import { constants } from 'node:os';

/** CI cancels a job with SIGINT and then SIGTERM, and a closed terminal sends SIGHUP. */
const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;
/** A terminal signals the whole group and `npx` passes the signal on, so one Ctrl-C can arrive twice. */
const ECHO_MS = 500;

/** The first signal ends the search, which then reports. A second Ctrl-C ends the command. */
export function interruption(): AbortSignal {
  const controller = new AbortController();
  let firstAtMs = Infinity;
  for (const name of SIGNALS) {
    process.on(name, () => {
      if (name === 'SIGINT' && performance.now() > firstAtMs + ECHO_MS) process.exit(128 + constants.signals[name]);
      firstAtMs = Math.min(firstAtMs, performance.now());
      controller.abort();
    });
  }
  return controller.signal;
}

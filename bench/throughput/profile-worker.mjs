import { openSync, writeSync } from 'node:fs';
import { Session } from 'node:inspector';
import { isMainThread } from 'node:worker_threads';

// Preloaded through NODE_OPTIONS. Profiles a worker from its first batch until BENCH_PROFILE_RUNS scenarios have run.

if (isMainThread && process.send) {
  const output = openSync(process.env.BENCH_PROFILE, 'a');
  const session = new Session();
  const send = process.send.bind(process);
  let [runs, sentBytes] = [0, 0];
  let { fetch } = globalThis;
  const counting = (input, init) => ((sentBytes += runs > 0 ? (init?.body?.length ?? 0) : 0), fetch(input, init));
  // loopcheck reads the real one, and then installs its own, which is the one to count.
  const install = (own) =>
    Object.defineProperty(globalThis, 'fetch', { value: ((fetch = own), counting), writable: true });
  Object.defineProperty(globalThis, 'fetch', { get: () => fetch, set: install, configurable: true });
  process.send = (reply, sent) => {
    const batch = reply.value?.results?.length ?? 0;
    if (batch > 1 && runs === 0) {
      session.connect();
      session.post('Profiler.enable');
      session.post('Profiler.start');
    }
    if (batch > 1 && (runs += batch) >= Number(process.env.BENCH_PROFILE_RUNS)) {
      session.post('Profiler.stop', (_error, { profile }) =>
        writeSync(output, JSON.stringify({ ...profile, sentBytes })),
      );
      runs = -Infinity;
    }
    return send(reply, sent);
  };
}

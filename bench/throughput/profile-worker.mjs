import { openSync, writeSync } from 'node:fs';
import { Session } from 'node:inspector';
import { isMainThread } from 'node:worker_threads';

// Preloaded through NODE_OPTIONS. Profiles a worker from its first batch until BENCH_PROFILE_RUNS scenarios have run.

if (isMainThread && process.send) {
  const output = openSync(process.env.BENCH_PROFILE, 'a');
  const session = new Session();
  const send = process.send.bind(process);
  let runs = 0;
  process.send = (reply) => {
    const batch = reply.value?.results?.length ?? 0;
    if (batch > 1 && runs === 0) {
      session.connect();
      session.post('Profiler.enable');
      session.post('Profiler.start');
    }
    if (batch > 1 && (runs += batch) >= Number(process.env.BENCH_PROFILE_RUNS)) {
      session.post('Profiler.stop', (_error, { profile }) => writeSync(output, JSON.stringify(profile)));
      runs = -Infinity;
    }
    return send(reply);
  };
}

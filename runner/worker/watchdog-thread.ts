import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { workerData } from 'node:worker_threads';
import { SPIN_FILE } from './protocol.js';

// Watches the main thread's heartbeat. When it stops, asks the inspector where the thread is, and ends the process.

const { shared, folder, tickMs, describer } = workerData as {
  shared: Int32Array;
  folder: string;
  tickMs: number;
  describer: string;
};
const [BEAT, LIMIT, PROOF] = [0, 1, 2];
const SAMPLING_MS = 1000;
const parent = process.ppid;

async function describeSpin(): Promise<string> {
  const { Session } = await import('node:inspector/promises');
  const session = new Session();
  session.connectToMainThread();
  const evaluate = (code: string) =>
    session.post('Runtime.evaluate', {
      expression: `globalThis[Symbol.for('${describer}')].${code}`,
      returnByValue: true,
    });
  await evaluate('testQueues()');
  await sleep(tickMs);
  // Most samples of a microtask spin land in a promise's plumbing, with none of the user's code on the stack.
  for (const untilMs = performance.now() + SAMPLING_MS; performance.now() < untilMs;) {
    if ((await evaluate('locate()')).result.value) break;
  }
  return (await evaluate(`describe(${Atomics.load(shared, PROOF) === 1})`)).result.value;
}

function die(): never {
  // The whole group, so that the loop's children go too. Windows has no groups.
  process.kill(process.platform === 'win32' ? process.pid : 0, 'SIGKILL');
  throw new Error('unreachable');
}

// Ticks are counted, not timed: on a starved machine this thread starves too.
for (let seen = -1, silentTicks = 0; ; await sleep(tickMs)) {
  if (process.ppid !== parent) {
    rmSync(folder, { recursive: true, force: true });
    die();
  }
  const [beat, limit] = [Atomics.load(shared, BEAT), Atomics.load(shared, LIMIT)];
  silentTicks = beat === seen && limit > 0 ? silentTicks + 1 : 0;
  seen = beat;
  if (silentTicks === 0 || silentTicks < limit) continue;
  // A thread blocked in native code never answers the inspector.
  const description = await Promise.race([describeSpin().catch(() => undefined), sleep(3 * SAMPLING_MS)]);
  writeFileSync(join(folder, SPIN_FILE), description ?? '{"microtasks":false}');
  die();
}

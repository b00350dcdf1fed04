import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { workerData } from 'node:worker_threads';
import { SPIN_FILE, WATCHDOG, type WatchdogData } from './protocol.js';

// Watches the main thread's heartbeat. When it stops, asks the inspector where the thread is, and ends the process.

const { shared, folder, parentPid } = workerData as WatchdogData;
const { tickMs, describer, slots } = WATCHDOG;
const SAMPLING_MS = 1000;
/** A thread that waits in native code uses no CPU. It gets this many times its limit, in wall time. */
const SLEEPER_PATIENCE = 4;
/** Below this share of a core, the CPU time is this thread's own. */
const SLEEPING_SHARE = 0.015;

function cpuMs(): number {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1000;
}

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
  // The main thread needs a turn on a core to reach its queues, unless it is asleep.
  for (let naps = 0, untilMs = cpuMs() + tickMs; naps < 20 && cpuMs() < untilMs; naps++) await sleep(tickMs / 2);
  // Most samples of a microtask spin land in a promise's plumbing, with none of the user's code on the stack.
  for (const untilMs = cpuMs() + SAMPLING_MS; cpuMs() < untilMs;) {
    if ((await evaluate('locate()')).result.value) break;
  }
  return (await evaluate(`describe(${Atomics.load(shared, slots.microtaskRan) === 1})`)).result.value;
}

/** A thread in native code never answers the inspector. */
async function giveUpOnInspector(): Promise<undefined> {
  for (const untilMs = cpuMs() + 3 * SAMPLING_MS; cpuMs() < untilMs;) {
    const beforeMs = cpuMs();
    await sleep(SAMPLING_MS);
    if (cpuMs() - beforeMs < SAMPLING_MS * SLEEPING_SHARE) break;
  }
  return undefined;
}

function die(): never {
  // The whole group, so that the loop's children go too. Windows has no groups.
  process.kill(process.platform === 'win32' ? process.pid : 0, 'SIGKILL');
  throw new Error('unreachable');
}

// A busy machine stretches wall time, so the limit is on the CPU time that passes without a heartbeat.
for (let last = { beat: -1, cpuMs: 0, wallMs: 0 }; ; await sleep(tickMs)) {
  if (process.ppid !== parentPid) {
    rmSync(folder, { recursive: true, force: true });
    die();
  }
  const now = { beat: Atomics.load(shared, slots.beat), cpuMs: cpuMs(), wallMs: performance.now() };
  const limitMs = Atomics.load(shared, slots.limitMs);
  if (now.beat !== last.beat || limitMs === 0) last = now;
  const [busyMs, silentMs] = [now.cpuMs - last.cpuMs, now.wallMs - last.wallMs];
  if (busyMs > Atomics.load(shared, slots.longestBusyMs)) Atomics.store(shared, slots.longestBusyMs, busyMs);
  const isAsleep = silentMs > limitMs * SLEEPER_PATIENCE && busyMs < silentMs * SLEEPING_SHARE;
  if (busyMs <= limitMs && !isAsleep) continue;
  const description = await Promise.race([describeSpin().catch(() => undefined), giveUpOnInspector()]);
  writeFileSync(join(folder, SPIN_FILE), description ?? '{"microtasks":false}');
  die();
}

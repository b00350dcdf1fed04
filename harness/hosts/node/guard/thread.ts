import { BroadcastChannel, getEnvironmentData } from 'node:worker_threads';
import { BLOCKED_CHANNEL, installGuard } from './index.js';
import { ALLOW_KEY } from './processes.js';
import type { Permissions } from './rules.js';

// Preloaded into each thread that the code under test starts.

const channel = new BroadcastChannel(BLOCKED_CHANNEL);
channel.unref();
installGuard({
  ...(getEnvironmentData(ALLOW_KEY) as Permissions),
  report: (effect, { stack }) => channel.postMessage({ effect, stack }),
});

import { syncBuiltinESMExports } from 'node:module';
import { guardAddons } from './addons.js';
import { guardFiles } from './files.js';
import { guardProcesses, guardThreads } from './processes.js';
import { setRules, type GuardRules } from './rules.js';
import { guardSockets } from './sockets.js';

/** Threads report what was blocked to the main one here. */
export const BLOCKED_CHANNEL = 'loopcheck:blocked';

/** Stops accidents by patching Node's modules. It is no sandbox for hostile code. */
export function installGuard(rules: GuardRules, whileBlocking: <T>(call: () => T) => T = (call) => call()): void {
  setRules(rules);
  guardSockets();
  guardFiles();
  guardProcesses(whileBlocking);
  guardThreads();
  guardAddons();
  syncBuiltinESMExports();
}

import { syncBuiltinESMExports } from 'node:module';
import { BroadcastChannel, receiveMessageOnPort, type MessagePort } from 'node:worker_threads';
import { clip } from '../../secrets/mask.js';
import { STACK_DEPTH } from './frames.js';
import type { BlockedEffect } from '../../trace/trace.js';
import { contexts, liveStage } from './context.js';
import { installDummyCredentials } from './guard/dummy-credentials.js';
import { installEscapes } from './escapes.js';
import { BLOCKED_CHANNEL, installGuard } from './guard/index.js';
import type { Allow } from './guard/rules.js';
import { installIdle } from './clock/idle.js';
import { installClock } from './clock/install-clock.js';
import type { ReachTarget } from './loader/instrument.js';
import { installLoader } from './loader/loader.js';
import { installFetch, route, type Router } from './transports/network.js';
import { installNodeHttp } from './transports/node-http.js';
import { installRandom, seedIds } from './random.js';

export interface WorldOptions {
  readonly allow: Allow;
  readonly reach: readonly ReachTarget[];
  readonly loopFolder: string;
  /** The names in the loop file's `env`. */
  readonly ownVariables: readonly string[];
  /** A folder that the code under test may write to. It becomes `os.tmpdir()`. */
  readonly scratch: string;
  readonly whileBlocking: <T>(call: () => T) => T;
  readonly heartbeat: () => void;
  /** Answers requests in place of the stand-in, with real time and real keys. */
  readonly observer?: Router;
}

const MAX_BLOCKS_PER_RUN = 100;

let threadBlocks: BroadcastChannel | undefined;

/** Blocked effects of no run's making, such as a telemetry timer's. They cannot have changed a verdict. */
export const backgroundBlocks = new WeakSet<BlockedEffect>();

function report(given: BlockedEffect, origin: unknown, inRun: boolean): void {
  const stage = liveStage();
  if (!stage || stage.blocked.length >= MAX_BLOCKS_PER_RUN) return;
  const effect = { ...given, target: clip(given.target, 200), remedy: clip(given.remedy, 400) };
  stage.blocked.push(effect);
  stage.origins.set(effect, origin);
  if (!inRun) backgroundBlocks.add(effect);
}

export function collectThreadBlocks(): void {
  for (let received; threadBlocks && (received = receiveMessageOnPort(threadBlocks as unknown as MessagePort));) {
    report(received.message.effect, received.message, true);
  }
}

/** Takes the process over. It must come before any user module: SDKs capture these globals as they load. */
export function installWorld({
  allow,
  reach,
  loopFolder,
  ownVariables,
  scratch,
  whileBlocking,
  heartbeat,
  observer,
}: WorldOptions): void {
  Error.stackTraceLimit = STACK_DEPTH;
  if (!observer) {
    installClock();
    installIdle(heartbeat);
    installRandom();
    installDummyCredentials(scratch, ownVariables);
    if (!allow.network?.length && !allow.write?.length && !allow.childProcess && !allow.native?.length) seedIds();
    // Through an allowed proxy, a request could reach any host.
    for (const name of Object.keys(process.env)) if (/^(?:https?|all)_proxy$/i.test(name)) delete process.env[name];
  }
  installEscapes();
  installLoader(reach, loopFolder);
  Object.assign(process.env, { TMPDIR: scratch, TEMP: scratch, TMP: scratch });
  installFetch(observer ?? route);
  installNodeHttp(observer ?? route);
  threadBlocks = new BroadcastChannel(BLOCKED_CHANNEL);
  threadBlocks.onmessage = (event) => {
    const { data } = event as MessageEvent;
    report(data.effect, data, true);
  };
  threadBlocks.unref();
  installGuard(
    {
      ...allow,
      scratch,
      report: (effect, error) => report(effect, error, contexts.getStore()?.stage.loading !== true),
    },
    whileBlocking,
  );
  syncBuiltinESMExports();
}

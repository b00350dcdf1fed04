import { syncBuiltinESMExports } from 'node:module';
import { STACK_DEPTH } from './frames.js';
import { installDummyCredentials } from './guard/dummy-credentials.js';
import { installEscapes } from './escapes.js';
import { installGuard } from './guard/index.js';
import { listenForThreadBlocks, reportBlock } from './guard/report.js';
import type { Allow } from './guard/rules.js';
import { installIdle } from './clock/idle.js';
import { installClock } from './clock/install-clock.js';
import type { ReachTarget } from './loader/instrument.js';
import { installLoader } from './loader/loader.js';
import type { Router } from './transports/exchange.js';
import { installFetch } from './transports/fetch.js';
import { installNodeHttp } from './transports/node-http.js';
import { installNodeHttp2 } from './transports/node-http2.js';
import { route } from './transports/router.js';
import { installRandom, seedIds } from './random.js';

export interface HostOptions {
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

/** Takes the process over. It must come before any user module: SDKs capture these globals as they load. */
export function installHost({
  allow,
  reach,
  loopFolder,
  ownVariables,
  scratch,
  whileBlocking,
  heartbeat,
  observer,
}: HostOptions): void {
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
  installNodeHttp2(observer ?? route);
  listenForThreadBlocks();
  installGuard({ ...allow, scratch, report: reportBlock }, whileBlocking);
  syncBuiltinESMExports();
}

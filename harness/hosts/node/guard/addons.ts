import { basename, resolve } from 'node:path';
import { shortPath } from '../frames.js';
import { patch } from '../real.js';
import { block, currentAllow, type BlockedError } from './rules.js';
import { guardNodeSqlite, sqliteDriverGuard } from './sqlite-drivers.js';

// Native code goes around every other part of the guard, so it is judged as it loads.

/** These open no socket and write no file. sharp, for one, is absent because it writes images by itself. */
const ONLY_COMPUTE = new Set(
  `argon2 bcrypt blake3 bufferutil cbor-extract farmhash iconv keccak lightningcss lz4 msgpackr-extract re2 rollup
  secp256k1 snappy sodium-native sqlite-vec tree-sitter utf-8-validate xxhash-addon zlib-sync @mongodb-js/zstd
  @napi-rs/snappy @node-rs/argon2 @node-rs/bcrypt @node-rs/crc32 @node-rs/jieba @node-rs/jsonwebtoken @node-rs/xxhash
  @cbor-extract/cbor-extract @msgpackr-extract/msgpackr-extract @rollup/rollup`.split(/\s+/),
);
const PLATFORM_SUFFIX = /[-/](?:linux|linuxmusl|darwin|win32|windows|freebsd|android)-[\w-]+$/;
/** These find a binary on behalf of the package that holds it. */
const ADDON_LOADERS = new Set(['bindings', 'node-gyp-build', 'node-gyp-build-optional-packages', '@neon-rs/load']);

function packageOf(path: string | undefined): string | undefined {
  return /.*\/node_modules\/((?:@[^/]+\/)?[^/]+)/.exec(path?.replaceAll('\\', '/') ?? '')?.[1];
}

/** What a user may call an addon, the likeliest first: the package that they installed often only wraps the binary. */
function namesOf(path: string, requiredBy?: string): string[] {
  const [own, parent] = [packageOf(path), packageOf(requiredBy)];
  if (!own) return [`./${shortPath(path)}`, basename(path), basename(path, '.node')];
  const wrapper = parent && PLATFORM_SUFFIX.test(own) && !ADDON_LOADERS.has(parent) ? [parent] : [];
  return [...wrapper, own.replace(PLATFORM_SUFFIX, ''), own];
}

function checkAddon(path: string, names: readonly string[]): BlockedError | undefined {
  const allowed = currentAllow().native ?? [];
  if (names.some((name) => ONLY_COMPUTE.has(name) || name.startsWith('tree-sitter-'))) return undefined;
  if (allowed.some((entry) => names.includes(entry) || resolve(entry) === path)) return undefined;
  return block({
    kind: 'native',
    target: `load the native addon ${names[0]}`,
    remedy: `allow: { native: [${JSON.stringify(names[0])}] }`,
  });
}

/** A SQLite extension is native code too. */
function checkExtension(path: string): void {
  const error = checkAddon(resolve(path), namesOf(resolve(path)));
  if (error) throw error;
}

export function guardAddons(): void {
  guardNodeSqlite(checkExtension);
  patch(process, 'dlopen', (dlopen) => (module, path, ...flags) => {
    const names = namesOf(path, module.parent?.filename);
    const guardDriver = sqliteDriverGuard(names);
    const refusal = guardDriver ? undefined : checkAddon(path, names);
    if (refusal) throw refusal;
    dlopen.call(process, module, path, ...flags);
    if (!guardDriver || guardDriver(module.exports, checkExtension)) return;
    // A release of the driver whose functions loopcheck does not know is like any other addon.
    const error = checkAddon(path, names);
    if (error) throw error;
  });
}

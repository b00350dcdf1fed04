import crypto from 'node:crypto';
import { uniformFloat64 } from 'pure-rand/distribution/uniformFloat64';
import { uniformInt } from 'pure-rand/distribution/uniformInt';
import { xoroshiro128plus } from 'pure-rand/generator/xoroshiro128plus';
import { patch } from './real.js';

// Chance follows the scenario's seed, so that it replays. The last bits of each value do not: ids would otherwise
// repeat between scenarios with one seed, and a module-level store would mix two runs.

const USUAL_SEED = 1;
/** Jitter replays to one part in this many. */
const REPLAYED_STEPS = 1024;
/** The last bytes of an id that is at least twice as long. */
const UNIQUE_BYTES = 4;

type Source = ReturnType<typeof xoroshiro128plus>;

function sourceFor(seed: number): Source {
  const source = xoroshiro128plus(seed);
  source.jump();
  return source;
}

const perProcess = sourceFor(2 ** 30);
const usual = sourceFor(USUAL_SEED);
let seed = USUAL_SEED;
/** Each has a source of its own, so that one more id does not change the jitter. They are made when first used. */
let sources: { math?: Source; integers?: Source; bytes?: Source } = {};

export function seedRandom(given = USUAL_SEED): void {
  seed = given;
  sources = {};
}

function fill<T extends ArrayBufferView>(view: T): T {
  const bytes = new Uint8Array(view.buffer, view.byteOffset, view.byteLength);
  const seeded = (sources.bytes ??= sourceFor(seed + 2 ** 28));
  const replayed = bytes.length >= 2 * UNIQUE_BYTES ? bytes.length - UNIQUE_BYTES : bytes.length;
  for (let at = 0; at < bytes.length; at++) bytes[at] = (at < replayed ? seeded : perProcess).next() >>> 16;
  return view;
}

export function installRandom(): void {
  Math.random = () => {
    sources.math ??= seed === USUAL_SEED ? usual.clone() : sourceFor(seed);
    return (Math.floor(uniformFloat64(sources.math) * REPLAYED_STEPS) + uniformFloat64(perProcess)) / REPLAYED_STEPS;
  };
  patch(crypto, 'randomInt', (randomInt) => (...args) => {
    const real = randomInt(...args);
    if (real === undefined) return real;
    const [min, max] = args[1] === undefined ? [0, args[0]] : args;
    return uniformInt((sources.integers ??= sourceFor(seed + 2 ** 29)), min, max - 1);
  });
}

/** Not for a loop that reaches a real store, where ids from an earlier command would collide. */
export function seedIds(): void {
  const randomUUID = (): crypto.UUID => {
    const hex = fill(Buffer.allocUnsafe(16)).toString('hex');
    return `${hex.slice(0, 8)}-${hex.slice(8, 12)}-4${hex.slice(13, 16)}-a${hex.slice(17, 20)}-${hex.slice(20)}`;
  };
  crypto.randomUUID = randomUUID;
  globalThis.crypto.randomUUID = randomUUID;
  // The real functions check the arguments.
  patch(globalThis.crypto, 'getRandomValues', (real) => (view) => fill(real.call(globalThis.crypto, view)));
  patch(crypto, 'randomBytes', (real) => (size, callback) => (callback ? real(size, callback) : fill(real(size))));
}

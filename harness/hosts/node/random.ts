import crypto from 'node:crypto';
import { uniformFloat64 } from 'pure-rand/distribution/uniformFloat64';
import { xoroshiro128plus } from 'pure-rand/generator/xoroshiro128plus';

/** Jitter replays to one part in this many. */
const REPLAYED_STEPS = 1024;

function generator(seed: number) {
  const source = xoroshiro128plus(seed);
  source.jump();
  return source;
}

const start = generator(1);
let perRun = start.clone();
const perWorker = generator(2);

/**
 * The high bits of Math.random restart with each run, so that jitter replays. The low bits do not:
 * ids made from it would otherwise repeat, and a module-level store would mix two runs.
 */
export function installRandom(): void {
  Math.random = () =>
    (Math.floor(uniformFloat64(perRun) * REPLAYED_STEPS) + uniformFloat64(perWorker)) / REPLAYED_STEPS;
}

export function restartRandom(): void {
  perRun = start.clone();
}

/** Not for a loop that reaches a real store, where ids from an earlier command would collide. */
export function seedIds(): void {
  const hex = (digits: number): string => (perWorker.next() >>> 0).toString(16).padStart(8, '0').slice(0, digits);
  const randomUUID = (): crypto.UUID => `${hex(8)}-${hex(4)}-4${hex(3)}-a${hex(3)}-${hex(8)}${hex(4)}`;
  crypto.randomUUID = randomUUID;
  globalThis.crypto.randomUUID = randomUUID;
}

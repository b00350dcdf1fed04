import { availableParallelism, cpus } from 'node:os';
import { blind } from './blind/index.js';
import { command } from './command/index.js';
import { pinned } from './pinned/index.js';
import { brokenFixtures, planted, soundLoops } from './search/index.js';
import { underLoad } from './search/load.js';
import { frameworks, memory, peers, size, wires, workers } from './throughput/index.js';

// Usage: npm run bench [-- PART…]

const PARTS: Record<string, () => Promise<void>> = {
  peers,
  wires,
  frameworks,
  workers,
  command,
  memory,
  size,
  broken: brokenFixtures,
  planted,
  sound: soundLoops,
  blind,
  pinned,
  load: underLoad,
};

const wanted = process.argv.slice(2);
const unknown = wanted.find((name) => !Object.hasOwn(PARTS, name));
if (unknown) throw new Error(`There is no part "${unknown}". Choose from: ${Object.keys(PARTS).join(', ')}.`);

console.log(`Node ${process.versions.node}, ${availableParallelism()} cores of ${cpus()[0]?.model}`);
for (const name of wanted.length > 0 ? wanted : Object.keys(PARTS)) await PARTS[name]!();

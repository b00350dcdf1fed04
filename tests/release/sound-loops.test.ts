import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { WIRE_NAMES } from '../../fixtures/idioms/wires/index.js';
import { project, ROOT } from '../support/project.js';

const idioms = readdirSync(join(ROOT, 'fixtures/idioms')).filter((name) => name.endsWith('.loop.ts'));

describe('a sound loop passes', () => {
  test.for([
    ...idioms.map((name) => [name, `fixtures/idioms/${name}`]),
    ...WIRE_NAMES.map((name) => [name, 'bench/throughput/lean.loop.ts']),
  ])('%s', async ([BENCH_WIRE, file]) => {
    const { code, out } = await project().run([join(ROOT, file), '--runs', '1000'], { BENCH_WIRE });
    expect(code, out).toBe(0);
  });
});

import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { otherDefects, sound } from '../../fixtures/properties/cases.js';
import { project, ROOT } from '../support/project.js';

const runCase = (name, runs) =>
  project().run([join(ROOT, 'fixtures/properties/chosen.ts'), '--runs', `${runs}`], { LOOP_CASE: name });

describe.concurrent('a search of the default length', () => {
  test.for(Object.entries(otherDefects))('finds that %s', async ([name, [, signature]]) => {
    const { signatures, out } = await runCase(name, 1000);
    expect(signatures, out).toContainEqual(expect.stringContaining(signature));
  });
});

describe.concurrent('a long search', () => {
  test.for(Object.keys(sound))('passes the sound loop %s', async (name) => {
    const { code, out } = await runCase(name, 5000);
    expect(code, out).toBe(0);
  });
});

import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { broken, fieldDefects, sound } from '../fixtures/properties/cases.js';
import { PROPERTIES } from '../properties/index.js';
import { project, ROOT } from './support/project.js';

const runCase = (name, runs = 150) =>
  project().run([join(ROOT, 'fixtures/properties/chosen.ts'), '--runs', `${runs}`], { LOOP_CASE: name });
const names = PROPERTIES.map(({ name }) => name);

test('every property has a broken loop', () => {
  expect(Object.keys(broken)).toEqual(names);
});

describe.concurrent('a broken loop', () => {
  test.for(names)('is caught by %s, and by nothing else', async (name) => {
    const { code, failures, out } = await runCase(name);
    expect([...new Set(failures.map(({ property }) => property))], out).toEqual([name]);
    expect(Math.min(...failures.map(({ faults }) => faults))).toBeLessThanOrEqual(1);
    expect(code).toBe(1);
  });
});

test('the sound loops exercise every property and break none', async () => {
  const results = await Promise.all(Object.keys(sound).map((name) => runCase(name, 500)));
  for (const { code, out } of results) expect(code, out).toBe(0);
  expect(names.filter((name) => results.every(({ coverage }) => !coverage.properties[name]?.held))).toEqual([]);
});

describe.concurrent('a defect from a published SDK', () => {
  test.for(Object.entries(fieldDefects))('is found: %s', async ([name, [, signature]]) => {
    const { signatures } = await runCase(name);
    expect(signatures).toContainEqual(expect.stringContaining(signature));
  });
});

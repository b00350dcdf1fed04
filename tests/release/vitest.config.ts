import { defineConfig } from 'vitest/config';

// These need the registry, Chromium, actionlint or minutes, so `.ci/run` runs them and `npm test` does not.
export default defineConfig({
  test: {
    include: ['tests/release/*.test.ts'],
    testTimeout: 600_000,
    hookTimeout: 600_000,
    fileParallelism: false,
    maxConcurrency: 2,
    env: { GITHUB_ACTIONS: '' },
  },
});

import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['tests/*.test.ts'],
    testTimeout: 120_000,
    hookTimeout: 120_000,
    // Each test starts processes, so two at a time per core hides their waiting without starving any.
    maxConcurrency: 2,
    maxWorkers: '100%',
    // A CI runner must not take the fixtures' failures for the project's.
    env: { GITHUB_ACTIONS: '', GITHUB_STEP_SUMMARY: '' },
  },
});

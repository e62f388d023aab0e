import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/**/*.test.ts'],
    globalSetup: 'test/support/global-setup.ts',
    // Tests wait on real processes, so the timeout only catches a hang.
    testTimeout: 120_000,
    hookTimeout: 30_000,
    maxWorkers: 3,
  },
});

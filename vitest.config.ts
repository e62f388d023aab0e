import { join } from 'node:path';
import { defineConfig } from 'vitest/config';

/** What the bundler does for the source: texts are imported as strings, and the code stands in dist/. */
const asBundled = {
  name: 'as-bundled',
  enforce: 'pre',
  resolveId: (id, importer) => (/\.(md|css|py|pl)$/.test(id) ? `${join(importer, '..', id)}?raw` : undefined),
  transform(code, id) {
    const dist = JSON.stringify(join(import.meta.dirname, 'dist'));
    return id.endsWith('src/system/folders.ts') ? code.replace('__dirname', dist) : undefined;
  },
};

/** Set by scripts/mutate.ts. Those tests call the source directly, and need no build, Kimi or browser. */
const mutationTests = process.env.OMK_MUTATION_TESTS;

export default defineConfig({
  plugins: [asBundled],
  test: {
    include: [mutationTests ?? 'test/**/*.test.ts'],
    globalSetup: mutationTests ? [] : 'test/support/global-setup.ts',
    // Otherwise the report's styles are imported as an empty text.
    css: true,
    setupFiles: 'test/support/setup.ts',
    // Loading the source anew would take seconds for each file.
    isolate: false,
    // Tests wait on real processes, so the timeout only catches a hang.
    testTimeout: 120_000,
    hookTimeout: 30_000,
    maxWorkers: 3,
  },
});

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

/** The loop and its proof, with a dozen tests of the real Kimi. */
const HEART = [
  'test/{rules,hook,proof,checkpoint,backlog,agent}/**/*.test.ts',
  'test/host/{print,undo}.test.ts',
];

const common = {
  // Otherwise the report's styles are imported as an empty text.
  css: true,
  // Tests wait on real processes, so the timeout only catches a hang.
  testTimeout: 120_000,
  hookTimeout: 30_000,
  maxWorkers: 3,
};

const project = (name, include, exclude = []) => ({
  plugins: [asBundled],
  // Files share a process, since loading the source anew would take seconds for each.
  test: { ...common, name, include, exclude, setupFiles: 'test/support/setup.ts', isolate: false },
});

const projects = [
  project('heart', HEART),
  project('commands', ['test/**/*.test.ts'], [...HEART, 'test/host/**']),
  project('host', ['test/host/*.test.ts'], HEART),
];

/** Set by scripts/mutate.ts. Those tests call the source directly, and need no build, Kimi or browser. */
const mutationTests = process.env.OMK_MUTATION_TESTS;

export default defineConfig(
  mutationTests
    ? { plugins: [asBundled], test: { ...common, include: [mutationTests] } }
    : { test: { globalSetup: 'test/support/global-setup.ts', projects } },
);

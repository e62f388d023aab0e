// Makes small faults in the rules, one at a time, and counts those that a test catches.
// Usage: npm run mutate [-- AREA [FILE[:FROM-TO]...]]
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { Stryker } from '@stryker-mutator/core';

const LEAST_CAUGHT_PERCENT = 90;

/** The parts of the proof that only read text. Each fault in a pattern runs all of an area's tests, and theirs are quick. */
const READERS =
  '{check-definition,classify,compare-runs,detect,fixed-tests,makefile,runner*,shell-text,stray-lines,test-*}';
/** The parts that note the start, run a command, and find what has changed. */
const BASELINE = '{baseline*,edits,originals,protect,run-command}';

// Each area faces only its files of test/rules/. A fault in it never reaches the compiled programs.
const AREAS = {
  core: { source: ['src/loop/*.ts'], tests: 'loop/*' },
  readers: { source: [`src/proof/${READERS}.ts`], tests: `proof/${READERS}` },
  baseline: { source: [`src/proof/${BASELINE}.ts`], tests: `proof/${BASELINE}` },
  proof: {
    source: ['src/proof/*.ts', `!src/proof/{${READERS},${BASELINE}}.ts`],
    tests: 'proof/{old-*,run-checks,shown}',
  },
  snapshot: { source: ['src/snapshot/*.ts'], tests: 'snapshot/*' },
  sandbox: { source: ['src/sandbox/{policy,agents,tools}.ts'], tests: 'sandbox/*' },
};

const [area, ...files] = process.argv.slice(2);
if (area && !(area in AREAS))
  throw new Error(`There is no area ${area}. Choose from: ${Object.keys(AREAS).join(', ')}`);

for (const name of area ? [area] : Object.keys(AREAS)) {
  // Stryker's own `testFiles` would switch on a fault in a constant only after that has been read.
  process.env.OMK_MUTATION_TESTS = `test/rules/${AREAS[name].tests}.test.ts`;
  const incrementalFile = `build/mutations/${name}.json`;
  if (existsSync(incrementalFile)) forgetMissedConstants(incrementalFile);
  await new Stryker({
    mutate: files.length > 0 ? files : AREAS[name].source,
    testRunner: 'vitest',
    // It would read the file through TypeScript's JavaScript API, which TypeScript 7 does not have.
    tsconfigFile: '',
    tempDirName: 'build/mutations/sandbox',
    cleanTempDir: 'always',
    ignorePatterns: ['/build', '/docs'],
    // The results are kept, and a second run tries only what has changed.
    incremental: true,
    incrementalFile,
    concurrency: Number(process.env.WORKERS ?? 2),
    // A timeout counts as caught, so a busy machine must not cause one.
    timeoutMS: 10_000,
    timeoutFactor: 5,
    reporters: ['progress-append-only', 'clear-text'],
    clearTextReporter: { logTests: false, reportTests: false },
    thresholds: { high: 95, low: LEAST_CAUGHT_PERCENT, break: LEAST_CAUGHT_PERCENT },
  }).runMutationTest();
}

/** Stryker cannot tell which tests read a constant, so it would never put a fault in one to a new test. */
function forgetMissedConstants(file: string): void {
  const report = JSON.parse(readFileSync(file, 'utf8'));
  for (const source of Object.values<{ mutants: { static?: boolean; status: string }[] }>(report.files))
    source.mutants = source.mutants.filter((it) => !(it.static && it.status === 'Survived'));
  writeFileSync(file, JSON.stringify(report));
}

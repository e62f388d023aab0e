// Makes small faults in the rules, one at a time, and counts those that a test catches.
// Usage: npm run mutate [-- AREA [FILE[:FROM-TO]...]]
import { Stryker } from '@stryker-mutator/core';

const LEAST_CAUGHT_PERCENT = 90;
const GIT_RULES =
  'moves,settle,standing,bring-back,reserve,checkout,take-checkout,advance,work-files,uncommittable';

// Each area faces only the tests that call it directly. A fault in it never reaches the compiled programs.
const AREAS = {
  core: { mutate: ['src/loop/*.ts'], testFiles: ['test/rules/loop/*.test.ts'] },
  proof: { mutate: ['src/proof/*.ts'], testFiles: ['test/rules/proof/*.test.ts'] },
  git: { mutate: [`src/queue/{${GIT_RULES}}.ts`], testFiles: ['test/rules/git/*.test.ts'] },
};

const [area, ...files] = process.argv.slice(2);
if (area && !(area in AREAS))
  throw new Error(`There is no area ${area}. Choose from: ${Object.keys(AREAS).join(', ')}`);

for (const name of area ? [area] : Object.keys(AREAS)) {
  await new Stryker({
    ...AREAS[name],
    ...(files.length > 0 && { mutate: files }),
    testRunner: 'vitest',
    // It would read the file through TypeScript's JavaScript API, which TypeScript 7 does not have.
    tsconfigFile: '',
    tempDirName: 'build/mutations/sandbox',
    cleanTempDir: 'always',
    ignorePatterns: ['/build', '/docs'],
    // The results are kept, and a second run tries only what has changed.
    incremental: true,
    incrementalFile: `build/mutations/${name}.json`,
    concurrency: Number(process.env.WORKERS ?? 2),
    // A timeout counts as caught, so a busy machine must not cause one.
    timeoutMS: 10_000,
    timeoutFactor: 5,
    reporters: ['clear-text'],
    clearTextReporter: { logTests: false, reportTests: false },
    thresholds: { high: 95, low: LEAST_CAUGHT_PERCENT, break: LEAST_CAUGHT_PERCENT },
  }).runMutationTest();
}

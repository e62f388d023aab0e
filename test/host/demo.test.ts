import { expect, inject } from 'vitest';
import { compiledSandbox } from '../support/fixtures.ts';
import { ROOT } from '../support/sandbox.ts';
import { kimiTest } from './real-kimi.ts';

kimiTest('the demo says that its model is scripted, catches a faked claim, and ends verified', async () => {
  const options = { cwd: ROOT, env: { OMK_TEST_NODE: inject('kimiNode') } };
  const { code, stdout } = await compiledSandbox().start(
    process.execPath,
    ['--import', 'tsx', 'scripts/demo.ts'],
    options,
  ).done;
  expect(stdout).toMatch(
    /model is scripted.*"done" was refused.*as they were.*drops accents.*slugify.test.js \(changed\).*Proof: +tests show the work/s,
  );
  expect(code).toBe(0);
});

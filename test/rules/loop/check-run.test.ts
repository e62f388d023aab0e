import { expect, test } from 'vitest';
import { failureText, hasRunTests, namesItsFailures, ownName } from '../../../src/loop/check-run.ts';
import { whyUnusable } from '../../../src/loop/checks.ts';
import { FAILED } from '../../support/loops.ts';
import { results } from '../../support/proof.ts';

const refused = (access) => ({ ...FAILED, sandboxRefusal: { path: '/data', access } });

test("a test's own name leaves out its groups", () => {
  expect(['a.js > math > adds', 'adds'].map(ownName)).toEqual(['adds', 'adds']);
});

test.for([
  [{ ran: 1 }, true],
  [{ wholes: ['m'] }, true],
  [{ ran: 0, failing: ['a'] }, true],
  [{ skipping: ['a'], broken: ['b.js'] }, false],
  [undefined, false],
])('tests have run in %j: %s', ([tests, hasRun]) => {
  expect(hasRunTests({ tests: tests && results(tests) })).toBe(hasRun);
});

test('a run names its failures if it came to its end, and has a name for each', () => {
  const tests = results({ failing: ['a'], broken: ['b.js'], failed: 2 });
  const runs = [
    { failure: FAILED, tests },
    { failure: FAILED, tests: { ...tests, failed: 3 } },
    { failure: { ...FAILED, ending: 'killed by SIGSEGV' }, tests },
    { failure: FAILED },
    { tests },
  ];
  expect(runs.map(namesItsFailures)).toEqual([true, false, false, false, false]);
});

test.for([
  ['read', 'read /data. To allow that, add that path to "sandbox": {"read"'],
  ['write', 'write /data. To allow that, add that path or its folder to "sandbox": {"write"'],
])('a refused %s comes with the setting that allows it', ([access, advice]) => {
  expect(failureText(refused(access))).toContain(`(exit code 1). The sandbox did not let it ${advice}`);
});

test('a detected check that the sandbox stops is dropped for that, unless it still names its failures', () => {
  const failure = refused('write');
  expect(whyUnusable({ failure })).toMatch(/^fails\. The sandbox did not let it write/);
  expect(whyUnusable({ failure, tests: results({ failing: ['a'] }) })).toBeUndefined();
});

import { expect, test } from 'vitest';
import { checksOf, withUsableChecks } from '../../../src/loop/checks.ts';
import { refusalText } from '../../../src/loop/claim.ts';
import { decide } from '../../../src/loop/decide.ts';
import { reopen } from '../../../src/loop/loop.ts';
import { resume } from '../../../src/loop/resume.ts';
import { statedReason } from '../../../src/loop/shortfall.ts';
import { loopOf, MINUTE, PASSED, PROMISE } from '../../support/loops.ts';
import { results } from '../../support/proof.ts';

const UNCHANGED = { kind: 'unchanged' };
const UNTESTED = { kind: 'untested', files: ['a.js'] };
const FAILING = { kind: 'still_failing', tests: ['a.py::test_uploads', 'a'] };

function claim(shortfalls, fields = {}, more = {}, facts = {}) {
  const loop = loopOf({ status: 'done', reason: PROMISE, ...fields }, { detected: ['npm test'], ...more });
  return decide({ kind: 'present', loop }, { nowMs: 0, checks: { ...PASSED, shortfalls }, ...facts });
}

test('shortfalls are put to the agent together, and only once, also after a resume', () => {
  const { kind, loop } = claim([UNTESTED, FAILING]);
  expect([kind, loop.claim.refusal]).toEqual([
    'continue',
    { kind: 'unshown', shortfalls: [UNTESTED, FAILING] },
  ]);
  expect(claim([UNCHANGED], {}, { wasAskedToShow: reopen(loop, 0).wasAskedToShow }).kind).toBe('end');
});

test.for([
  [UNCHANGED, { no_change_justification: 'It is there' }, 'end'],
  [UNCHANGED, { no_test_justification: 'A refactoring' }, 'continue'],
  [UNTESTED, { no_test_justification: 'A refactoring' }, 'end'],
  [UNTESTED, { no_test_justification: 'n/a' }, 'continue'],
  [FAILING, { evidence: ['test_uploads needs a key'] }, 'end'],
  [FAILING, { evidence: ['It all works, but for one'] }, 'continue'],
])('with %j, a claim that has %j gets %s', ([shortfall, fields, verdict]) => {
  expect(claim([shortfall], fields).kind).toBe(verdict);
});

test.for([
  ['iteration', { iteration: 3, max_iterations: 3 }, {}, {}],
  ['time', {}, { options: { max_time: '1m' } }, { nowMs: 2 * MINUTE }],
  ['budget', {}, {}, { halt: { stopReason: 'max_tokens_reached', reason: '' } }],
])('with no %s left, the claim stands unasked', ([, fields, more, facts]) => {
  expect(claim([UNTESTED], fields, more, facts).kind).toBe('end');
});

test.for(['', ' N/A. ', 'none', '-', 'No tests were changed', 'not applicable', '<why>', '无', 'false'])(
  '%j is no reason',
  (text) => {
    expect(statedReason(text)).toBeUndefined();
  },
);

test.for(['refactoring', 'No test can reach the GPU', 'add is now sum', '函数已改名'])(
  '%j is a reason',
  (text) => {
    expect(statedReason(text)).toBe(text);
  },
);

const failed = (fields, tests) => [{ command: 'a', failure: { ending: 'exit code 1', ...fields }, tests }];

test.for([
  ['passes', [{ command: 'a' }], undefined],
  ['names its failures', failed({}, results({ failing: ['x'] })), undefined],
  ['names only some', failed({}, results({ failing: ['x'], failed: 2 })), 'does not name the tests'],
  ['names none', failed({}), 'does not name the tests'],
  ['is missing', failed({ missingProgram: 'jest' }), 'needs jest'],
  ['is slow', failed({ failureClass: 'timeout' }), 'is slow'],
  ['has no baseline', [], 'was not run before the work'],
])('a detected check that %s is dropped as: %s', ([, baseline, why]) => {
  const loop = withUsableChecks(
    loopOf({}, { options: { verify: ['own'] }, detected: ['own', 'a'] }),
    baseline,
  );
  expect([checksOf(loop), loop.dropped]).toEqual(
    why ? [['own'], [expect.stringContaining(why)]] : [['own', 'a'], undefined],
  );
});

test.for([
  [{}, ['npm test']],
  [{ verify: ['make'] }, ['make']],
  [{ no_verify: true }, []],
])('after a resume with %j, the checks are %j', ([flags, checks]) => {
  expect(checksOf(resume(loopOf({}, { detected: ['npm test'] }), flags, 0))).toEqual(checks);
});

test('a claim that was sent back once names each shortfall', () => {
  const shortfalls = [
    { kind: 'unchanged' },
    { kind: 'untested' },
    { kind: 'still_failing', tests: ['adds'] },
  ];
  expect(refusalText({ kind: 'unshown', shortfalls })).toBe(
    'The claim was sent back once: no file has changed, and no test shows the work, and old failures remain (adds).',
  );
});

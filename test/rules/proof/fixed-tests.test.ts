import { expect, test } from 'vitest';
import {
  failsForWantOfTests,
  fixedOutsideTests,
  fixedTests,
  ranNoTests,
} from '../../../src/proof/compare-runs.ts';
import { results } from '../../support/proof.ts';

const passed = (tests) => ({ command: 'check', tests: tests && results(tests) });
const failed = (tests, outputTail = '') => ({ ...passed(tests), failure: {}, outputTail });
const AB = { failing: ['a', 'g > b'] };

test.for([
  ['each that no longer fails', failed(AB), failed({ failing: ['a'] }), ['g > b']],
  ['none that is skipped now', failed(AB), passed({ skipping: ['b'] }), ['a']],
  ['none, if more are skipped and have no names', failed(AB), passed({ skipped: 1 }), []],
  ['all, if as many were skipped before', failed({ ...AB, skipped: 1 }), passed({ skipped: 1 }), AB.failing],
  [
    'all, if the skips may be in a file that did not load',
    failed({ ...AB, broken: ['c.js'] }),
    passed({ skipped: 1 }),
    AB.failing,
  ],
  ['none, if the check passed in spite of them', passed(AB), passed({}), []],
  ['none, if no runner had reported', failed(), passed({}), []],
  ['none, if no runner reports now', failed(AB), passed(), []],
])('the tests that the work has fixed are %s', ([, before, now, names]) => {
  expect(fixedTests(before, now)).toEqual(names);
});

test.for([
  ['the files that load now', failed({ broken: ['a.js', 'b.js'] }), failed({ broken: ['b.js'] }), ['a.js']],
  ['those files, and not the check too', failed({ broken: ['a.js'] }), passed(), ['a.js']],
  ['the check, where nothing had a name', failed(), passed(), ['check']],
  ['nothing, while the check fails', failed(), failed(), []],
  ['nothing, where tests were named', failed(AB), passed({}), []],
  ['nothing, if the check had passed', passed(), passed(), []],
])('outside any test, it has fixed %s', ([, before, now, names]) => {
  expect(fixedOutsideTests(before, now)).toEqual(names);
});

test.for([
  'No test found',
  'no tests were found',
  'No test file found',
  'no test module found',
  'No spec found',
  '12 deselected in 0.1s',
  'ERROR: not found: a.py::b',
])('a check that ends in %j fails for want of tests, unless some have run', (said) => {
  const runs = [failed(undefined, said), failed(AB, said), { ...passed(), outputTail: said }];
  expect(runs.map(failsForWantOfTests)).toEqual([true, false, false]);
});

test('a check that fails for another cause, or was not run, does not', () => {
  expect([failed(undefined, 'Segmentation fault'), undefined].map(failsForWantOfTests)).toEqual([
    false,
    false,
  ]);
});

test('only a runner can report that it ran no tests', () => {
  expect([passed({}), passed({ ran: 1 }), passed()].map(ranNoTests)).toEqual([true, false, false]);
});

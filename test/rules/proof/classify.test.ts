import { readdirSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { plainText } from '../../../src/base/text.ts';
import { classify } from '../../../src/proof/classify.ts';

const OUTPUTS = `${import.meta.dirname}/outputs`;

// Each file is a real tool's output on a small broken project, named <class>.<tool>.txt. Only paths were changed.
test.for(readdirSync(OUTPUTS))('%s is classified as its name says', (name) => {
  expect(classify(plainText(readFileSync(`${OUTPUTS}/${name}`, 'utf8')))).toBe(name.split('.')[0]);
});

test.for([
  ['Tests:       120 failed, 120 total', 'test_failure'],
  [' Test Files  1 failed (1)', 'test_failure'],
  ['== 12 passed, 10 skipped, 120 errors, 11 warnings, 12 rerun in 10.25s ==', 'test_failure'],
  ['1 error in 1s', 'test_failure'],
  ['ℹ fail 1', 'test_failure'],
  ['  120 failing', 'test_failure'],
  ['Found 12 errors in 10 files (checked 30 source files)', 'type_error'],
  ['Found 1 error in 1 file (checked 1 source file)', 'type_error'],
  ['✖ 12 problems (10 errors, 2 warnings)', 'lint_error'],
  ['✖ 1 problem (1 error, 0 warnings)', 'lint_error'],
  ['Checked 12 files in 30ms.\nFound 10 warnings.', 'lint_error'],
  ['Checked 1 file in 3ms.\nFound 1 error.', 'lint_error'],
  ['PLR0913 Too many arguments\n  --> a.py:10:5', 'lint_error'],
  ['X [ERROR] Could not resolve "a"', 'build_error'],
  ['error during build:', 'build_error'],
  ['webpack 5.1.0 compiled with 12 errors', 'build_error'],
  ['[!] RollupError: no', 'build_error'],
])('%j is a %s, but not in the middle of a line', ([line, expected]) => {
  expect([classify(`building\n${line}\n`), classify(`it printed: ${line}`)]).toEqual([expected, 'unknown']);
});

test.for(['Tests: 0 failed', '0 failed in 1s', '# fail 0', '  0 failing', '  2 failing servers'])(
  '`%s` is no sign of a failing test',
  (line) => expect(classify(line)).toBe('unknown'),
);

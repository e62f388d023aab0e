import { expect, test } from 'vitest';
import { toMarkdown } from '../../src/sources/github/markdown.ts';
import { accountBlocks } from '../../src/sources/pulls/body.ts';
import { results } from '../support/proof.ts';

test.for([
  [results({ passing: ['adds', 'taxes'] }), 'passed (2 tests)'],
  [results({ wholes: ['example.com/m'] }), 'passed (its tests are not counted)'],
])('a pull request gives a count of tests only where the runner has', ([tests, said]) => {
  const account = { summary: 'Tax', checks: ['make test'], evidence: [], decisions: [], shown_by: ['taxes'] };
  const blocks = accountBlocks(account, undefined, [{ command: 'make test', tests }], []);
  expect(blocks.slice(1, 3)).toEqual([
    { text: 'Checks:', items: [`make test: ${said}. Before the work: not run.`] },
    { text: 'Tests show the work:', items: ['Failing without the work, and passing with it: taxes.'] },
  ]);
});

test("a pull request has the reviewer's verdicts as a table, in which words stay words", () => {
  const criteria = [{ asked: 'a | b', verdict: 'met', evidence: 'ask @bo' }];
  const account = { summary: 'Tax', checks: [], evidence: [], decisions: [], isReviewed: true, criteria };
  expect(toMarkdown(accountBlocks(account, undefined, [], []))).toContain(
    'accepted it.\n\n| Verdict | Asked for | Evidence |\n| --- | --- | --- |\n| met | a \\| b | ask @\u200bbo |\n',
  );
});

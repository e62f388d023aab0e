import { expect, test } from 'vitest';
import { toMarkdown } from '../../src/sources/github/markdown.ts';
import { accountBlocks } from '../../src/sources/pulls/account.ts';
import { withSection, withStatus } from '../../src/sources/pulls/body.ts';
import { readStoryMarkers, storyMarker } from '../../src/sources/pulls/markers.ts';
import { results } from '../support/proof.ts';

test.for([
  [results({ passing: ['adds', 'taxes'] }), 'passed (2 tests)'],
  [results({ wholes: ['example.com/m'] }), 'passed (its tests are not counted)'],
])('a pull request gives a count of tests only where the runner has', ([tests, said]) => {
  const account = { summary: 'Tax', checks: ['make test'], evidence: [], decisions: [], shown_by: ['taxes'] };
  const blocks = accountBlocks(account, undefined, [{ command: 'make test', tests }], []);
  expect(blocks).toContainEqual({
    text: 'Checks:',
    items: [`make test: ${said}. Before the work: not run.`],
  });
  expect(blocks).toContainEqual({
    text: 'Tests show the work:',
    items: ['Failing without the work, and passing with it: taxes.'],
  });
});

test("a pull request has the reviewer's verdicts as a table, in which words stay words", () => {
  const criteria = [{ asked: 'a | b', verdict: 'met', evidence: 'ask @bo' }];
  const account = { summary: 'Tax', checks: [], evidence: [], decisions: [], isReviewed: true, criteria };
  expect(toMarkdown(accountBlocks(account, undefined, [], []))).toContain(
    'accepted it.\n\n| Verdict | Asked for | Evidence |\n| --- | --- | --- |\n| met | a \\| b | ask @\u200bbo |\n',
  );
});

const section = (id, certainty, text = 'Done.') =>
  `### ${id}\n\n${text}\n\n${storyMarker({ source: 'prd.json', id, digest: 'd', certainty, title: 'a --> b' })}`;

test('the most doubtful story comes first, the request stands once, and what people add stays', () => {
  const edited = `Mine above\n${withSection('', section('A', 2), 'Wanted')}\nMine below`;
  const body = withStatus(withSection(withStatus(edited, 'Old'), section('B', 0), 'Wanted'), 'New');
  expect(body.replace(/\s*(<!--.*-->\s*)*\n/g, '|')).toBe(
    'Mine above|Wanted|New|### B|Done.|### A|Done.|Mine below',
  );
});

test('a body stays within the limit, and keeps every story', () => {
  const ids = Array.from({ length: 100 }, (_, index) => `S-${index}`);
  const body = ids.reduce((text, id) => withSection(text, section(id, 1, 'word '.repeat(2000))), '');
  expect([body.length < 65_536, readStoryMarkers(body).map(({ id }) => id)]).toEqual([true, ids]);
});

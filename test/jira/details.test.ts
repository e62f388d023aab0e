import { expect, test } from 'vitest';
import { readBody } from '../../src/sources/jira/adf.ts';
import { queue } from '../support/backlog.ts';
import { doc, paragraph, QUERY, startJira } from '../support/jira.ts';

const node = (type, attrs, ...content) => ({ type, attrs, ...(content.length > 0 && { content }) });
const row = (...cells) => node('tableRow', {}, ...cells);
const cell = (content, attrs) => node('tableCell', attrs, content);
const power = { type: 'text', text: '6', marks: [{ type: 'subsup', attrs: { type: 'sup' } }] };
const code = node('codeBlock', {}, { type: 'text', text: 'a\nb' });

test.for([
  [node('blockTaskItem', { state: 'DONE' }, paragraph('a')), '[x] a'],
  [node('paragraph', {}, { type: 'text', text: '10' }, power), '10^(6)'],
  [
    node('table', {}, row(cell(paragraph('a|b'), { rowspan: 2 }), cell(code)), row(cell(paragraph('c')))),
    '| a\\|b | ```<br>a<br>b<br>``` |\n| a\\|b | c |',
  ],
  [
    node('media', { type: 'external', url: 'https://example.com/a.png' }),
    '[attachment, not shown: https://example.com/a.png]',
  ],
  [node('panel', { panelType: 'warning' }, paragraph('a')), '[warning] a'],
  [node('inlineCard', { data: { name: 'Spec', url: 'https://example.com' } }), 'Spec https://example.com'],
  ...['extension', 'syncBlock', 'mention'].map((type) => [node(type, { id: '1' }), `[${type}, not shown]`]),
])('%j is not lost', ([content, text]) => {
  expect(readBody(doc(content))).toBe(text);
});

test('custom fields and subtasks reach the agent, and a ticket waits for its blockers', async () => {
  const { box, run, calls, prompt } = queue(['--jira', QUERY], {});
  const subtasks = [{ key: 'APP-9', fields: { summary: 'Write docs', status: { name: 'To Do' } } }];
  await startJira(box, [
    { blockedBy: ['APP-3'], customfield_1: doc(paragraph('It is blue')), customfield_2: '0|i0001', subtasks },
    { blockedBy: ['APP-4'] },
    {},
    { status: 'In Review' },
  ]);
  const { code, stdout } = await run();
  expect([code, calls(), stdout]).toEqual([
    3,
    ['APP-3', 'APP-1'],
    expect.stringContaining('APP-2 waits for APP-4'),
  ]);
  expect(prompt('APP-1', 1)).toContain(
    'Acceptance Criteria:\nIt is blue\n\nSubtasks:\n- APP-9: Write docs (To Do)',
  );
});

test("a token that Cloud rejects names the address for a service account's", async () => {
  const { box, run } = queue(['--jira', QUERY], {});
  await startJira(box, [{}]);
  box.env.JIRA_API_TOKEN = 'scoped-token';
  expect((await run()).stderr).toContain('https://api.atlassian.com/ex/jira/');
});

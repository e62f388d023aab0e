import { expect, test } from 'vitest';
import { readBody } from '../../src/sources/jira/adf.ts';
import { findTransition } from '../../src/sources/jira/workflow.ts';
import { doc, paragraph } from '../support/jira.ts';

const node = (type, attrs, ...content) => ({ type, attrs, content });
const text = (words, ...marks) => ({ type: 'text', text: words, marks });
const item = (...content) => node('listItem', {}, ...content);

test('ADF is read as text, with nothing that people wrote left out', () => {
  const body = doc(
    node('heading', { level: 2 }, text('Steps')),
    node(
      'paragraph',
      {},
      node('mention', { text: '@Bo' }),
      text(' see '),
      text('this', { type: 'link', attrs: { href: 'https://example.com' } }),
      node('hardBreak'),
      text('old', { type: 'strike' }),
      text('a()', { type: 'code' }),
    ),
    node(
      'orderedList',
      { order: 3 },
      item(paragraph('One'), node('bulletList', {}, item(paragraph('Inner')))),
      item(paragraph('Two')),
    ),
    node('codeBlock', { language: 'sh' }, text('ls\n  -l')),
    node(
      'table',
      {},
      node('tableRow', {}, node('tableHeader', {}, paragraph('A')), node('tableCell', {}, paragraph('B'))),
    ),
    node(
      'taskList',
      {},
      node('taskItem', { state: 'TODO' }, text('Due '), node('date', { timestamp: '1769817600000' })),
    ),
    node('expand', { title: 'More' }, node('somethingNew', {}, paragraph('Inside'))),
    node('mediaSingle', {}, node('media', { alt: 'shot.png' })),
  );

  expect(readBody(body).split('\n\n')).toEqual([
    '## Steps',
    '@Bo see this (https://example.com)\n~~old~~`a()`',
    '3. One\n  - Inner\n4. Two',
    '```sh\nls\n  -l\n```',
    '| A | B |',
    '- [ ] Due 2026-01-31',
    'More',
    'Inside',
    '[attachment, not shown: shot.png]',
  ]);
});

test.each([
  ['done', { "Won't Do": 'done', Fertig: 'done' }, {}, 'Fertig'],
  ['done', { Fertig: 'done', Verworfen: 'done' }, {}, undefined],
  ['done', { Closed: 'done', Resolved: 'done' }, {}, 'Resolved'],
  ['done', { Done: 'done', 'In Review': 'indeterminate' }, { jira_done: 'in review' }, 'In Review'],
  ['done', { Done: 'done' }, { jira_done: 'Shipped' }, undefined],
  [
    'in_progress',
    { Blocked: 'indeterminate', 'Code Review': 'indeterminate', Doing: 'indeterminate' },
    {},
    'Doing',
  ],
  ['blocked', { 'In Review': 'indeterminate' }, {}, undefined],
  ['blocked', { 'On Hold': 'new' }, {}, 'On Hold'],
])('the way to %s among %j, with %j, leads to %s', (target, statuses, settings, expected) => {
  const all = Object.entries(statuses).map(([name, key]) => ({
    id: name,
    name: 'Go',
    to: { name, statusCategory: { key } },
  }));
  expect(findTransition(all, target, { name: 'Open', statusCategory: { key: 'new' } }, settings)?.id).toBe(
    expected,
  );
});

import { expect, test } from 'vitest';
import { readBacklog } from '../../src/sources/backlog/backlog.ts';
import { openStories } from '../../src/sources/backlog/order.ts';

const read = (text) => readBacklog('plan.md', Buffer.from(text));
const brief = (text) =>
  read(text).stories.map(({ id, title, passes }) => [id.replace(/-\w{4}$/, '-*'), title, passes]);
const waits = (text) => openStories(read(text)).map(({ id, waitsFor }) => `${id}<${waitsFor}`);

const CHECKLIST = `# Shop

Sells things.

## Accounts

- [x] Login
- [ ] Logout
  - [ ] clear the cookie

\`\`\`
- [ ] only an example
\`\`\`
<!-- - [ ] only a comment -->

## Success criteria

- [ ] It is fast
`;
const HEADINGS = `# Plan

## Validation Commands
- \`go test ./...\`

### Task 1: Parse
- [x] read
- [x] test

### Task 2: Print
- [x] write
- [ ] test

## Post-Completion
- [ ] tell Bo
`;

test('each outermost box is a story, with its headings and steps', () => {
  const { stories, overview, notices } = read(CHECKLIST);
  expect(brief(CHECKLIST)).toEqual([
    ['login-*', 'Login', true],
    ['logout-*', 'Logout', false],
  ]);
  expect(stories[1]).toMatchObject({
    notes: '  - [ ] clear the cookie',
    context: ['Part of: Shop > Accounts'],
  });
  expect([overview, ...notices]).toEqual([
    expect.stringContaining('Sells things.'),
    expect.stringContaining('"Success criteria" (1)'),
  ]);
});

test('a task heading is the story, and its tick fills its boxes', () => {
  expect(brief(HEADINGS)).toEqual([
    ['1', 'Parse', true],
    ['2', 'Print', false],
  ]);
  expect(read(HEADINGS).checks).toEqual(['go test ./...']);
  expect(String(read(HEADINGS).withChange(1, { passes: true }))).toBe(
    HEADINGS.replace('[ ] test', '[x] test'),
  );
});

test.for([
  ['UTF-8', (text) => Buffer.from(text)],
  ['a BOM and CRLF', (text) => Buffer.from(`\ufeff${text.replaceAll('\n', '\r\n')}`)],
  ['UTF-16', (text) => Buffer.from(`\ufeff${text}`, 'utf16le')],
])('with %s it reads the same, and a tick changes one character', ([, encode]) => {
  const backlog = readBacklog('plan.md', encode(CHECKLIST));
  expect(backlog.stories).toEqual(read(CHECKLIST).stories);
  expect(backlog.withChange(1, { passes: true })).toEqual(
    encode(CHECKLIST.replace('[ ] Logout', '[x] Logout')),
  );
});

test('order is dependency order, but for neighbours marked [P]', () => {
  const text = '- [ ] T001 a\n- [ ] T002 [P] b\n- [ ] T003 [P] [US1] c\n- [x] T004 d\n- [ ] T005 e\n';
  expect(waits(text)).toEqual(['T001<', 'T002<T001', 'T003<T001', 'T005<T002,T003']);
});

test('a dependency on a later story lifts the order, and says so', () => {
  const text = '- [ ] A-1: a\n  - Depends on: A-2\n- [ ] A-2: b\n';
  expect([waits(text), read(text).notices]).toEqual([
    ['A-1<A-2', 'A-2<'],
    [expect.stringContaining('later story')],
  ]);
});

test('2.1 beside 2 is a step of it', () => {
  const text = '- [ ] 2. a\n- [x] 2.1 b\n- [ ] 2.2 c\n- [ ] 3. d\n';
  expect(brief(text)).toEqual([
    ['2', 'a', false],
    ['3', 'd', false],
  ]);
  expect(String(read(text).withChange(0, { passes: true })).match(/\[x\]/g)).toHaveLength(3);
});

test('a mark that is unclear is named, and a link is no box', () => {
  const { stories, notices } = read('- [~] a\n- [x](http://example.com) b\n- [1] c\n');
  expect([stories.length, notices]).toEqual([1, [expect.stringContaining('"~"')]]);
});

test('prose points to plan', () => {
  expect(() => read('# Idea\n\nA shop.\n')).toThrow(/omk-ralph plan --task-file 'plan.md'/);
});

test.for([
  ['a checklist', CHECKLIST],
  ['task headings', HEADINGS],
  ['an empty file', ''],
])('a story that is added to %s reads back whole, and can be changed and removed', ([, text]) => {
  const story = {
    id: 'my id',
    title: 'Pay',
    description: 'one\n- [ ] two',
    acceptanceCriteria: ['a, b', '# c'],
    validationCommand: 'test "`id -u`" = 0',
    noTestWrites: true,
  };
  const added = read(read(text).withStory(story));
  const last = read(text).stories.length;
  expect(added.stories.slice(last)).toMatchObject([{ ...story, passes: false }]);
  const change = { title: 'Pay now', acceptanceCriteria: ['d'], noTestWrites: undefined };
  expect(read(added.withChange(last, change)).stories[last]).toMatchObject({
    ...story,
    ...change,
    noTestWrites: true,
  });
  expect(String(added.withoutStory(last))).toBe(text);
});

test.for([
  ['# APP-1: Plan\n## Back\n- [x] a\n- [ ] b\n', [true, false]],
  ['### Task 1: a [DONE]\n### Task 2: b [PENDING]\n', [true, false]],
  ['### Task 1: a\n- [ ] x\n## Success criteria\n- [ ] SC-1 y\n- [ ] z\n', [false]],
  ['- [WIP] a\n- [o] b\n- [ ][P] c\n-\u00a0[x]\u00a0d\n', [false, 'held', false, true]],
  ['- [ ] ~~a~~\n- [ ] b - SKIPPED\n## Later: DEFERRED\n- [ ] c\n', ['dropped', 'dropped', 'dropped']],
  ['### Task 1: a ✅\n- [ ] x\n', ['held']],
])('%j has the states %j', ([text, states]) => {
  const stateOf = ({ passes, held, isDropped }) => (isDropped ? 'dropped' : held ? 'held' : passes);
  expect(read(text).stories.map(stateOf)).toEqual(states);
});

test('a word in a box is ticked with a word', () => {
  expect(String(read('### Task 2: b [PENDING]\n').withChange(0, { passes: true }))).toBe(
    '### Task 2: b [DONE]\n',
  );
});

test.for([
  '### Task 1: a\nprose\n## Last\n- [x] b\n',
  '- [x] a\n## Later\n> - [ ] c\n',
  '### Task 1: a\n- [x] x\n- [x] y\n## Bugs\n- [ ] z\n',
  '## Done\n- [x] a\n## TODO\n- b\n',
  '## Completed\n- [x] a\n## Ideas\n- b\n',
  '- [x] a\n## Not yet done\n- Show completed orders\n',
  '### Task 1: a\n- [x] x\n- [x] y\n## Bugs\n- [ ] Task 1: crashes\n',
  '## Phase 1\n- [x] a\n## Phase 2\n- b\n',
  '## Overview\n- [ ] Phase 1: a\n  - [ ] more\n## Phase 1\n- [x] b\n',
  '- [x] a\n## High priority\n### Cart\nProse.\n',
  '## Done\n- [x] a\n## More\n| Task | State |\n|---|---|\n| b | Not started |\n',
  '## Done\n- [x] a\n## More\n- ⬜ b\n',
])('%j has open work that is no story, and says so', (text) => {
  expect(read(text).unread).toMatch(/under ".*omk-ralph plan --task-file 'plan.md'/);
});

test('criteria, examples and a box that is nested in a story are not open work', () => {
  expect([read(`Write \`- [ ] a\`.\n${CHECKLIST}`).unread, read(HEADINGS).unread]).toEqual([
    undefined,
    undefined,
  ]);
});

test.for([
  '# TODO\n## Tech stack\n- Node\n## Todo model\n- title\n## Work\n- [x] a\n',
  'Mark tasks [ ] as [x].\n- [x] a\n## Risks\n| Risk | Status |\n|---|---|\n| b | Open |\n',
])('%j has no open work', (text) => {
  expect(read(text).unread).toBeUndefined();
});

test('a box that only has the words of a later heading is a story', () => {
  expect(read('- [ ] Tests\n- [x] Cart\n## Tests\n- [x] a\n').stories).toHaveLength(3);
});

test('a box that sums up a later section is not listed beside its boxes', () => {
  const text = '- [ ] Phase 1: Cart\n- [ ] Phase 2: Pay\n\n### Phase 1: The cart\n- [ ] **T1.1** Total\n';
  expect([brief(text), read(text).unread]).toEqual([
    [
      ['phase-2-pay-*', 'Phase 2: Pay', false],
      ['T1.1', 'Total', false],
    ],
    undefined,
  ]);
  expect(read(text).notices.join()).toContain('"Phase 1: Cart"');
});

test("an edit touches only the story's own labels, whole", () => {
  const rest = '  - [ ] step\n    - Acceptance: its own\n  ```\n  - Id: code\n  ```\n';
  const backlog = read(`- [ ] **T002: Cart** more\n  - Acceptance: one\n    wrapped\n${rest}`);
  expect(backlog.stories).toMatchObject([{ id: 'T002', acceptanceCriteria: ['one wrapped'] }]);
  expect(String(backlog.withChange(0, { title: 'Basket', acceptanceCriteria: ['new'] }))).toBe(
    `- [ ] **T002: Basket**\n${rest}  - Acceptance: new\n`,
  );
});

import { expect, test } from 'vitest';
import { readBacklog } from '../../src/sources/backlog/backlog.ts';
import { openStories } from '../../src/sources/backlog/order.ts';

const read = (name, text) => readBacklog(name, Buffer.from(text));
const link = (id, type) => ({ issue_id: 'x', depends_on_id: id, type });
const BEADS = [
  { id: 'b-1', title: 'Shop', status: 'open', issue_type: 'epic' },
  { id: 'b-2', title: 'Cart', status: 'open', dependencies: [link('b-1', 'parent-child')] },
  { id: 'b-3', title: 'Pay', status: 'open', dependencies: [link('b-2', 'blocks'), link('b-1', 'related')] },
  { id: 'b-4', title: 'Gone', status: 'tombstone' },
]
  .map((it) => `${JSON.stringify(it)}\n`)
  .join('');
const YAML = `# The shop
tasks:
- title: Login   # first
  completed: true

- title: Cart
  completed:   false # not yet
  description: |
    Two
    lines

# Later
- {title: Pay, completed: false}
- title: Ship
  files:
  - a
after: 1
`;

test("beads' lines are stories, with their links", () => {
  const backlog = read('issues.jsonl', BEADS);
  expect(openStories(backlog).map(({ id, waitsFor }) => `${id}<${waitsFor}`)).toEqual([
    'b-1<b-2',
    'b-2<',
    'b-3<b-2',
  ]);
  expect(String(backlog.withChange(1, { passes: true }))).toBe(
    BEADS.replace('"Cart","status":"open"', '"Cart","status":"closed"'),
  );
});

test.for(['\n', '\r\n'])('a tick in YAML with %j changes one line, or adds one', (eol) => {
  const saved = (text) => text.replaceAll('\n', eol);
  const backlog = read('tasks.yaml', saved(YAML));
  expect(backlog.stories.map(({ passes }) => passes)).toEqual([true, false, false, undefined]);
  expect([1, 2, 3].map((index) => String(backlog.withChange(index, { passes: true })))).toEqual([
    saved(YAML.replace('false # not', 'true # not')),
    saved(YAML.replace('false}', 'true}')),
    saved(YAML.replace('  - a\n', '  - a\n  completed: true\n')),
  ]);
});

test.for([
  ['tasks.yaml', YAML],
  ['tasks.yml', 'tasks:\n  a:\n    status: "todo"\n  b:\n    status: done\n'],
  ['tasks.yml', 'tasks: []\n'],
  ['issues.jsonl', BEADS],
  ['issues.jsonl', '{"title": "a", "done": false}\r\n'],
])('a story that is added to %s (%#) reads back whole, and can be changed and removed', ([name, text]) => {
  const story = { id: 'my: id', title: 'true', description: 'one\n- two: # 3', acceptanceCriteria: ['a, b'] };
  const last = read(name, text).stories.length;
  const added = read(name, read(name, text).withStory({ ...story, passes: false }));
  expect(added.stories.slice(last)).toMatchObject([{ ...story, passes: false }]);
  const change = { title: 'Pay: now', description: 'no', acceptanceCriteria: ['c'], passes: true };
  expect(read(name, added.withChange(last, change)).stories.slice(last)).toMatchObject([change]);
  expect(String(added.withoutStory(last))).toBe(text);
  expect(read(name, added.withoutStory(0)).stories).toHaveLength(last);
});

test.for([
  ['tasks.yaml', 'tasks:\n  - title: a\n title: b\n', /line 3, column \d/],
  ['tasks.yaml', 'tasks: []\ntasks: []\n', /line 2, column 1: "tasks" is there twice/],
  ['tasks.yaml', 'tasks: []\n---\ntasks: []\n', /omk-ralph plan --task-file 'tasks.yaml'/],
  ['my plan.yaml', 'tasks:\n  - Add a cart\n', /omk-ralph plan --task-file 'my plan.yaml'/],
  ['issues.jsonl', '{"title": "a"}\n{"title": }\n', /line 2, column 11/],
])('a fault in %s (%#) is named', ([name, text, message]) => {
  expect(() => read(name, text)).toThrow(message);
});

test('YAML keeps its ids as they are written, and the comments of other stories', () => {
  const rest = '  # Pay by card\n  - {id: 1.10, title: b}\n  - {id: 007, title: c}\n---\n';
  const backlog = read('tasks.yaml', `tasks:\n  - id: 1.1\n    title: a\n${rest}`);
  expect([backlog.stories.map(({ id }) => id), String(backlog.withoutStory(0))]).toEqual([
    ['1.1', '1.10', '007'],
    `tasks:\n${rest}`,
  ]);
});

test('an empty list in YAML gets a block, and an anchor is not written over', () => {
  expect(String(read('t.yaml', 'tasks:\n').withStory({ id: 'a', title: 'b' }))).toBe(
    'tasks:\n  - id: a\n    title: b\n',
  );
  const anchored = read('t.yaml', 'tasks:\n- {title: a, status: &s todo}\n- {title: b, status: *s}\n');
  expect(() => anchored.withChange(0, { passes: true })).toThrow('has a YAML anchor');
});

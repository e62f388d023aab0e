import { expect, test } from 'vitest';
import { readBacklog } from '../../src/sources/backlog/backlog.ts';
import { openStories } from '../../src/sources/backlog/order.ts';

const withStoryFields = (bytes, ...change) => readBacklog('prd.json', bytes).withChange(...change);
const withNewStory = (bytes, story) => readBacklog('prd.json', bytes).withStory(story);

const read = (content) =>
  readBacklog(
    'prd.json',
    Buffer.from(typeof content === 'string' ? content : JSON.stringify(content, null, 2)),
  );
const stories = (...list) => ({ userStories: list.map((fields) => ({ title: 't', ...fields })) });

test('stories are read as people and models write them', () => {
  const loose = {
    ID: 7,
    Title: 't',
    passes: 'False',
    priority: 'high',
    depends_on: 8,
    acceptance_criteria: 'works',
    notes: null,
    labels: ['x'],
  };
  expect(read({ stories: [loose, { id: 8, title: 'u', priority: '2' }] }).stories).toEqual([
    {
      id: '7',
      title: 't',
      passes: false,
      priority: 1,
      dependsOn: ['8'],
      acceptanceCriteria: ['works'],
      context: ['labels: x'],
    },
    { id: '8', title: 'u', priority: 2 },
  ]);
});

test.for([
  ['{\n"userStories": [', /line 2, column 17: a closing \] is missing/],
  ['{"stories": [], "stories": [{}]}', /"stories" is there twice/],
  [{ name: 'x', dependencies: { a: '1' } }, /has no list of tasks.*omk-ralph plan/],
  [[{ name: 'Ann', description: 'a person' }], /has no list of tasks.*omk-ralph plan/],
  [{ version: '2.0.0', tasks: [{ label: 'build', command: 'make' }] }, /"title" must be text/],
  [{ tasks: ['a', { title: 'b' }] }, /tasks.0 is no object/],
  [stories({ id: 'a' }, { id: 'a' }), /line 7, column 5: stories 1 and 2 both have the id "a"/],
  [stories({ id: 'a', dependsOn: ['z'] }), /line 3, column 5: "a" depends on "z"/],
  [
    stories({ id: 'x', dependsOn: ['a'] }, { id: 'a', dependsOn: ['b'] }, { id: 'b', dependsOn: ['a'] }),
    /line 10, .*circle: a → b → a\./,
  ],
  [stories({ id: 'a', dependsOn: ['a'] }), /circle: a → a\./],
  [stories(...Array.from({ length: 10_001 }, () => ({}))), /over the limit of 10,000/],
])('a faulty backlog (%#) is named with its place', ([content, message]) => {
  expect(() => read(content)).toThrow(message);
});

test('a chain of 10,000 stories has one that is ready', () => {
  const chain = Array.from({ length: 10_000 }, (_, id) => ({ id, dependsOn: id < 9999 ? [id + 1] : [] }));
  expect(openStories(read(stories(...chain))).filter(({ waitsFor }) => waitsFor.length === 0)).toMatchObject([
    { id: '9999' },
  ]);
});

test.for([
  ['UTF-8', (text) => Buffer.from(text)],
  ['UTF-8 with a BOM', (text) => Buffer.from(`\ufeff${text}`)],
  ['UTF-16', (text) => Buffer.from(`\ufeff${text}`, 'utf16le')],
])('a tick in %s changes nothing else', ([, encode]) => {
  const text = (passes, added) =>
    `// é\r\n{"stories": [\r\n\t{"Passes":  ${passes}, "id": 1, "title": "a"}, // why\r\n\t{ "id": 2, "title": "b", "big": 1e3${added} },\r\n]}`;
  expect(withStoryFields(encode(text(false, '')), 0, { passes: true })).toEqual(encode(text(true, '')));
  expect(withStoryFields(encode(text(false, '')), 1, { passes: true })).toEqual(
    encode(text(false, ', "Passes": true')),
  );
});

test.for([2, 4, '\t', undefined])('a new story follows a layout of %j', (indent) => {
  const [one, two] = [
    { id: 'a', title: 't', targetFiles: ['x'] },
    { id: 'b', title: 't', targetFiles: ['y'] },
  ];
  const file = (...stories) => Buffer.from(JSON.stringify({ stories, after: 1 }, null, indent));
  expect(String(withNewStory(withNewStory(file(), one), two))).toBe(String(file(one, two)));
});

const states = (content) =>
  read(content).stories.map(({ passes, held, isDropped }) =>
    isDropped ? 'dropped' : held ? 'held' : Boolean(passes),
  );
const ready = (backlog) =>
  openStories(backlog).flatMap(({ id, waitsFor }) => (waitsFor.length === 0 ? id : []));
const TWO = [
  { title: 'a', done: true },
  { title: 'b', done: false },
];

test.for([
  ['at the top level', TWO],
  ['under "features"', { features: TWO }],
  ['in phases', { phases: TWO.map((task) => ({ name: 'p', status: 'done', tasks: [task] })) }],
  ['under its ids', { a: TWO[0], b: TWO[1] }],
  ['under a tag', { other: { tasks: [] }, master: { tasks: TWO } }],
])('a list %s is read and ticked', ([, content]) => {
  expect(states(content)).toEqual([true, false]);
  const text = JSON.stringify(content);
  expect(String(withStoryFields(Buffer.from(text), 1, { passes: true }))).toBe(text.replace('false', 'true'));
});

test.for([
  [{ status: 'Completed' }, true],
  [{ state: 'in-progress' }, false],
  [{ status: "won't fix" }, 'dropped'],
  [{ status: 'partial' }, false],
  [{ status: 'invalid' }, 'dropped'],
  [{ status: 'review' }, 'held'],
  [{ passes: 'maybe' }, 'held'],
  [{ passes: false, status: 'done' }, 'held'],
  [{ passes: false, status: 'review' }, false],
  [{ passes: true, status: 'todo' }, true],
])('%j means %s', ([fields, state]) => {
  expect(states(stories(fields))).toEqual([state]);
  expect(read(stories(fields)).notices).toHaveLength(
    typeof state === 'string' || Object.keys(fields).length > 1 ? 1 : 0,
  );
});

test.for([
  [[{ status: 'pending' }, { status: 'completed' }], { status: 'completed' }],
  [
    [{ passes: false, status: 'waits on Bo', state: { a: 1 } }],
    { passes: true, status: 'waits on Bo', state: { a: 1 } },
  ],
  [[{ isCompleted: false }], { isCompleted: true }],
  [[{ done: 0 }], { done: 1 }],
  [[{ status: 'TODO' }], { status: 'DONE' }],
  [[{ status: 'failing' }], { status: 'passing' }],
  [[{}, { done: true }], { done: true }],
  [[{ passes: false, status: 'open' }], { passes: true, status: 'closed' }],
])('a tick among %j is %j', ([list, tick]) => {
  const ticked = read(stories(...list)).withChange(0, { passes: true });
  expect(JSON.parse(ticked).userStories[0]).toEqual({ title: 't', ...tick });
});

test('fields go by their usual names, and the others are context', () => {
  const backlog = read({
    overview: 'A shop',
    qualityGates: ['npm test', 'CI=1 make', 'All pages load', 'npm run e2e when the UI changes'],
    tasks: [
      { id: 1, name: 'Cart' },
      {
        description: 'Pay\nby card',
        acceptance: 'paid',
        tasks: [{ do: 'x' }],
        dependencies: [1, 'stripe'],
        files: ['a'],
        owner: 'Bo',
        priority: 'soon',
      },
    ],
  });
  expect(backlog).toMatchObject({ overview: 'overview: A shop', checks: ['npm test', 'CI=1 make'] });
  expect(backlog.criteria).toHaveLength(2);
  expect(backlog.stories[1]).toMatchObject({
    title: 'Pay',
    description: 'Pay\nby card',
    acceptanceCriteria: ['paid'],
    steps: ['do: x'],
    dependsOn: ['1'],
    targetFiles: ['a'],
    context: ['owner: Bo', 'priority: soon', 'Depends on: stripe'],
  });
  expect(backlog.notices.join()).toMatch(/"soon".*"stripe"/);
});

test('a derived id outlives new stories, moves and ticks, and twins get their own', () => {
  const idsOf = (...titles) =>
    read(titles.map((title) => ({ title, passes: title === 'b' }))).stories.map(({ id }) => id);
  const [a, b] = idsOf('Add a login form', 'b');
  expect(idsOf('new', 'b', 'Add a login form').slice(1)).toEqual([b, a]);
  expect(new Set(idsOf('a', 'a', 'a')).size).toBe(3);
});

test('a phase waits for the one before it, and may use its ids again', () => {
  const phase = (...ids) => ({ tasks: ids.map((id) => ({ id, title: 't' })) });
  const backlog = read({ phases: [phase(1, 2), phase(1)] });
  expect([backlog.stories.map(({ id }) => id), ready(backlog)]).toEqual([
    ['1.1', '2', '2.1'],
    ['1.1', '2'],
  ]);
});

test('a state may be the name of its list, or that of a group that was given up', () => {
  expect(states({ tasks: { notStarted: [{ title: 'a' }], completed: [{ title: 'b' }] } })).toEqual([
    false,
    true,
  ]);
  expect(states({ epics: [{ status: 'cancelled', stories: TWO }] })).toEqual([true, 'dropped']);
});

test.for([
  [{ tasks: TWO, bugs: TWO }, 'not worked on: the list under "bugs"'],
  [{ stories: [], tasks: TWO }, 'not worked on: the list under "tasks"'],
  [{ tasks: [{ title: 'a', completedAt: '2026-01-01' }] }, '"completedAt" is not read'],
  [stories({ depends_on: 'the backend is deployed' }), 'nothing waits for that'],
  [stories({ requires: ['t'], testCommand: { unit: 'x' } }), 'nothing waits for that'],
  [
    { gates: ['Rscript a.R', '(make)', 'no lint errors'], tasks: TWO },
    /checks.*a.R.*make.*not run: "no lint/,
  ],
])('what is passed over in %j is named', ([content, said]) => {
  expect(read(content).notices.join()).toMatch(said);
});

test('stories under their ids can be added and removed, and a comment stays', () => {
  const text = '{"a": {"done": 0}, // mine\n"b": {"done": 1}}';
  expect(read(String(read(text).withStory({ id: 'c', title: 't', passes: false }))).stories).toHaveLength(3);
  expect(String(read(text).withoutStory(1))).toBe('{"a": {"done": 0} // mine\n}');
});

test.for([
  { project: { roadmap: { phases: [{ status: 'active', epics: [{ name: 'e', stories: TWO }] }] } } },
  { phases: { one: { tasks: [TWO[0]] }, two: { tasks: [TWO[1]] } } },
  { waves: TWO.map((task) => ({ name: 'w', status: 'pending', tasks: [task] })) },
  { features: { accounts: [TWO[0]], cart: [TWO[1]] } },
  { workItems: TWO },
])('groups of any depth and name are read, and ticked in one place: %j', (content) => {
  expect([states(content), read(content).unread]).toEqual([[true, false], undefined]);
  const text = JSON.stringify(content);
  expect(String(withStoryFields(Buffer.from(text), 1, { passes: true }))).toBe(text.replace('false', 'true'));
});

test.for([
  [{ master: { tasks: [TWO[0]] }, 'v2.1': { tasks: [TWO[1]] } }, 'v2.1.tasks'],
  [{ tasks: [TWO[0]], later: { bugs: [{ title: 'b' }] } }, 'later.bugs'],
  [{ phases: [{ tasks: [TWO[0]], fixes: [TWO[1]] }] }, 'phases.0.fixes'],
])('open work that is passed over in %j is named, and can be chosen', ([content, key]) => {
  expect(read(content).unread).toContain(`--backlog 'prd.json#${key}'`);
  const chosen = readBacklog(`prd.json#${key}`, Buffer.from(JSON.stringify(content)));
  expect([chosen.stories.map(({ title }) => title), chosen.unread]).toEqual([['b'], undefined]);
});

test('a list that is finished, or only names stories, is not open work', () => {
  const content = { tasks: [{ id: 'a', title: 'a' }], archive: [TWO[0]], sprints: [{ tasks: ['a'] }] };
  expect(read(content).unread).toBeUndefined();
});

test('thousands of titles that begin alike get ids of their own', () => {
  const titles = Array.from({ length: 10_000 }, (_, index) => ({ title: `Add a test ${index % 5000}` }));
  expect(new Set(read({ tasks: titles }).stories.map(({ id }) => id)).size).toBe(10_000);
});

test.for([
  { settings: { features: { dark: { name: 'd', status: 'active' } } }, plan: { tasks: TWO } },
  { features: { core: [{ name: 'x' }] }, phases: [{ tasks: TWO }] },
  { stories: { total: { count: 2 } }, tasks: TWO },
  { tasks: [TWO[0], { title: 'b', tests: { unit: { name: 'u', status: 'passing' } } }] },
  { team: [{ name: 'Bo', status: 'active' }], workItems: TWO },
  { tasks: TWO, risks: [{ name: 'r', status: 'open' }] },
])('what is no work in %j is neither a story nor passed over', (content) => {
  const { stories, unread } = read(content);
  expect([stories.map(({ title }) => title), unread]).toEqual([['a', 'b'], undefined]);
});

test.for([
  { bugs: [{ title: 'c', status: 'blocked' }] },
  { next: [{ id: 2, title: 'c' }] },
  { backlog: [{ title: 'c' }] },
  { current: { title: 'c', status: 'in_progress' } },
])('%j beside the tasks is open work', (more) => {
  expect(read({ tasks: TWO, ...more }).unread).toContain(`"${Object.keys(more)[0]}"`);
});

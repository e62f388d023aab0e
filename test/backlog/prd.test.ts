import { expect, test } from 'vitest';
import { openStories, readPrd } from '../../src/sources/backlog/prd.ts';
import { withNewStory, withStoryFields } from '../../src/sources/backlog/prd-edit.ts';

const read = (content) =>
  readPrd('prd.json', Buffer.from(typeof content === 'string' ? content : JSON.stringify(content, null, 2)));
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
      labels: ['x'],
    },
    { id: '8', title: 'u', priority: 2 },
  ]);
});

test.for([
  ['{\n"userStories": [', /line 2, column 17: a closing \] is missing/],
  ['{"stories": [], "stories": [{}]}', /"stories" is there twice/],
  [{ tasks: [] }, /expected \{"userStories": \[/],
  [[], /expected \{"userStories": \[/],
  [stories({ id: 'a' }, { id: 'a' }), /line 7, column 5: stories 1 and 2 both have the id "a"/],
  [stories({ id: 'a', dependsOn: ['z'] }), /line 3, column 5: "a" depends on "z"/],
  [
    stories({ id: 'x', dependsOn: ['a'] }, { id: 'a', dependsOn: ['b'] }, { id: 'b', dependsOn: ['a'] }),
    /line 10, .*circle: a → b → a\./,
  ],
  [stories({ id: 'a', dependsOn: ['a'] }), /circle: a → a\./],
  [stories({ id: 'a', passes: 'maybe' }), /in story 1, "passes" must be true or false, not "maybe"/],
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
    `// é\r\n{"stories": [\r\n\t{"Passes":  ${passes}, "id": 1}, // why\r\n\t{ "id": 2, "big": 1e3${added} },\r\n]}`;
  expect(withStoryFields(encode(text(false, '')), 0, { passes: true })).toEqual(encode(text(true, '')));
  expect(withStoryFields(encode(text(false, '')), 1, { passes: true })).toEqual(
    encode(text(false, ', "passes": true')),
  );
});

test.for([2, 4, '\t', undefined])('a new story follows a layout of %j', (indent) => {
  const [one, two] = [
    { id: 'a', list: ['x'] },
    { id: 'b', list: ['y'] },
  ];
  const file = (...userStories) => Buffer.from(JSON.stringify({ userStories, after: 1 }, null, indent));
  expect(String(withNewStory(withNewStory(file(), one), two))).toBe(String(file(one, two)));
});

import { rmSync, utimesSync } from 'node:fs';
import { expect, test } from 'vitest';
import { progressMark } from '../../../src/checkpoint/progress.ts';
import { checkpointMoment, checkpointStart, lookAtWork } from '../../../src/checkpoint/record.ts';
import { digestProtected, protectedChanges } from '../../../src/proof/protect.ts';
import { contentDigest } from '../../../src/snapshot/digest.ts';
import { placeOf } from '../../../src/store/place.ts';
import { repository as withRepository } from '../../support/fixtures.ts';
import { project as sandbox } from '../../support/proof.ts';

const repository = () => withRepository(sandbox());

/** Returns the way to end an iteration, and get its mark of progress. */
function progressIn(place, scope) {
  let mark = '';
  return async () => {
    await checkpointStart(place, { job: 'loop', loop: 'loop', owner: 'A' }, { scope });
    const look = await lookAtWork(place, 'loop');
    checkpointMoment(look, 'work');
    mark = progressMark(look, scope, mark);
    return mark;
  };
}

const digestIn = (place) => () => contentDigest(place);

/** Which of `steps`, taken in order, change the digest. */
async function changing(digest, steps) {
  const names = [];
  for (const [name, step] of Object.entries(steps)) {
    const before = await digest();
    expect(before).toBeDefined();
    step();
    if ((await digest()) !== before) names.push(name);
  }
  return names;
}

function everydayWork(box) {
  box.write('.gitignore', 'out/\n');
  return {
    'a new file': () => box.write('src/a b.js', '1'),
    'an edit to it': () => box.write('src/a b.js', '2'),
    'a touch': () => utimesSync(box.path('src/a b.js'), 1, 1),
    staging: () => box.git('add', 'src'),
    'a commit': () => box.git('commit', '-qm', 'Work'),
    'an edit elsewhere': () => box.write('README.md', 'one'),
    'a further edit': () => box.write('README.md', 'two'),
    'a commit elsewhere': () => box.git('commit', '-qam', 'Docs'),
    'ignored output': () => box.write('out/x', 'x'),
    'our state': () => box.write('.omk/state/x', 'x'),
    'a deletion': () => rmSync(box.path('src/a b.js')),
  };
}

test('commits, untracked files and further edits to a dirty file are progress', async () => {
  const box = repository();
  expect(await changing(progressIn(box.place), everydayWork(box))).toEqual([
    'a new file',
    'an edit to it',
    'a commit',
    'an edit elsewhere',
    'a further edit',
    'a commit elsewhere',
    'a deletion',
  ]);
});

test('with a scope, only changes there are progress, even where git ignores it', async () => {
  const box = repository();
  expect(await changing(progressIn(box.place, ['src', 'out']), everydayWork(box))).toEqual([
    'a new file',
    'an edit to it',
    'ignored output',
    'a deletion',
  ]);
});

test("a receipt follows the tree's content alone, and leaves the repository as it was", async () => {
  const box = repository();
  expect(await changing(digestIn(box.place), everydayWork(box))).toEqual([
    'a new file',
    'an edit to it',
    'an edit elsewhere',
    'a further edit',
    'a deletion',
  ]);
  box.write('secret', 'not for the object store');
  const look = () => box.git('count-objects') + box.git('status', '--porcelain');
  const before = look();
  await contentDigest(box.place);
  expect(look()).toBe(before);
});

test.for([progressIn, digestIn])('%o sees edits in any kind of folder', async (digest) => {
  const [plain, empty, outer] = [sandbox(), sandbox(), repository()];
  empty.git('init', '-q');
  outer.write('.gitignore', 'ignored/\n');
  outer.git('init', '-q', 'nested');
  const folders = [
    [plain, '.', '.'],
    [empty, '.', '.'],
    [outer, 'sub', 'sub'],
    [outer, 'ignored', 'ignored'],
    [outer, '.', 'nested'],
  ];
  for (const [box, project, folder] of folders) {
    box.write(`${folder}/a`, '1');
    const steps = {
      edit: () => box.write(`${folder}/a`, '2'),
      state: () => box.write(`${project}/.omk/state/x`, 'x'),
    };
    expect(await changing(digest(placeOf(box.path(project), box.ralphHome)), steps), folder).toEqual([
      'edit',
    ]);
  }
});

test.for([
  [['test'], ['test/.hidden', 'test/a.js', 'test/data/b.json']],
  [['*.test.js'], ['src/c.test.js']],
  [
    ['test/**', '!test/data'],
    ['test/.hidden', 'test/a.js'],
  ],
  [['.env'], ['.env']],
  [['.en*'], ['.env']],
  [['lib'], ['lib/t.js']],
  [['app/[id]'], ['app/[id]/page.js']],
])('protecting %j covers %j', async ([globs, covered]) => {
  const box = repository();
  box.write('.gitignore', '.env\n*.pyc\n');
  box.git('init', '-q', 'lib');
  const files = [
    'lib/t.js',
    '.env',
    'app/[id]/page.js',
    'src/c.js',
    'src/c.test.js',
    'test/.hidden',
    'test/a.js',
    'test/a.pyc',
    'test/data/b.json',
  ];
  for (const file of files) box.write(file, 'before');
  const start = await digestProtected(box.project, globs);
  expect(await protectedChanges(box.project, globs, start)).toEqual([]);
  for (const file of files) box.write(file, 'after!');
  expect(await protectedChanges(box.project, globs, start)).toEqual(
    covered.map((file) => `${file} (changed)`),
  );
});

test.for([
  ['inside a nested repository', repository, 'lib/src'],
  ['that is a glob, outside git', sandbox, 'lib/src/**'],
])('a scope %s sees its edits', async ([, makeBox, scope]) => {
  const box = makeBox();
  box.git('init', '-q', 'lib');
  const steps = {
    inside: () => box.write('lib/src/a', '1'),
    again: () => box.write('lib/src/a', '2'),
    outside: () => box.write('b', '1'),
  };
  expect(await changing(progressIn(box.place, [scope]), steps)).toEqual(['inside', 'again']);
});

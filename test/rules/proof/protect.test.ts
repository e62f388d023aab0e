import { expect, test } from 'vitest';
import { digestProtected, protectedChanges, unmatchedGlobs } from '../../../src/proof/protect.ts';
import { project } from '../../support/proof.ts';

const covered = async (box, globs) =>
  Object.keys(await digestProtected(box.project, globs.split(' ')))
    .sort()
    .join(' ');
const empty = (paths) => Object.fromEntries(paths.split(' ').map((path) => [path, '']));

test.for([
  ['test', 'test/.hidden test/a.js test/data/b.json'],
  ['test/** !test/data', 'test/.hidden test/a.js'],
  ['*.test.js', 'src/c.test.js'],
  ['t*', 'src/test/d.js test/.hidden test/a.js test/data/b.json'],
  ['test/*.js', 'test/a.js'],
  ['src/**/d.js src/c.js', 'src/c.js src/test/d.js'],
  ['app/[a-c] app/[d-f].js', 'app/[a-c]/page.js app/[d-f].js'],
  ['. !app !src', 'test/.hidden test/a.js test/data/b.json'],
  ['!test', ''],
  ['rc/c.js xtest', ''],
])('protecting `%s` covers `%s`', async ([globs, files]) => {
  const box = project(
    empty(
      'app/[a-c]/page.js app/[d-f].js src/c.js src/c.test.js src/test/d.js test/.DS_Store test/.hidden test/a.js test/data/b.json',
    ),
  );
  expect(await covered(box, globs)).toBe(files);
});

test.for([
  ['test', 'test/a.js'],
  ['test/**', 'test/a.js'],
  ['** !.gitignore', 'test/a.js'],
  ['**/test', 'test/a.js'],
  ['.env', '.env'],
  ['.en*', '.env'],
  ['test/*.pyc', 'test/a.pyc'],
  ['built/**', 'built/a.js'],
])('of what git ignores, `%s` covers only what it names: `%s`', async ([globs, files]) => {
  const box = project({
    '.gitignore': '.env\n*.pyc\nbuilt\n',
    ...empty('.env built/a.js test/a.js test/a.pyc'),
  });
  box.git('init', '-q', '--template=');
  expect(await covered(box, globs)).toBe(files);
});

test('changed, deleted and added files all count, even once they are committed', async () => {
  const box = project(empty('test/b test/c test/same other'));
  const start = await digestProtected(box.project, ['test']);
  box.edit({ 'test/a': '', 'test/b': 'new', 'test/c': null, 'test/same': '', other: 'new' });
  box.commit();
  expect(await protectedChanges(box.project, ['test'], start)).toEqual([
    'test/a (added)',
    'test/b (changed)',
    'test/c (deleted)',
  ]);
});

test('globs that matched no file are pointed out, but not exceptions', () => {
  expect(unmatchedGlobs(['test', 'spec', '*.js', '!test/data'], { 'test/a': '1', 'b.js': '2' })).toEqual([
    'spec',
  ]);
});

test.for([
  ['true', []],
  ['false', ['a.txt (changed)']],
])('with core.autocrlf=%s, new line ends change %j', async ([autocrlf, changes]) => {
  const box = project({ 'a.txt': 'one\n' });
  box.git('init', '-q');
  box.git('config', 'core.autocrlf', autocrlf);
  const start = await digestProtected(box.project, ['a.txt']);
  box.write('a.txt', 'one\r\n');
  expect(await protectedChanges(box.project, ['a.txt'], start)).toEqual(changes);
});

test.for(['mine', 'unspecified', 'unset'])('no filter "%s" is run to compare line ends', async (name) => {
  const box = project({ 'a.txt': 'one\n', '.gitattributes': `a.txt text filter=${name}\n` });
  box.git('init', '-q');
  box.git('config', `filter.${name}.clean`, 'touch ../ran; cat');
  const start = await digestProtected(box.project, ['a.txt']);
  box.write('a.txt', 'one\r\n');
  expect([await protectedChanges(box.project, ['a.txt'], start), box.exists('../ran')]).toEqual([
    ['a.txt (changed)'],
    false,
  ]);
});

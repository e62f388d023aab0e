import { expect, test } from 'vitest';
import { ignoredFiles, likeWork, uncommittable } from '../../../src/queue/uncommittable.ts';
import { project } from '../../support/git-project.ts';

const SUBMODULE = `git clone -q . ../library
  git -c protocol.file.allow=always submodule add -q ../library lib; git commit -qm lib`;
const refused = (cause, detail) => ({ kind: 'not_landed', cause, detail });

async function refusalAfter(script) {
  const { context, standing } = project(script, { folder: 'app' });
  return uncommittable(context.place.project, (await standing()).changes);
}

test.for([
  ['new and removed files', 'write a; rm readme'],
  ['a name with the replacement character', 'write caf\ufffd'],
  [
    'a folder that a submodule has as its address',
    `write docs/a; commit .gitmodules '[submodule "a"] url = docs'`,
  ],
  ['a submodule that has moved', `${SUBMODULE}; cd lib; commit a`],
  ['a submodule that is not checked out', `${SUBMODULE}; git submodule deinit -q lib`],
])('a commit can hold %s', async ([, script]) => {
  expect(await refusalAfter(script)).toBeUndefined();
});

test.for([
  ['a new repository', 'git clone -q . inner; write a', 'inner/'],
  ['a submodule', `${SUBMODULE}; write lib/a`, 'lib'],
  ['a submodule that is not checked out', `${SUBMODULE}; git submodule deinit -q lib; write lib/a`, 'lib'],
])('no commit can hold work inside %s', async ([, script, path]) => {
  expect(await refusalAfter(script)).toEqual(refused('nested', path));
});

test.runIf(process.platform === 'linux')('no commit can hold a name that is not UTF-8', async () => {
  expect(await refusalAfter(String.raw`write "$(printf 'caf\351')"`)).toEqual(refused('names', 'caf\ufffd'));
});

test('ignored files are looked at, but not dotfiles, folders that tools fill, or those of over 500 files', async () => {
  const looked = ['a.local', 'lib/deep/a.js', 'outline/a', 'rebuild/a'];
  const passed = ['.env', 'app/node_modules/a', 'dist/a', 'tmp/a', 'temp/a'];
  const { context, standing } = project(
    `commit .gitignore '*'; for f in ${[...looked, ...passed].join(' ')}; do write $f; done
    mkdir many; cd many; touch $(seq 501)`,
    { folder: 'app' },
  );
  expect(await ignoredFiles(context.place.project, await standing())).toEqual(looked);
});

test('the work may need an ignored file that is code, or has the extension of one of its own', () => {
  const work = [{ path: 'a.css' }, { path: 'Makefile' }, { path: 'forced.js' }];
  const ignored = ['lib/a.py', 'lib/b.css', 'debug.log', 'binary', 'forced.js'];
  expect(likeWork(ignored, work)).toEqual(['lib/a.py', 'lib/b.css']);
});

import { join } from 'node:path';
import { expect, test } from 'vitest';
import { branchName, parentsOf, pathsOf, readStanding, stampsOf } from '../../../src/queue/standing.ts';
import { project } from '../../support/git-project.ts';

test("changes are those of the whole repository, without the project's own files", async () => {
  const writes =
    'for f in app/plan app/progress app/.omk/a app/.omk/b.log app/a plan c.log; do write $f; done';
  const { standing, sh } = project(`commit .gitignore '*.log'; ${writes}`, { folder: 'app' });
  const { changes, ...rest } = await standing();
  expect(pathsOf(changes)).toEqual(['app/a', 'plan']);
  expect(rest).toMatchObject({
    branch: 'refs/heads/main',
    tip: sh('git rev-parse HEAD'),
    ignored: ['c.log'],
    unfinished: undefined,
    hasStaged: false,
    stash: undefined,
  });
});

test('a staged file counts as such, even one of our own', async () => {
  const { standing } = project('write plan B; git add plan; write a');
  expect((await standing()).hasStaged).toBe(true);
});

test("a file's stamp changes when it is written, and only then", async () => {
  const { standing, sh } = project('write a; write b; rm readme');
  const before = stampsOf((await standing()).changes);
  sh('write a longer');
  const after = stampsOf((await standing()).changes);
  expect(pathsOf((await standing()).changes).filter((it) => before.get(it) !== after.get(it))).toEqual(['a']);
  expect(after.get('readme')).toBe('gone');
});

test.for([
  ['git merge other', 'a merge'],
  ['git rebase other', 'a rebase'],
  ['git rebase --apply other', 'a rebase'],
  ['git cherry-pick other~', 'a cherry-pick'],
  ['git cherry-pick other~ other || git commit -am resolved', 'a cherry-pick'],
  ['git revert --no-commit HEAD', 'a revert'],
  ['git bisect start', 'a bisect'],
  ['write a; git merge --squash other', 'a conflict'],
])('`%s` leaves git in the middle of %s', async ([command, unfinished]) => {
  const { standing } = project(`on other 'commit f theirs; commit g'; commit f ours; ${command} || :`);
  expect((await standing()).unfinished).toBe(unfinished);
});

test.for([
  ['a branch', 'top', ''],
  ['a detached HEAD', 'top', 'git switch -q --detach'],
  ["a branch in a worktree of the user's", 'linked', 'git worktree add -q ../linked'],
  ["a detached HEAD in a worktree of the user's", 'linked', 'git worktree add -q --detach ../linked'],
])('%s that has moved and come back is known to have moved', async ([, name, script]) => {
  const { root, shellIn } = project(script);
  const folder = join(root, name);
  const before = await readStanding(folder, []);
  shellIn(folder)('commit a; git reset --hard HEAD~');
  expect((await readStanding(folder, [])).moves).toBeGreaterThan(before.moves);
});

test('the newest stash is known, with who has made it', async () => {
  const { standing } = project(
    'for n in 1 2; do write readme $n; git stash; done; write readme 3; agent git stash -m last',
  );
  expect((await standing()).stash).toMatch(/^\w+ \w+ omk-ralph agent .*last$/);
});

test.for([['git switch --orphan empty'], ['rm .git/HEAD']])(
  'after `%s` there is no commit to stand on',
  async ([script]) => {
    const { standing, sh, top } = project();
    await standing();
    sh(script);
    await expect(standing()).rejects.toThrow(`${top} has no commit checked out any more.`);
  },
);

test("a path's folders are listed from the outermost", () => {
  expect([parentsOf('a/b/c'), parentsOf('a')]).toEqual([['a', 'a/b'], []]);
});

test('a branch is named as the user knows it', () => {
  expect([branchName('refs/heads/fix/a'), branchName(undefined)]).toEqual(['fix/a', 'a detached HEAD']);
});

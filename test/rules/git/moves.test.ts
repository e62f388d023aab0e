import { expect, test } from 'vitest';
import { readMove } from '../../../src/queue/moves.ts';
import { story } from '../../support/git-project.ts';

/** A story begins on `base`. The branch `ahead` goes on from there, and `aside` from the commit before. */
async function moveAfter(script, { before = '', ...options } = {}) {
  const branches = [
    script.includes('aside') ? 'on aside "commit theirs" HEAD~' : '',
    script.includes('ahead') ? 'on ahead "commit theirs"' : '',
  ];
  const { context, base, sh, standing } = await story(
    ['commit base', ...branches, before].join('\n'),
    options,
  );
  const log = sh(`{ ${script}; } >&2; git log --all --reflog --format='%H %s'`);
  const move = await readMove(context.workspace, base, await standing());
  const subjectOf = (id) => new RegExp(`${id} (.*)`).exec(log)[1];
  return JSON.parse(JSON.stringify(move), (_, it) => (/^\w{40}$/.test(it) ? subjectOf(it) : it));
}

const forward = (target, ...agents) => ({ kind: 'forward', target, agents });
const astray = (target, origin, ...agents) => ({ kind: 'astray', target, origin, agents });
const away = (isAgents, hasAgentsCommit = false) => ({ kind: 'away', isAgents, hasAgentsCommit });

test.for([
  ["on top of the user's", 'commit mine; agent "commit a; commit b"', forward('mine', 'b', 'a')],
  ['on a new branch', 'commit mine; agent "git switch -c new; commit a"', forward('mine', 'a')],
  ['that it has rebased in a pull', 'agent "commit a; git pull --rebase . ahead"', forward('theirs', 'a')],
  ['that it has picked', 'agent git cherry-pick aside', forward('base', 'theirs')],
  ['that revert', 'agent git revert --no-edit HEAD', forward('base', 'Revert "base"')],
  ['from a patch', 'git format-patch -1 --stdout aside | agent git am', forward('base', 'theirs')],
  ['that the user has reset to', 'agent "commit a; commit b"; git reset HEAD~', forward('base', 'a')],
  [
    'after the reflog has expired',
    'git reflog expire --expire=all --all; agent commit a',
    forward('base', 'a'),
  ],
])("the agent's commits %s can be folded", async ([, script, move]) => {
  expect(await moveAfter(script)).toEqual(move);
});

test.for([
  ['is pushed', 'agent "commit a; push; commit b"', forward('a', 'b', 'a')],
  ["lies under the user's", 'agent commit a; commit mine', forward('mine', 'a')],
  ['the user has rebased', 'agent commit a; git rebase ahead', forward('a', 'a')],
  [
    'the user has amended',
    'agent commit a; write mine; git add mine; git commit --amend -C @',
    forward('a', 'a'),
  ],
  ['is a merge', 'agent "git merge --no-commit aside; git commit -m merge"', forward('merge', 'merge')],
])("a commit of the agent's that %s stays", async ([, script, move]) => {
  expect(await moveAfter(script)).toEqual(move);
});

test.for([
  ['the agent pulls', 'git branch revert ahead; agent git pull . revert', 'theirs'],
  ['the user amends', 'git commit --amend -m amended', 'amended'],
  ['the user resets', 'git reset --hard HEAD~', 'first'],
  [
    'a tool moves the branch and writes no reflog',
    'echo $(git rev-parse HEAD~) > .git/refs/heads/main',
    'first',
  ],
  ['there is no reflog to say who has committed', 'agent commit a; rm -r .git/logs', 'a'],
])('the story goes on from the new tip when %s', async ([, script, tip]) => {
  expect(await moveAfter(script)).toEqual(forward(tip));
});

test.for([
  ['amends', 'agent git commit --amend -m amended', astray('base', 'first', 'amended')],
  ['drops', 'commit mine; agent git reset --hard HEAD~', astray('mine', 'base')],
  ['resets away', 'agent "git reset --hard aside; commit a"', astray('base', 'theirs', 'a')],
])('the branch belongs on an earlier commit that the agent %s', async ([, script, move]) => {
  expect(await moveAfter(script)).toEqual(move);
});

test.for([
  ['the user switches branch', 'agent commit a; git switch aside', away(false)],
  ['the agent commits where the user has gone', 'git switch -c new; agent commit a', away(false, true)],
  ['the user commits where the agent has gone', 'agent git switch -c new; commit mine', away(false)],
  ['the agent switches to commits of others', 'agent git switch ahead', away(true)],
  ['the agent switches to an older commit', 'agent git switch -c new HEAD~', away(true)],
  [
    'the agent pushes its new branch',
    'agent "git switch -c new; commit a; push; commit b"',
    away(true, true),
  ],
  ['the agent leaves what it has pushed', 'agent "commit a; push; git switch -c new HEAD~"', away(true)],
  ['the branch is gone', 'agent "git switch -c new; git branch -D main"', away(false)],
  ['HEAD is moved by hand', 'git branch new; agent git symbolic-ref HEAD refs/heads/new', away(false)],
  ['there is no reflog', 'agent git switch -c new; rm -r .git/logs', away(false)],
])('nothing is folded when %s', async ([, script, move]) => {
  expect(await moveAfter(script)).toEqual(move);
});

test.for([
  ['commit mine; agent commit a', forward('mine', 'a')],
  ['commit mine; agent git reset --hard HEAD~', astray('mine', 'base')],
  ['agent "git switch -c new; commit a"', forward('base', 'a')],
  ['agent git switch ahead', away(true)],
  ['git switch main', away(false)],
])('the same holds in a checkout on a detached HEAD: %s', async ([script, move]) => {
  expect(await moveAfter(script, { before: 'git switch -q --detach' })).toEqual(move);
});

test.for([
  ['commit a; git switch -c new; commit b', forward('base', 'b', 'a')],
  ['git pull . ahead', astray('base', 'theirs')],
  ['commit a; git pull --no-rebase . ahead', astray('base', 'theirs', 'a')],
])("in a worktree every move is the agent's, and nothing stays: %s", async ([script, move]) => {
  expect(await moveAfter(script, { inWorktree: true })).toEqual(move);
});

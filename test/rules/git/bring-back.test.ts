import { expect, test } from 'vitest';
import { withChange } from '../../../src/queue/bring-back.ts';
import { settle } from '../../../src/queue/settle.ts';
import { LOOK, project, story } from '../../support/git-project.ts';

/** The user's last commit changes the second of nine lines. */
const LIST = 'commit list "$(seq 9)"; commit list "$(seq 9 | sed s/2/user/)"';
const DROP = 'git reset --hard HEAD~';

async function broughtBack(before, agentsScript, options) {
  const made = await story(before, options);
  made.sh(`agent '${agentsScript}'`);
  expect(await settle(made.context, made.base)).toMatchObject({ tip: made.base, wasRewound: true });
  return made;
}

test.for([
  ['drops', `${DROP}; write a; rm readme`, ' D readme\n?? a'],
  ['amends', 'write a; git add a; git commit --amend -m amended', '?? a'],
  ['resets away for commits of others', 'git reset --hard other; commit a', '?? a'],
  ['rebases in a pull', 'commit a; git pull --rebase . other', '?? a'],
])(
  "a commit that the agent %s comes back, with the agent's own changes on top",
  async ([, script, changes]) => {
    const { sh, notices } = await broughtBack('on other "commit theirs"; commit mine', script);
    expect([sh(LOOK), notices]).toEqual([`main: mine first\n${changes}`, []]);
  },
);

test("what dropped commits did is not taken for the agent's, although a reset leaves it in the files", async () => {
  const { sh, notices } = await broughtBack(
    'commit f 1; commit f 2',
    'git reset --hard HEAD~; git reset HEAD~',
  );
  expect([sh(LOOK), notices]).toEqual(['main: f f first', []]);
});

test("the agent's change to a file of the dropped commit is merged where it fits", async () => {
  const { sh, notices } = await broughtBack(LIST, `${DROP}; seq 9 | sed s/9/agent/ > list`);
  expect([sh('echo $(cat list)'), notices]).toEqual(['1 user 3 4 5 6 7 8 agent', []]);
});

test('a change that does not fit undoes nothing, and a copy of it is kept', async () => {
  const { sh, notices } = await broughtBack(LIST, `${DROP}; write list agent; write a`);
  const ref = sh(`git for-each-ref --format='%(refname)' refs/omk-ralph`);
  expect([sh(LOOK), sh(`git show ${ref}:list`), notices]).toEqual([
    'main: list list first\n?? a',
    'agent',
    [`The agent's changes to list do not fit the branch. A copy is kept in ${ref}.`],
  ]);
  expect(ref).toMatch(/^refs\/omk-ralph\/[0-9a-f]{12}$/);
});

test('the settings and the backlog are left for the run to put right from its own copy', async () => {
  const script = `${DROP}; write app/plan agent; git commit -am ticked`;
  const { sh, notices } = await broughtBack('commit app/plan B', script, { folder: 'app' });
  expect([sh('cat app/plan'), notices]).toEqual(['agent', []]);
});

test("what the agent pulls into a worktree is not the story's", async () => {
  const script = 'commit a; git pull --no-rebase . other';
  const { sh } = await broughtBack('on other "commit theirs"', script, { inWorktree: true });
  expect(sh(LOOK)).toBe(': first\n?? a');
});

test.for([
  ['pushes from a worktree', 'git commit -m work; push', { inWorktree: true }, ': first'],
  ["makes by amending the repository's first", 'git commit --amend -m work', {}, 'main: first'],
])('the work in a commit that the agent %s is kept', async ([, script, options, log]) => {
  const { sh } = await broughtBack('', `write a; write readme agent; git add .; ${script}`, options);
  expect(sh(LOOK)).toBe(`${log}\n M readme\n?? a`);
});

test.for([
  ['bytes that are no text', 'f', String.raw`a\0\377`],
  ['text that is not UTF-8', 'f', String.raw`caf\351\n`],
  ['a name like a pattern', '*', 'x'],
  ['a folder', 'src/f', 'x'],
])("one file's change is carried over alone, also with %s", async ([, path, content]) => {
  const { top, sh } = project(`write '${path}'; printf '${content}' > '${path}'; git add .; commit other`);
  const tree = await withChange(top, 'HEAD~', { from: 'HEAD~', to: 'HEAD', path });
  expect(sh(`git diff --name-status ${tree} HEAD`)).toBe('A\tother');
});

test('a file that has not changed leaves the tree as it is', async () => {
  const { top, sh } = project('commit other');
  const tree = await withChange(top, 'HEAD~', { from: 'HEAD~', to: 'HEAD', path: 'readme' });
  expect(tree).toBe(sh('git rev-parse HEAD~^{tree}'));
});

import { expect, test } from 'vitest';
import { settle, stopIfUpset } from '../../../src/queue/settle.ts';
import { LOOK, story } from '../../support/git-project.ts';

const DETACHED = 'git switch -q --detach';
const RESUME = 'then run `omk-ralph run --resume`.';

async function settledAfter(script, before, options) {
  const made = await story(before, options);
  made.sh(script);
  return { ...made, settled: await settle(made.context, made.base) };
}

test.for([
  ['the checkout', {}],
  ['a worktree', { inWorktree: true }],
])('where git has not moved in %s, nothing is done, and the run goes on', async ([, options]) => {
  const { settled, standing } = await settledAfter('write a; git add a', '', options);
  expect(settled).toEqual(await standing());
  expect(() => stopIfUpset(settled)).not.toThrow();
});

test.for([
  ['on the branch', '', '', {}, 'main: first'],
  ['on a new branch', 'git switch -c new;', '', {}, 'main: first'],
  ['on a new branch from a detached HEAD', 'git switch -c new;', DETACHED, {}, ': first'],
  ['in a worktree', '', '', { inWorktree: true }, ': first'],
])("the agent's commits %s become staged work, without a word", async ([, step, before, options, log]) => {
  const { settled, sh, base, notices } = await settledAfter(`agent "${step} commit a"`, before, options);
  expect([sh(LOOK), notices]).toEqual([`${log}\nA  a`, []]);
  expect(settled).toMatchObject({ tip: base, wasRewound: false, newTerms: [], changes: [{ path: 'a' }] });
});

test('a worktree is taken off a branch that the agent has only made', async () => {
  const { sh } = await settledAfter('git switch -c new', '', { inWorktree: true });
  expect(sh(LOOK)).toBe(': first');
});

test("the user's commit stays and becomes the story's base, which is said once", async () => {
  const { context, sh, notices } = await settledAfter('commit mine; agent commit a');
  const tip = sh('git rev-parse HEAD');
  const { start } = context.ledger.read().underway[0];
  expect([sh(LOOK), start]).toMatchObject(['main: mine first\nA  a', { base: tip, tree: tip }]);

  expect(await settle(context, tip)).not.toHaveProperty('wasRewound');

  expect(notices).toEqual([
    `The branch has moved to ${tip.slice(0, 7)}. Commits that are pushed or not the agent's stay, and A goes on from there.`,
  ]);
});

test("the agent's commits that must stay are named, and only they are left for the reviewer", async () => {
  const { context, base, sh, notices } = await story();
  context.underway.stage = { kind: 'working', loopId: 'loop' };
  const own = sh('agent commit a; git rev-parse --short=7 HEAD; commit mine');

  await settle(context, base);

  const { before } = context.underway.start;
  expect(notices[0]).toContain(`there. So do the agent's own, whatever becomes of the story: ${own}.`);
  expect(sh(`git diff --name-only ${before} HEAD`)).toBe('a');
});

test("a second commit of the user's does not hide the agent's from the reviewer", async () => {
  const { context, sh, settled } = await settledAfter('agent commit a; commit mine');
  context.underway.stage = { kind: 'working', loopId: 'loop' };
  sh('commit more');
  await settle(context, settled.tip);
  expect(sh(`git diff --name-only ${context.underway.start.before} HEAD`)).toBe('a');
});

test("with --no-commit, parking goes back to the earlier stories' work on top of the user's commit", async () => {
  const { context, base, sh } = await story();
  context.underway.start.tree = sh('write piled; git add piled; git write-tree; git reset -q; commit mine');
  await settle(context, base);
  expect(sh(`git ls-tree --name-only ${context.underway.start.tree}`)).toBe('mine\npiled\nplan\nreadme');
});

test.for([
  ['.', 'commit plan B; commit .omk/ralph.json', 'plan and .omk/ralph.json'],
  ['app', 'commit app/plan B', 'plan'],
])(
  'a commit that changes the terms of a project in %s is kept, and stops the run',
  async ([folder, script, files]) => {
    const { context, settled, sh } = await settledAfter(script, '', { folder });
    context.ledger.guard();
    expect(sh('git status --porcelain')).toBe('');
    expect(() => stopIfUpset(settled)).toThrow(
      `The project's checkout has moved to ${settled.tip.slice(0, 7)}, which changes ${files}. See that this is as you want it, ${RESUME}`,
    );
  },
);

test.for([
  ['is as the run has it already', 'write app/plan B', 'git commit -qam plan'],
  ['was uncommitted, and still is', 'write app/plan B', 'commit mine'],
  ['the agent has ticked and pushed', '', `agent "commit app/plan 'A done'; push"`],
])('a backlog that %s is no new terms', async ([, before, script]) => {
  expect((await settledAfter(script, before, { folder: 'app' })).settled.newTerms).toEqual([]);
});

const BACK = 'Switch back with `git switch main`';
test.for([
  ['git switch -q other', 'has left main', BACK, false],
  [
    'agent "git switch -q other; commit a"',
    'has left main, and the agent has committed on other',
    BACK,
    true,
  ],
  ['git merge --no-ff --no-commit other', 'is in the middle of a merge', 'Finish or abort that', true],
])('after `%s` nothing is touched, and the run stops', async ([script, what, remedy, mayBeAgents]) => {
  const { context, base, sh } = await story('on other "commit theirs"');
  const found = sh(`${script}; ${LOOK}`);
  const settled = await settle(context, base);
  expect([settled.upset, sh(LOOK)]).toEqual([{ what, remedy, mayBeAgents }, found]);
  expect(() => stopIfUpset(settled)).toThrow(`The project's checkout ${what}. ${remedy}, ${RESUME}`);
});

test('the way back to a detached HEAD names its commit', async () => {
  const { settled, base } = await settledAfter('git switch -q main', DETACHED);
  expect(settled.upset).toMatchObject({
    what: 'has left its commit',
    remedy: `Switch back with \`git switch --detach ${base}\``,
  });
});

test.for([
  ['a branch', '', 'main'],
  ['a detached HEAD', DETACHED, ''],
])(
  "on %s, the user's commit comes back when the agent resets to the story's base",
  async ([, before, branch]) => {
    const { settled, sh } = await settledAfter('commit mine; agent git reset --hard HEAD~', before);
    expect([settled.wasRewound, sh(LOOK)]).toEqual([true, `${branch}: mine first`]);
  },
);

import { expect, test } from 'vitest';
import { heedUser, inCheckout, isSourceWhole, requireCheckout } from '../../../src/queue/checkout.ts';
import { sharingReadings } from '../../../src/system/readings.ts';
import { LOOK, NO_FILES, project } from '../../support/git-project.ts';

test('the checkout is a workspace that always holds its work, and in which a commit has landed', async () => {
  const workspace = inCheckout(project().context);
  expect(workspace).toMatchObject({ branch: 'refs/heads/main', isShared: true });
  expect([workspace.holdsWork(), await workspace.branchTip('base'), await workspace.advanceBranch()]).toEqual(
    [true, 'base', true],
  );
});

test("the agent's edit of the backlog in the checkout is undone", async () => {
  const { context, sh } = project();
  sh('write plan "A done"');
  await inCheckout(context).guardFiles();
  expect(sh('cat plan')).toBe('A');
});

test('work leaves the checkout and its index only once it has been saved, and other files stay', async () => {
  const { context, sh } = project('write a; write readme agent; git add .; write mine');
  await inCheckout(context).release();
  expect(sh(LOOK)).toBe('main: first\nA  a\nM  readme\n?? mine');
  await inCheckout(context).release({ tree: sh('git write-tree'), startTree: 'HEAD' });
  expect(sh(LOOK)).toBe('main: first\n?? mine');
});

test.for([
  ['git switch other', 'has left main. Switch back'],
  ['git merge --no-ff --no-commit other', 'is in the middle of a merge. Finish or abort that'],
])('after `%s` the run stops, and writes its backlog there no more', async ([script, why]) => {
  const { context, sh } = project('on other "commit plan B"');
  sh(script);
  await expect(requireCheckout(context)).rejects.toThrow(
    `The project's checkout ${why}, then run \`omk-ralph run --resume\`.`,
  );
  context.ledger.guard();
  expect(sh('cat plan')).toBe('B');
});

const IGNORED = 'git rm -q --cached plan; commit .gitignore plan';
test.for([
  ['an edit counts', '', 'write plan B', 'B'],
  ['a tick that is committed counts', '', 'commit plan "A done"', 'A done'],
  ['a tick that no commit has is taken away', '', 'write plan "A done"', 'A'],
  ['one that is removed comes back', '', 'rm plan', 'A'],
])("of the user's changes to the backlog, %s", async ([, before, script, plan]) => {
  const { context, sh } = project(before);
  const tip = sh(`${script}; git rev-parse HEAD`);
  expect((await heedUser(context)).tip).toBe(tip);
  expect([sh('cat plan'), String(context.ledger.files().plan)]).toEqual([plan, `${plan}\n`]);
});

test.for([
  ['is lost if the backlog is committed', '', 'A'],
  ['is lost if the backlog is yet to be committed', 'git rm -q --cached plan; commit other', 'A'],
  ['stays if git ignores the backlog', IGNORED, 'A done'],
])('the tick of a story whose commit is not on the branch %s', async ([, before, plan]) => {
  const { context, sh } = project(`${before}\nwrite plan "A done"`);
  context.ledger.change(({ passed }) => passed.push({ id: 'A', commit: 'dropped' }));
  await heedUser(context);
  expect(sh('cat plan')).toBe(plan);
});

test('the checkout is read afresh, since the user may have been at work', async () => {
  const { context, sh, standing } = project('', { source: NO_FILES });
  await sharingReadings(async () => {
    await standing();
    const tip = sh('commit mine; git rev-parse HEAD');
    expect((await heedUser(context)).tip).toBe(tip);
  });
});

test('outside git there is no checkout to heed', async () => {
  expect(await heedUser(project('rm -rf .git', { isInGit: false }).context)).toBeUndefined();
});

test.for([
  ['as it was', '', true],
  ['missing, since it is put back', 'rm plan', true],
  ['half edited', 'write plan {', false],
])('a backlog that is %s is whole or not', ([, script, isWhole]) => {
  expect(isSourceWhole(project(script).context)).toBe(isWhole);
});

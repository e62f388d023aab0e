import { expect, test } from 'vitest';
import { BUILDS, backlog, story } from '../support/backlog.ts';
import { ALLOWED, conversation } from '../support/conversation.ts';
import { reports } from '../support/run.ts';
import { jsonLines, STATE, until } from '../support/sandbox.ts';

const CHECKED = { validationCommand: 'true' };
const BLOCKS = reports({ status: 'blocked', blocker_reason: 'I need the key' });

test.for(['1', '2'])('a proven backlog is verified until the tree changes (--parallel %s)', async (count) => {
  const { box, run } = backlog([story('A', CHECKED), story('B', CHECKED)]);

  const ended = jsonLines((await run('--parallel', count, '--json')).stdout).at(-1);

  expect(ended).toMatchObject({ status: 'done', verified: true, iterations: 2 });
  expect(await box.status()).toMatchObject({
    status: 'done',
    verified: true,
    tree_changed: false,
    iteration: 2,
  });
  expect((await box.cli(['status'])).stdout).toMatch(/Proof: +nothing broke, but no test shows the work\n/);
  box.write('A.txt', 'changed');
  expect((await box.status()).tree_changed).toBe(true);
});

test('a backlog with an unchecked story is not verified, and names it', async () => {
  const { box, run } = backlog([story('A', CHECKED), story('B')]);
  await run();
  expect(await box.status()).toMatchObject({
    status: 'done',
    verified: false,
    notices: ['Nothing broke, but no test shows the work: A', "Only the agent's word: B"],
  });
});

test.for([
  ['`resume`', (box) => box.cli(['resume'])],
  ['an edit to "active"', (box) => box.editState({ status: 'active' })],
])('after %s, no conversation takes a stopped backlog for its task', async ([, reopen]) => {
  const { box, run } = backlog([story('A')], { A: BLOCKS });
  await run();
  await reopen(box);

  const chat = conversation(box);
  expect(await chat.stop()).toEqual(ALLOWED);
  expect((await chat.say('/skill:omk-ralph resume')).stdout).toContain('omk-ralph run --resume');
  expect((await box.status()).notices.join()).toContain('omk-ralph run --resume');
});

test('no edit of the state file makes a stopped backlog done', async () => {
  const { box, run } = backlog([story('A', CHECKED), story('B')], { B: BLOCKS });
  await run();
  box.editState({ status: 'done' });
  expect(await box.status()).toMatchObject({ status: 'blocked', verified: false });
});

test('a message for a stopped backlog reaches its next story', async () => {
  const { box, run, prompt } = backlog([story('A')], { A: BLOCKS });
  await run();
  expect((await box.cli(['steer', 'use tabs'])).code).toBe(0);
  await box.cli(['run', '--resume']);
  expect(prompt('A', 2)).toContain('use tabs');
});

test('a message reaches every story that is at work', async () => {
  const told = '[ "$(grep -rls "use tabs" "$HOME"/.omk-ralph/workspaces/*/*/home | wc -l)" -ge 2 ]';
  const waits = `[ $n = 2 ] || { until ${told}; do sleep 0.05; done; exit; }; ${BUILDS}`;
  const { box, run, prompt } = backlog([story('A'), story('B')], { A: waits, B: waits });
  const done = run('--parallel', '2');
  await until(() => box.exists('../A-1') && box.exists('../B-1'));
  await box.cli(['steer', 'use tabs']);
  await done;
  expect([prompt('A', 2), prompt('B', 2)]).toEqual(Array(2).fill(expect.stringContaining('use tabs')));
});

test('a backlog whose state file was rewritten as a task is not adopted', async () => {
  const { box, run } = backlog([story('A')], { A: BLOCKS });
  await run();
  box.write(STATE, { status: 'active', task: 'Work through prd.json' });
  expect(await conversation(box).stop()).toEqual(ALLOWED);
});

test('a mistyped edit of the state file is named', async () => {
  const { box, run } = backlog([story('A')], { A: BLOCKS });
  await run();
  box.write(STATE, box.read(STATE).replace('"blocked"', 'blocked'));
  expect(await box.status()).toMatchObject({
    status: 'invalid',
    notices: expect.arrayContaining([expect.stringContaining('line 4')]),
  });
});

test('the proof outlives a run that finds nothing to do, and does not cover what `after` changed', async () => {
  const { box, run } = backlog([story('A', CHECKED)]);
  box.write('.omk/ralph.json', { after: 'echo broken > A.txt' });
  await run();
  expect((await run()).code).toBe(0);
  expect(await box.status()).toMatchObject({ verified: true, tree_changed: true });
});

test('a message for one backlog does not reach another, and that is said', async () => {
  const { box, run, prompt } = backlog([story('A'), story('C')], {
    A: `${BUILDS}; touch "$OUT/project/.omk/state/STOP"`,
  });
  await run();
  await box.cli(['steer', 'use tabs']);
  box.write('other.json', { userStories: [story('B')] });
  box.git('add', '.');
  box.git('commit', '-qm', 'Plan');
  expect((await run('--backlog', 'other.json')).stdout).toContain('for another run: use tabs');
  expect(prompt('B', 1)).not.toContain('use tabs');
});

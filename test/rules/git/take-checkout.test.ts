import { expect, test } from 'vitest';
import { canGoOn, takeCheckout } from '../../../src/queue/take-checkout.ts';
import { beginLoop } from '../../../src/run/begin.ts';
import { transact } from '../../../src/store/transaction.ts';
import { LOOK, project } from '../../support/git-project.ts';

const IN_WORKTREES = { isInPlace: false };
const NO_COMMIT = { delivery: { pilesUp: true } };
const refusal = (files, more = '') => `There are uncommitted changes: ${files}. Commit or stash them${more}.`;
const OR_WORKTREE = ', or add --worktree to leave them as they are';
const OR_RESUME = ', or use `omk-ralph run --resume` to make them part of the unfinished story';

/** The branch that the run is on, or why it does not begin. */
function take({ context }, { goesOn, last = goesOn, isResume = false, flags = {} } = {}) {
  const launch = { isResume, request: { flags, options: {} } };
  return takeCheckout(context, launch, { last, goesOn }, new AbortController().signal).then(
    ({ branch }) => branch,
    ({ message }) => message,
  );
}

const loopIn = async ({ place }) =>
  (await transact(place, (tx) => beginLoop(tx, { task: 'A', flags: {}, options: {} }))).id;

/** A run has stopped in the middle of story A on `main`, and has left the file `work`. */
async function stopped(options) {
  const made = project('commit base; write work', options);
  const [base, leftTree] = made
    .sh('git rev-parse HEAD; git add work; git write-tree; git reset -q')
    .split('\n');
  const stage = { kind: 'working', loopId: await loopIn(made.context) };
  const underway = [{ item: { id: 'A' }, stage, start: { base } }];
  return { ...made, goesOn: { branch: 'refs/heads/main', stage: { kind: 'stopped', leftTree }, underway } };
}

test.for([
  ['the backlog and .omk/', 'write plan B; write progress; write .omk/a', {}, 'refs/heads/main'],
  ['other files', 'write readme mine; write a', {}, refusal('readme, a', OR_WORKTREE)],
  ['other files, with --no-commit', 'write a', NO_COMMIT, refusal('a')],
  ['other files, with --worktree', 'write a', IN_WORKTREES, 'refs/heads/main'],
])('a run begins or not over changes to %s', async ([, script, options, result]) => {
  expect(await take(project(script, options))).toBe(result);
});

test('no run begins in the middle of a merge, even with --worktree', async () => {
  const made = project('on other "commit a"; git merge --no-ff --no-commit other', IN_WORKTREES);
  expect(await take(made)).toBe('The checkout is in the middle of a merge. Finish or abort that first.');
});

test('what the last run left out or spared blocks no run', async () => {
  const goesOn = { spared: ['.env'], stage: { kind: 'stopped' }, underway: [] };
  const made = project('write report; write .env; write mine');
  expect(await take(made, { last: { leftOut: ['report'] }, goesOn })).toBe(refusal('mine', OR_WORKTREE));
});

test.for([
  ['is made', 'write plan "on work"', 'work: first\n M plan'],
  ['is switched to', 'commit plan "on work"; on work "commit a"', 'work: a plan first'],
])('the branch that the backlog names %s', async ([, script, look]) => {
  const made = project(script);
  expect([await take(made), made.sh(LOOK)]).toEqual(['refs/heads/work', look]);
});

const withHook = (script) =>
  `write .git/hooks/post-checkout '#!/bin/sh\n${script}'; chmod +x .git/hooks/post-checkout`;

test('no hook runs where the checkout is on that branch already', async () => {
  expect(await take(project(`write plan "on main"; ${withHook('exit 1')}`))).toBe('refs/heads/main');
});

test('a hook that hangs in the switch has the time limit of a check', async () => {
  const made = project(`write plan "on work"; ${withHook('exec sleep 30')}`);
  expect(await take(made, { flags: { check_timeout: '1s' } })).toContain('took too long');
});

test("an unfinished run's own work blocks nothing", async () => {
  const made = await stopped();
  expect([await take(made, made), made.notices]).toEqual(['refs/heads/main', []]);
});

test("the user's changes since the stop join the unfinished story only with --resume", async () => {
  const made = await stopped();
  made.sh('write mine');
  expect(await take(made, made)).toBe(refusal('mine', OR_RESUME));
  made.sh('write work edited');
  expect(await take(made, { ...made, isResume: true })).toBe('refs/heads/main');
  expect(made.notices).toEqual(['Taken as part of the unfinished work: mine, work.']);
});

test('with --no-commit, the work of a run that has finished blocks nothing either', async () => {
  const made = await stopped(NO_COMMIT);
  const last = { stage: { ...made.goesOn.stage, kind: 'finished' } };
  expect(await take(made, { last })).toBe('refs/heads/main');
  expect(await take(await stopped(), { last })).toBe(refusal('work', OR_WORKTREE));
});

test('with --no-commit they can join the pile between two stories too', async () => {
  const made = await stopped(NO_COMMIT);
  made.sh('write mine');
  made.goesOn.underway = [];
  expect(await take(made, made)).toBe(refusal('mine', OR_RESUME));
});

test.for([
  ['the story has left the backlog', {}, 'write plan B'],
  ['the run now uses worktrees', IN_WORKTREES, ''],
])(
  'they are refused even with --resume when %s, as the work is about to be parked',
  async ([, options, script]) => {
    const made = await stopped(options);
    made.sh(`write mine; ${script}`);
    expect(await take(made, { ...made, isResume: true })).toBe(refusal('mine'));
  },
);

test("with no record of what the run left, every change may be the user's", async () => {
  const made = await stopped();
  made.goesOn.stage.leftTree = undefined;
  expect([await take(made, made), await take(made, { ...made, isResume: true })]).toEqual([
    refusal('work'),
    refusal('work'),
  ]);
});

const SWITCH_BACK =
  "The project's checkout has left main, where a story is unfinished. Switch back, then run `omk-ralph run --resume`.";
test.for([
  ['is refused with its work', 'git switch -c other HEAD~', false, SWITCH_BACK],
  ['is refused with --resume', 'git switch -c other HEAD~; rm work', true, SWITCH_BACK],
  ['begins afresh with neither', 'git switch -c other HEAD~; rm work', false, 'refs/heads/other'],
  ["goes on if that has the story's base", 'git switch -c other', true, 'refs/heads/other'],
])('on another branch than its unfinished story, a run %s', async ([, script, isResume, result]) => {
  const made = await stopped();
  made.sh(script);
  expect(await take(made, { ...made, isResume })).toBe(result);
});

test("a run goes on where the user has reset the story's own branch", async () => {
  const made = await stopped();
  made.sh('git reset --hard HEAD~');
  expect(await take(made, { ...made, isResume: true })).toBe('refs/heads/main');
});

test("a story goes on only if it is ready, was at work, and the project's loop is still its own", async () => {
  const { context, sh } = project();
  const loopId = await loopIn(context);
  const goesOn = (stage, isReady = true) =>
    canGoOn(
      context.place,
      [
        { item: { id: 'B' }, isReady: true },
        { item: { id: 'A' }, isReady },
      ],
      { item: { id: 'A' }, stage: { kind: 'working', loopId, ...stage } },
    );
  expect([goesOn(), goesOn({ kind: 'committing' })]).toEqual([true, true]);
  expect([goesOn({ kind: 'andon' }), goesOn({ loopId: 'other' }), goesOn({}, false)]).not.toContain(true);
  sh('mv .omk ../kept');
  expect(goesOn()).toBe(false);
  sh(`mv ../kept .omk; rm '${context.place.recordFile}'`);
  expect(goesOn()).toBe(false);
});

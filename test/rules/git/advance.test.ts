import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test, vi } from 'vitest';
import { advanceCheckout, InTheWay, undoLanding, waitForUser } from '../../../src/queue/advance.ts';
import { LOOK, project, story } from '../../support/git-project.ts';

vi.mock('node:timers/promises', () => ({ setTimeout: vi.fn() }));

/** Lets the time pass at once. `at` holds what happens after so many milliseconds. */
function clock(at = {}) {
  const passed = { ms: 0 };
  sleep.mockImplementation(async (ms, _, { signal }) => {
    signal.throwIfAborted();
    passed.ms += ms;
    if (passed.ms > 60_000) throw new Error('It waits for ever.');
    at[passed.ms]?.();
  });
  return passed;
}
const { signal } = new AbortController();

/** The commit `story` holds `work` and a tick, and the user has done `users` in the checkout meanwhile. */
async function landing(work, users = '', before = '') {
  const commit = `on story '${work}; write plan "A done"; git add -Af .; git commit -qm story'`;
  const made = await story(`commit .gitignore local\n${before}\n${commit}`);
  const found = made.sh(`${users}\n${LOOK}`);
  const { context } = made;
  clock();
  return {
    ...made,
    found,
    land: () => advanceCheckout(context, context.underway, 'story', signal),
    noted: () => context.ledger.read().underway[0]?.landing,
  };
}

test("a story lands beside the user's uncommitted work, and its tick is left for the ledger to write", async () => {
  const { land, sh } = await landing(
    'write src/a',
    'write readme mine; write staged; git add staged; write local',
  );
  expect(await land()).toBe(true);
  expect(sh(`${LOOK}; cat src/a plan; git reflog -1 --format=%gs`)).toBe(
    'main: story .gitignore first\n M plan\n M readme\nA  staged\nsrc/a\nA\nomk-ralph: land a story',
  );
});

test.for([
  ['a file that the user has only touched', 'write readme new', 'touch -t 200101010000 readme'],
  ['a committed file, with a folder', 'rm readme; write readme/a', ''],
  [
    'a committed folder, with a file',
    'rm -r src; write src',
    'write local/a; write src.local/local',
    'commit src/a',
  ],
  ['an empty folder, with a file', 'write localized', 'mkdir localized; write local'],
  ['nothing in an ignored folder', 'write local/new', 'write local/mine'],
])('a landing may replace %s', async ([, work, users, before]) => {
  const { land, sh } = await landing(work, users, before);
  expect([await land(), sh('git diff --name-only story')]).toEqual([true, 'plan']);
});

test('nothing lands once the branch has moved', async () => {
  const { land, sh, found } = await landing('write a', 'commit mine');
  expect([await land(), sh(LOOK)]).toEqual([false, found]);
});

test.for([
  ['uncommitted edits', 'write readme new; write a', 'write readme mine; write a mine', 'a, readme'],
  ['a removal', 'write readme new', 'rm readme', 'readme'],
  ['an ignored file', 'write local', 'write local mine', 'local'],
  ['a file in an ignored folder', 'write local/a', 'write local/a mine', 'local/a'],
  ['an ignored file, where a folder must go', 'write src/local/a', 'write src/local mine', 'src/local/a'],
  ['an ignored file in a folder, where a file must go', 'write src', 'write src/local; write local', 'src'],
  ['a folder in an ignored one, where a file must go', 'write local/a', 'write local/a/b', 'local/a'],
  ['an untracked file in a folder, where a file must go', 'write src', 'write src/mine', 'src'],
  [
    'an edit under skip-worktree',
    'write readme new',
    'git update-index --skip-worktree readme; write readme mine',
    'readme',
  ],
])('a story does not write over %s', async ([, work, users, files]) => {
  const { land, sh, found, noted } = await landing(work, users);
  const error = await land().catch((thrown) => thrown);
  expect(error.message).toBe(
    `It passed, but would write over what you have not committed: ${files}. Commit or move that.`,
  );
  expect([error instanceof InTheWay, sh(LOOK), noted()]).toEqual([true, found, undefined]);
});

test("a failure of git in writing the files is not the user's, and the landing stays noted", async () => {
  const filter = 'git config filter.broken.smudge false; git config filter.broken.clean cat';
  const users = `${filter}; git config filter.broken.required true; write .git/info/attributes 'a filter=broken'`;
  const { land, noted, sh } = await landing('write a', users);
  await expect(land()).rejects.toThrow(/`git read-tree .* failed/);
  expect(sh(`git diff --name-only HEAD ${noted()}`)).toBe('a');
});

test('a landing that was cut off is taken out again, except for what the user has edited since', async () => {
  const work = 'write a; write b; write readme new; write old new';
  const { context, land, sh, standing } = await landing(
    work,
    'touch .git/refs/heads/main.lock',
    'commit old',
  );
  await expect(land()).rejects.toThrow('git update-ref');
  sh('rm .git/refs/heads/main.lock old; write b mine; write other');

  await undoLanding(context, context.ledger.read().underway[0], await standing());

  expect(sh(`${LOOK}; cat b`)).toBe('main: old .gitignore first\nAM b\n?? other\nmine');
});

test('where no landing has begun, nothing is taken out', async () => {
  const { context, sh, standing, found } = await landing('write a', 'write a');
  await undoLanding(context, context.underway, await standing());
  expect(sh(LOOK)).toBe(found);
});

test.for([
  ["the user's git command", 'touch .git/index.lock', 'rm .git/index.lock'],
  ['a half-edited backlog', 'write plan {', 'write plan A'],
])('a landing waits for %s, and no longer', async ([, begin, end]) => {
  const { land, sh } = await landing('write a', begin);
  const passed = clock({ 1000: () => sh(end) });
  expect([await land(), passed.ms]).toEqual([true, 1000]);
});

test('a lock that stays for 30 s stops the run', async () => {
  const { context, top } = project('touch .git/index.lock');
  const passed = clock();
  await expect(waitForUser(context, signal)).rejects.toThrow(
    `is locked by ${top}/.git/index.lock. End the git command that holds it, or remove it, then`,
  );
  expect(passed.ms).toBe(30_000);
});

test('an interrupt ends the wait', async () => {
  const { context } = project('touch .git/index.lock');
  clock();
  await expect(waitForUser(context, AbortSignal.abort(new Error('Interrupted')))).rejects.toThrow(
    'Interrupted',
  );
});

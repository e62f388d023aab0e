import { expect, test } from 'vitest';
import { pathsOf } from '../../../src/queue/standing.ts';
import {
  countedChanges,
  leaveOut,
  leftOutFiles,
  sparedChanges,
  workIn,
  writtenIn,
} from '../../../src/queue/work-files.ts';
import { project } from '../../support/git-project.ts';

const said = (files) =>
  `Left out of every commit, as no part of a story's work: ${files}. If a check builds them, add them to .gitignore.`;

/** Each step runs a script as the agent or as a check, and returns the story's work after it. */
function atWork(before) {
  const made = project(before, { underway: {} });
  const { context, sh, standing } = made;
  return {
    ...made,
    async agent(script) {
      sh(script);
      const now = await standing();
      context.handedIn = writtenIn(context, now);
      context.underway.files = pathsOf(context.handedIn);
      return pathsOf(workIn(context, now));
    },
    async check(script) {
      sh(script);
      context.underway.files ??= [];
      return pathsOf(workIn(context, await standing()));
    },
  };
}

test('while the agent is at work, every change is its work', async () => {
  const { context, standing, notices } = atWork('write a; rm readme');
  expect([pathsOf(workIn(context, await standing())), notices]).toEqual([['readme', 'a'], []]);
});

test('what a check changes is left out, and each file is named once', async () => {
  const { agent, check, context, notices } = atWork();
  expect(leftOutFiles(context.ledger.read())).toEqual([]);
  await agent('write a');
  expect(await check('write built; write readme built')).toEqual(['a']);
  expect(await check('write built again; write readme "built again"')).toEqual(['a']);
  expect(await check('write more')).toEqual(['a']);
  expect(await agent('write b')).toEqual(['a', 'b']);
  expect([notices, leftOutFiles(context.ledger.read())]).toEqual([
    [said('readme, built'), said('more')],
    ['built', 'more'],
  ]);
});

test('a file that is left out becomes work once the agent writes it, and adds it if it is untracked', async () => {
  const { agent, check, context } = atWork();
  await check('write lock; write readme built');
  expect(await agent('write lock agents; write readme agents')).toEqual(['readme']);
  expect(pathsOf(context.handedIn)).toEqual(['readme', 'lock']);
  expect(await agent('git add lock')).toEqual(['lock', 'readme']);
  expect(await check('write lock "built again"')).toEqual(['readme']);
});

test("an untracked file that a check has built again is still not the agent's", async () => {
  const { agent, check, context } = atWork();
  await check('write built');
  await check('write built "once more"');
  await agent(':');
  expect(context.handedIn).toEqual([]);
});

test('a new report or object file that a check makes again is left out, but not what it formats', async () => {
  const products = '.coverage coverage.xml junit.xml lcov.info app/test-results/a.txt cover.out main.o a.log';
  const others = 'a.js a.logic coverage/sort.js covering.txt discover.txt';
  const writes = (text) => `for f in ${products} ${others} kept.log; do write $f ${text}; done`;
  const { agent, check } = atWork('commit kept.log');
  await agent(`${writes('agents')}; write only-once.log`);
  expect(await check(writes('rewritten'))).toEqual(['kept.log', ...others.split(' '), 'only-once.log']);
});

test('what was ignored when the run began is no work, and needs no word', async () => {
  const { agent, check, context, standing, notices } = atWork();
  context.ledger.change(({ spared }) => spared.push('.env', 'app/cache/'));
  expect(await agent('write .env; write app/cache/deep/a; write app/cached')).toEqual(['app/cached']);
  expect([await check('write app/cache/b'), pathsOf(context.handedIn), notices]).toEqual([
    ['app/cached'],
    ['app/cached'],
    [],
  ]);
  expect(sparedChanges(context, await standing())).toEqual(['.env', 'app/cache/b', 'app/cache/deep/a']);
});

test("in a worktree, what was ignored there takes the place of the checkout's", async () => {
  const { agent, context, standing } = atWork();
  context.ledger.change(({ spared }) => spared.push('here'));
  context.underway.spared = ['there'];
  expect(await agent('write here; write there')).toEqual(['here']);
  expect(sparedChanges(context, await standing())).toEqual(['there']);
});

test('a later run counts only what has been written since it was left out', async () => {
  const { context, sh, standing } = atWork('commit a; write a built; write readme built');
  leaveOut(context, (await standing()).changes);
  sh('write readme "by the user"');
  const { leftOut } = context.ledger.read();
  expect(pathsOf(countedChanges((await standing()).changes, { leftOut }))).toEqual(['readme']);
});

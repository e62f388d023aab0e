import { renameSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { QUIET_MS } from '../../src/run/checkpoints.ts';
import { BUILDS, backlog, commitAll, committableRepository, story } from '../support/backlog.ts';
import { workIn } from '../support/files.ts';
import { compiledSandbox, repository, sandbox } from '../support/fixtures.ts';
import {
  claims,
  EDITS,
  FINISHES,
  HANGS,
  history,
  reports,
  runnable,
  runnableProgram,
} from '../support/run.ts';
import { jsonLines } from '../support/sandbox.ts';
import { LOST, WIPE, withUsersWork } from '../support/users-work.ts';

const GOES_ON = reports({ status: 'active' });
const printed = async (box, ...args) => (await box.cli(args)).stdout;
const checkpoints = async (box) => JSON.parse(await printed(box, 'undo', '--list', '--json'));

test("a wipe is named in the run's result, and undo brings it all back", async () => {
  const box = withUsersWork(repository(compiledSandbox()));
  const before = workIn(box.project);
  const { run, prompt } = runnableProgram({ work: [`${WIPE}; ${GOES_ON}`, FINISHES] }, box);

  const { code, stdout } = await run();

  const named = `gone or reverted: ${LOST.join(', ')}. \`omk-ralph undo 1 --lost\``;
  expect([code, stdout]).toEqual([0, expect.stringContaining(named)]);
  expect(stdout).toContain(`Files: ${LOST.join(', ')}, work.txt.`);
  expect(prompt('work', 1)).toContain('git cannot bring back: README.md, draft.md, .env, data/.');
  expect(
    [1, 2].map((number) => prompt('work', number).includes(`since this loop began: ${LOST.join(', ')}.`)),
  ).toEqual([false, true]);
  expect(prompt('review', 1)).not.toContain('hush-hush');
  for (const command of ['status', 'log']) expect(await printed(box, command)).toContain(named);
  expect(box.read((await printed(box, 'report')).trim())).toContain('undo 1 --lost');

  expect(await printed(box, 'undo')).toMatch(
    /brought back +\.env\n +restored +README.md\n.* removed +work.txt\n/s,
  );
  expect(workIn(box.project)).toEqual(before);
  expect(await box.status()).toMatchObject({ lost_work: null, files_changed: [] });
});

test("--lost brings back the user's work, and keeps the loop's", async () => {
  const { box, run } = runnable({ work: [`${WIPE}; ${FINISHES}`] }, withUsersWork());
  const before = workIn(box.project);
  expect(jsonLines((await run('--json')).stdout).at(-1).lost_work).toEqual({
    files: LOST,
    files_count: 4,
    unkept: [],
    checkpoint: 1,
  });
  await box.cli(['undo', '1', '--lost']);
  expect(workIn(box.project)).toEqual({ ...before, 'work.txt': expect.any(String) });
});

test("an edit to the user's work, a move of it and a commit of it lose nothing", async () => {
  const work = `echo more >> README.md; mv draft.md moved.md; echo B=2 >> .env; git commit -qam x; ${claims()}`;
  const { box, run } = runnable({ work: [work] }, withUsersWork());
  await run();
  expect(await box.status()).toMatchObject({
    lost_work: null,
    files_changed: ['.env', 'README.md', 'draft.md', 'moved.md'],
  });
});

test("the diff is the loop's work alone, without ignored content, and the report has it too", async () => {
  const work = [
    `echo first >> README.md; echo B=2 >> .env; ${GOES_ON}`,
    `echo '<b>second' > new.txt; ${claims()}`,
  ];
  const { box, run } = runnable({ work }, withUsersWork());
  await run('--verify', 'touch from-the-baseline');
  box.write('later.txt', 'mine');

  const diff = await printed(box, 'diff');
  expect(diff.match(/^[+-](?![+-]).*/gm)).toEqual(['+first', '+<b>second']);
  expect(diff).toMatch(/^Not shown, as git ignores them: \.env \(changed\)\n/);
  expect(diff).not.toMatch(/hush|B=2|baseline|later/);
  const { number } = (await checkpoints(box)).find(({ iteration }) => iteration === 1);
  expect((await printed(box, 'diff', String(number))).match(/^diff .*/gm)).toEqual([
    'diff --git a/new.txt b/new.txt',
  ]);
  const page = box.read((await printed(box, 'report')).trim());
  expect(page).toMatch(/Diff: 2 files, \+2 −0.*\+first.*\+&#60;b&#62;second/s);
  expect(page).not.toContain('B=2');
});

test('undo leaves what changed after the loop, names its own among that, and can itself be undone', async () => {
  const { box, run } = runnable({ work: [`echo a > a; echo b > b; ${claims()}`] });
  await run();
  box.write('b', 'mine');
  box.write('c', 'mine');
  const before = workIn(box.project);

  const said = await printed(box, 'undo');

  expect([Object.keys(workIn(box.project)), box.read('b')]).toEqual([['b', 'c'], 'mine']);
  expect(said).toContain('Left, as changed since the loop: b\n');
  await box.cli(['undo', /undo (\d+)`/.exec(said)[1]]);
  expect(workIn(box.project)).toEqual(before);
});

test('an iteration that changes nothing has no checkpoint, and undo N goes to any other', async () => {
  const { box, run } = runnable({ work: [`${EDITS}; ${GOES_ON}`, GOES_ON, FINISHES] });
  await run();
  expect(await checkpoints(box)).toMatchObject([
    { number: 1, cause: 'start', task: 'fix it' },
    { number: 2, iteration: 1 },
    { number: 3, iteration: 3 },
  ]);
  await box.cli(['undo', '2']);
  expect(box.read('work.txt')).toBe('1\n');
});

test('what the user edits while a run is stopped is not its work', async () => {
  const blocks = reports({ status: 'blocked' });
  const { box, run } = runnable({ work: [`${EDITS}; touch first; ${blocks}`, FINISHES] });
  await run();
  box.write('work.txt', 'mine\n');
  box.write('notes', 'mine');
  await box.cli(['run', '--resume']);

  expect((await box.status()).files_changed).toEqual(['first', 'work.txt']);
  expect(await printed(box, 'undo')).toContain('while the loop was stopped: work.txt');
  expect([Object.keys(workIn(box.project)), box.read('work.txt')]).toEqual([['notes', 'work.txt'], 'mine\n']);
});

test('undo moves no branch and leaves the index, and says so if the agent committed', async () => {
  const work = `echo a > a; git add a; git commit -qm mine; ${claims()}`;
  const { box, run } = runnable({ work: [work] }, committableRepository());
  const base = box.git('rev-parse', '--short=10', 'HEAD').trim();
  await run();
  expect(await printed(box, 'undo')).toMatch(new RegExp(`undo moves no branch.*git reset ${base}`));
  expect([box.git('log', '-1', '--format=%s'), box.git('status', '--porcelain')]).toEqual([
    'mine\n',
    ' D a\n',
  ]);
});

test('undo refuses while an agent is at work, and after a kill takes back its work but no later edit', async () => {
  const box = withUsersWork(repository(compiledSandbox()));
  const before = workIn(box.project);
  const { launch, untilHanging } = runnableProgram({ work: [`${WIPE}; ${EDITS}; ${HANGS}`] }, box);
  const { child, done } = launch();
  await untilHanging();
  expect(await box.cli(['undo'])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('An agent is at work'),
  });
  expect(await printed(box, 'diff')).toContain('b/work.txt');

  child.kill('SIGKILL');
  await done;
  // A file that is moved in keeps its old time.
  box.write('../later', 'mine');
  await sleep(QUIET_MS + 100);
  renameSync(box.path('../later'), box.path('later'));

  expect((await box.status()).lost_work.files).toEqual(LOST);
  await box.cli(['undo']);
  expect(workIn(box.project)).toEqual({ ...before, later: expect.any(String) });
});

test('`git clean -x` ends the run, and what it took is still named and brought back', async () => {
  const { box, run } = runnable({ work: ['git clean -qfdx'] }, withUsersWork());
  const before = workIn(box.project);
  expect((await run()).stdout).toContain('gone or reverted: .env, data/shop.db, draft.md.');
  await box.cli(['undo']);
  expect(workIn(box.project)).toEqual(before);
});

test("in a package, undo leaves other packages alone, but for the user's lost work", async () => {
  const box = committableRepository();
  commitAll(box, 'Packages', { 'a/.omk/ralph.json': {}, 'b/one': 'old', 'b/two': 'old' });
  box.write('b/one', 'my edit');
  const { agent } = runnableProgram({ work: [] }, box);
  box.write('../agent.sh', `git reset -q --hard; echo new > ../b/two; echo a > a; ${claims()}`);
  const inPackage = (...args) => box.cli(args, { cwd: box.path('a') });

  expect((await inPackage('run', 'fix it', '--no-review', agent[0], 'sh ../../agent.sh')).stdout).toContain(
    'reverted: ../b/one.',
  );
  expect((await inPackage('undo')).stdout).toMatch(/outside the project's folder.*: \.\.\/b\/two\n/);
  expect([box.exists('a/a'), box.read('b/one'), box.read('b/two')]).toEqual([false, 'my edit', 'new\n']);
  await inPackage('undo', '--repository');
  expect(box.read('b/two')).toBe('old');
});

test.for([[[]], [['--worktree']], [['--no-commit']]])(
  "a backlog's run with %j is shown and taken back whole",
  async ([flags]) => {
    const { box, run, ticks } = backlog([story('A'), story('B')]);
    await run(...flags);
    expect((await box.status()).files_changed).toEqual(expect.arrayContaining(['A.txt', 'B.txt']));
    const cards = box
      .read((await printed(box, 'report')).trim())
      .split('<details>')
      .slice(1);
    expect(cards.map((card) => card.match(/b\/\w\.txt/g))).toEqual([['b/A.txt'], ['b/B.txt']]);
    await box.cli(['undo']);
    expect([box.exists('A.txt'), box.exists('B.txt'), ticks()]).toEqual([false, false, []]);
  },
);

test("what one story has destroyed is named at the end of the backlog's run", async () => {
  const { box, run } = backlog([story('A'), story('B')], { A: `rm .env; ${BUILDS}` });
  commitAll(box, 'Ignore', { '.gitignore': '.env\n' });
  box.write('.env', 'KEY=1');
  expect((await run('--no-worktree')).stdout).toContain('gone or reverted: .env.');
  await box.cli(['undo', '--lost']);
  expect([box.read('.env'), box.exists('A.txt')]).toEqual(['KEY=1', true]);
});

test('without git a run keeps its checks, its protection and its limits, and says what it lacks', async () => {
  const box = compiledSandbox();
  box.write(
    `${box.bin}/git`,
    '#!/bin/sh\necho "xcrun: error: invalid active developer path" >&2; exit 1\n',
    0o755,
  );
  box.write('spec', 'mine');
  const work = [`echo x > spec; ${FINISHES}`, `printf mine > spec; ${claims()}`, GOES_ON];
  const { run } = runnableProgram({ work }, box);

  const { stdout } = await run(
    '--verify',
    'test -f fixed',
    '--protect',
    'spec',
    '--max-stagnant-iterations',
    '1',
  );

  expect(stdout).toContain('git was not found');
  expect(await history(box)).toMatchObject([
    { reason: expect.stringContaining('protected'), files_changed: ['spec', 'work.txt'] },
    { outcome: 'check_failed' },
    { outcome: 'max_stagnant_iterations_reached' },
  ]);
  expect(await box.cli(['undo'])).toMatchObject({ code: 1, stdout: expect.stringContaining('Install git') });
});

test.for([
  [['undo'], 1, 'There is no checkpoint of a loop'],
  [['diff'], 1, 'There is no checkpoint of a loop'],
  [['undo', '7'], 2, 'There is no checkpoint 7'],
  [['undo', 'last'], 2, 'whole number'],
])('%j without such a checkpoint says so', async ([args, code, text]) => {
  expect(await sandbox().cli(args)).toMatchObject({ code, stderr: expect.stringContaining(text) });
});

test('status and the report say that work has been undone, until that is taken back', async () => {
  const { box, run } = runnable({ work: [`echo $n >> a; ${claims()}`] });
  const marks = async () => {
    await box.cli(['report']);
    const page = box.read('.omk/state/report.html');
    return [
      /undone/.test((await box.status()).what_next),
      page.split('undone since').length - 1,
      /\d+(?= tasks? finished)/.exec(page)[0],
    ];
  };
  await run();
  const [, safety] = /undo (\d+)`/.exec(await printed(box, 'undo'));
  expect(await marks()).toEqual([true, 1, '0']);
  await box.cli(['undo', safety]);
  expect(await marks()).toEqual([false, 0, '1']);
  await box.cli(['undo']);
  await run();
  expect(await marks()).toEqual([false, 1, '1']);
  await run();
  const [, beforeAll] = /undo (\d+)`/.exec(await printed(box, 'undo', '1'));
  expect(await marks()).toEqual([true, 3, '0']);
  await box.cli(['undo', beforeAll]);
  expect(await marks()).toEqual([false, 1, '2']);
});

test.for([
  ['is called undone, though it removed a draft of its own', true],
  ['is not, where that undo was taken back', false],
])('a loop %s', async ([, isUndone]) => {
  const { box, run } = runnable({ work: ['touch a draft', `rm draft; ${claims()}`] });
  await run();
  const { number } = (await checkpoints(box)).at(-1);
  await box.cli(['undo']);
  if (!isUndone) await box.cli(['undo', String(number)]);
  expect(/undone/.test((await box.status()).what_next)).toBe(isUndone);
});

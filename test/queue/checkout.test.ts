import { expect, test } from 'vitest';
import {
  BUILDS,
  backlog,
  commitAll,
  FAILS,
  filesOf,
  HANGS,
  kill,
  OMK_RALPH,
  story,
} from '../support/backlog.ts';
import { claims } from '../support/run.ts';
import { until } from '../support/sandbox.ts';

const HERE = '--no-worktree';
const OWN = ['prd.json', 'progress.txt'];
const HANGS_AT_FIRST = `if [ $n = 1 ]; then echo half > half; ${HANGS}; fi; ${BUILDS}`;
const writesBacklog = (...stories) => `echo '${JSON.stringify({ userStories: stories })}' > prd.json`;

test("uncommitted changes of the user's are named, and nothing starts", async () => {
  const { box, run, calls } = backlog([story('A')]);
  box.write('README.md', 'mine');
  box.write('notes/new.md', 'mine');
  expect(await run(HERE)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('README.md, notes/new.md. Commit or stash'),
  });
  expect([calls(), box.read('README.md')]).toEqual([[], 'mine']);
});

test.for([[['--parallel', '2']], [['--pr']]])('it cannot go with %j', async ([flags]) => {
  expect((await backlog([story('A')]).run(HERE, ...flags)).code).toBe(2);
});

test.for([
  ['a commit', 'touch early; git add early; git commit -qm Early', ':', 'has moved from', ['Early']],
  ['another branch', 'git switch -qc other', 'git switch -q -', 'has left', []],
  ['an open merge', 'git rev-parse HEAD > .git/MERGE_HEAD', 'rm .git/MERGE_HEAD', 'middle of a merge', []],
])(
  '%s in mid-story stops the run, stays as it is, and the story goes on',
  async ([, step, remedy, told, kept]) => {
    const { box, run, commits, calls } = backlog([story('A')], { A: `${step}; ${BUILDS}` });
    expect(await run(HERE)).toMatchObject({ code: 1, stderr: expect.stringContaining(told) });
    await box.start('sh', ['-c', remedy]).done;

    expect((await box.cli(['run', '--resume'])).code).toBe(0);

    expect([commits(), filesOf(box), calls()]).toEqual([[...kept, 'A: Build A'], ['A.txt', ...OWN], ['A']]);
  },
);

test("an agent's tick is taken away, also where it has then switched branch", async () => {
  const { run, ticks } = backlog([story('A')], {
    A: `${writesBacklog(story('A', { passes: true }))}; git switch -qc other`,
  });
  expect([(await run(HERE)).code, ticks()]).toEqual([1, []]);
});

test('a story that is added by hand is done, but a tick and an edit of the terms are undone', async () => {
  const { box, run, ticks, calls } = backlog([story('A'), story('B', FAILS)], {
    A: `${writesBacklog(story('A'), story('B', { ...FAILS, passes: true }), story('C'))}; ${BUILDS}`,
    B: `${writesBacklog(story('A', { passes: true }), story('B'), story('C'))}; echo '{}' > .omk/ralph.json; ${BUILDS}`,
  });
  const { stdout } = await run(HERE, '--max-attempts', '1');
  expect([calls(), ticks(), box.exists('.omk/ralph.json')]).toEqual([['A', 'B', 'C'], ['A', 'C'], false]);
  expect(box.read(/prd\.json was undone; it is kept in (\S+)\./.exec(stdout)[1])).not.toContain('WRONG');
});

test('`story edit` reaches a story at work', async () => {
  const { run, ticks } = backlog([story('A')], {
    A: `${OMK_RALPH} story edit A --verify 'exit 7'; ${BUILDS}`,
  });
  expect([(await run(HERE, '--max-attempts', '1')).code, ticks()]).toEqual([3, []]);
});

test("after a cancel, a new run refuses the user's edits since, and --resume takes them", async () => {
  const { box, run, commits } = backlog([story('A'), story('B')], { A: HANGS_AT_FIRST });
  const done = run(HERE);
  await until(() => box.exists('../hanging'));
  await box.cli(['cancel']);
  await done;

  box.write('mine', '');
  expect((await run(HERE)).stderr).toContain('uncommitted changes: mine. ');
  expect((await box.cli(['run', '--resume'])).code).toBe(0);
  expect([commits(), filesOf(box, 'HEAD~')]).toEqual([
    ['A: Build A', 'B: Build B'],
    ['A.txt', 'half', 'mine', ...OWN],
  ]);
});

test('a run in a copy takes over a story that was stopped in the checkout', async () => {
  const { box, run, dirt } = backlog([story('A')], {
    A: `if [ $n = 1 ]; then touch half .omk/state/STOP; else ${BUILDS}; fi`,
  });
  await run(HERE);
  expect([(await run()).code, filesOf(box), dirt()]).toEqual([0, ['A.txt', 'half', ...OWN], '']);
});

test("after a crash, the user's commits and edits of the backlog count, but no tick does", async () => {
  const setup = backlog([story('A')], { A: HANGS_AT_FIRST });
  const { box, run, commits } = setup;
  await kill(setup, HERE);
  box.write('prd.json', { userStories: [story('A', { passes: true }), story('B')] });
  box.git('commit', '-qm', 'Mine', '--allow-empty');
  expect((await run(HERE)).stderr).toContain('uncommitted changes: half. ');

  expect([(await box.cli(['run', '--resume'])).code, commits()]).toEqual([
    0,
    ['Mine', 'A: Build A', 'B: Build B'],
  ]);
});

test("what a parked story's own .gitignore hid is not in the next commit, and blocks no run", async () => {
  const { box, run } = backlog([story('A', FAILS), story('B')], {
    A: `echo .env > .gitignore; echo key > .env; ${BUILDS}`,
    B: `git add --all; ${BUILDS}`,
  });
  await run(HERE, '--max-attempts', '1');
  expect([filesOf(box), filesOf(box, 'ralph-parked/A')]).toEqual([
    ['B.txt', ...OWN],
    ['.gitignore', 'A.txt'],
  ]);
  expect([box.read('.env'), (await run(HERE, '--max-attempts', '1')).code]).toEqual(['key\n', 3]);
});

test('work that is stashed after its checks gets no tick until it is back', async () => {
  const stashesOnce = `[ ! -f A.txt ] || [ -f "$OUT/stashed" ] || { touch "$OUT/stashed"; git stash -qu -- A.txt; }`;
  const { box, run, calls } = backlog([story('A', { validationCommand: stashesOnce })]);
  expect([(await run(HERE, '--max-attempts', '1')).code, filesOf(box), calls()]).toEqual([
    0,
    ['A.txt', ...OWN],
    ['A', 'A'],
  ]);
});

test("with --no-commit, a parked branch has neither the user's files nor an earlier story's", async () => {
  const { box, run } = backlog([story('A'), story('B', FAILS)]);
  box.write('private', 'mine');
  await run('--no-commit', '--max-attempts', '1');
  expect([filesOf(box, 'ralph-parked/B'), box.read('private'), box.read('A.txt')]).toEqual([
    ['B.txt'],
    'mine',
    'A\n',
  ]);
});

test.for([[[]], [[HERE]]])(
  "after the agent's `git clean -fdx` the cause is named, and the run goes on (%j)",
  async ([flags]) => {
    const { box, run, commits } = backlog([story('A'), story('B')], {
      A: `[ $n = 2 ] || { git clean -qfdx; exit; }; touch A.txt; ${claims()}`,
    });
    expect(await run(...flags)).toMatchObject({ code: 1, stderr: expect.stringContaining('git clean -x') });
    expect([(await box.cli(['run', '--resume'])).code, commits()]).toEqual([0, ['A: Build A', 'B: Build B']]);
  },
);

test("a git hook's refusal goes back to the agent, and leaves no tick", async () => {
  const { box, run, ticks, prompt, dirt } = backlog([story('A')]);
  commitAll(box, 'Plan');
  box.write('.git/hooks/pre-commit', '#!/bin/sh\necho TOO UGLY; exit 1\n', 0o755);
  await run(HERE, '--max-attempts', '2');
  expect([prompt('A', 2), ticks(), dirt()]).toEqual([expect.stringContaining('TOO UGLY'), [], '']);
});

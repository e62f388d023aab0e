import { rmSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { BUILDS, backlog, commitAll, filesOf, story, USERS_GIT } from '../support/backlog.ts';
import { shellQuote, until } from '../support/sandbox.ts';

const OWN = ['prd.json', 'progress.txt'];

test('the refusal over uncommitted changes names --worktree, under which the user goes on working', async () => {
  const commits = `touch "$OUT/project/mine"; ${USERS_GIT} add mine; ${USERS_GIT} commit -qm Mine mine`;
  const setup = backlog([story('A'), story('B')], { A: `${commits}; ${BUILDS}` });
  const { box, run, dirt } = setup;
  box.write('README.md', 'edited');
  box.write('staged', '');
  box.git('add', 'staged');
  expect((await run()).stderr).toContain('--worktree');

  expect((await run('--worktree')).code).toBe(0);

  expect([setup.commits(), filesOf(box, 'HEAD~')]).toEqual([
    ['Mine', 'A: Build A', 'B: Build B'],
    ['A.txt', ...OWN],
  ]);
  expect([dirt(), box.read('README.md'), box.read('B.txt')]).toEqual([
    ' M README.md\nA  staged\n',
    'edited',
    'B\n',
  ]);
});

test('a story that would write over an ignored file is parked, and the next lands', async () => {
  const { box, run, ticks } = backlog([story('A'), story('B')], {
    A: `echo agents > local; : > .gitignore; ${BUILDS}`,
  });
  commitAll(box, 'Ignore', { '.gitignore': 'local\n' });
  box.write('local', 'mine');
  expect(await run('--worktree')).toMatchObject({
    code: 3,
    stdout: expect.stringContaining('would write over'),
  });
  expect([box.read('local'), ticks(), box.git('show', 'ralph-parked/A:A.txt')]).toEqual([
    'mine',
    ['B'],
    'A\n',
  ]);
});

test("a worktree is out of the project's folder, has what `copy` lists, and finds the project's packages", async () => {
  const requires = `${shellQuote(process.execPath)} -e 'require("left-pad")'`;
  const { box, run } = backlog([story('A', { validationCommand: `${requires} && grep key .env` })], {
    A: `find "$OUT/project" -name README.md > "$OUT/seen"; ${BUILDS}`,
  });
  commitAll(box, 'Ignore', { '.gitignore': '.env\nnode_modules\n' });
  box.write('node_modules/left-pad/index.js', '');
  box.write('.env', 'key');
  box.write('.omk/ralph.json', { copy: ['.env', 'mistyped'] });
  const { code, stdout } = await run('--worktree');
  expect([code, box.read('../seen'), filesOf(box)]).toEqual([
    0,
    `${box.project}/README.md\n`,
    ['A.txt', ...OWN],
  ]);
  expect([
    stdout.match(/"copy" names mistyped/g).length,
    box.exists('node_modules/left-pad/index.js'),
  ]).toEqual([1, true]);
});

test('hooks that a worktree lacks are named, and run once `copy` brings them', async () => {
  const { box, run } = backlog([story('A'), story('B')]);
  box.write('.husky/_/.gitignore', '*');
  box.write('.husky/_/pre-commit', '#!/bin/sh\ntouch "$OUT/hooked"\n', 0o755);
  box.git('config', 'core.hooksPath', '.husky/_');
  expect((await run('--worktree', '--once')).stdout).toContain('hooks in .husky/_ do not run');
  box.write('.omk/ralph.json', { copy: ['.husky/_'] });
  expect([(await run('--worktree')).stdout.includes('do not run'), box.exists('../hooked')]).toEqual([
    false,
    true,
  ]);
});

test("the user's edit of the backlog counts, but not a tick, and a story whose commit was reset is done again", async () => {
  const edited = JSON.stringify({
    userStories: [story('A', { passes: true }), story('B'), story('C', { passes: true }), story('D')],
  });
  const { run, commits, ticks } = backlog([story('A'), story('B'), story('C')], {
    B: `${USERS_GIT} reset -q --hard HEAD~; echo '${edited}' > "$OUT/project/prd.json"; ${BUILDS}`,
  });
  await run('--worktree');
  expect([commits(), ticks()]).toEqual([
    ['B: Build B', 'A: Build A', 'C: Build C', 'D: Build D'],
    ['A', 'B', 'C', 'D'],
  ]);
});

test.for([
  ['the files cannot be written', '[ "$2 $3" = "read-tree -m" ]', ':', []],
  ['the files are half written', '[ "$2 $3" = "read-tree -m" ]', 'echo A > A.txt', []],
  ['the branch has just moved', '[ "$2" = update-ref ]', 'git "$@"', ['A: Build A']],
])(
  'a landing that fails when %s leaves no false tick, and no story lands twice',
  async ([, when, first, landed]) => {
    const { box, run, commits, ticks, dirt } = backlog([story('A')]);
    commitAll(box, 'Plan');
    const shim = `#!/bin/sh\nPATH=/usr/bin:/bin\nif ${when} && [ ! -f ~/failed ]; then touch ~/failed; ${first}; exit 128; fi\nexec git "$@"\n`;
    box.write(`${box.bin}/git`, shim, 0o755);

    expect((await run('--worktree')).code).toBe(1);
    expect([commits(), ticks().length, dirt()]).toEqual([['Plan', ...landed], landed.length, '']);

    expect([(await box.cli(['run', '--resume'])).code, commits()]).toEqual([0, ['Plan', 'A: Build A']]);
  },
);

test("a landing waits for the user's git command, and for an edit of the backlog to be finished", async () => {
  const { box, run } = backlog([story('A')], {
    A: `(cd "$OUT/project"; touch .git/index.lock; echo '{' > prd.json); ${BUILDS}`,
  });
  const whole = box.read('prd.json');
  const done = run('--worktree', '--verify', '[ ! -f A.txt ] || touch "$OUT/checked"');
  await until(() => box.exists('../checked'));
  await sleep(500);
  box.write('prd.json', whole);
  rmSync(box.path('.git/index.lock'));
  expect([(await done).code, filesOf(box)]).toEqual([0, ['A.txt', ...OWN]]);
});

test('work that has met a conflict stays reachable', async () => {
  const conflicts = `echo mine > "$OUT/project/README.md"; ${USERS_GIT} commit -qm Mine README.md; echo first > README.md`;
  const { box, run } = backlog([story('A')], { A: `[ $n = 2 ] || { ${conflicts}; }; ${BUILDS}` });
  await run('--worktree');
  expect(box.git('log', '--all', '-p')).toContain('+first');
});

test("after the user's `git clean -fdx` the cause is named, the backlog is back, and the run goes on", async () => {
  const { box, run } = backlog([story('A')], {
    A: `[ $n = 2 ] || { ${USERS_GIT} clean -qfdx; sleep 300; }; ${BUILDS}`,
  });
  expect((await run('--worktree')).stdout).toContain('git clean -x');
  expect((await box.cli(['run', '--resume'])).code).toBe(0);
});

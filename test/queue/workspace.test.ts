import { readdirSync, rmSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import {
  asUser,
  BUILDS,
  backlog,
  commitAll,
  FAILS,
  filesOf,
  HANGS,
  kill,
  story,
  USERS_GIT,
} from '../support/backlog.ts';
import { shellQuote, until } from '../support/sandbox.ts';

const OWN = ['prd.json', 'progress.txt'];
const NODE = shellQuote(process.execPath);

test('the user goes on working, and their checkout changes only when a story lands', async () => {
  const commits = asUser('touch mine; git add mine; git commit -qm Mine mine; ls > "$OUT/seen"');
  const setup = backlog([story('A'), story('B')], { A: `${BUILDS}; ${commits}; ls > "$OUT/copied"` });
  const { box, run, dirt } = setup;
  box.write('README.md', 'edited');
  box.write('staged', '');
  box.git('add', 'staged');

  expect(await run()).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('changes: README.md, staged.'),
  });

  expect([setup.commits(), filesOf(box, 'HEAD~')]).toEqual([
    ['Mine', 'A: Build A', 'B: Build B'],
    ['A.txt', ...OWN],
  ]);
  expect([dirt(), box.read('README.md'), box.read('B.txt')]).toEqual([
    ' M README.md\nA  staged\n',
    'edited',
    'B\n',
  ]);
  expect([box.read('../seen'), box.read('../copied')]).toEqual([
    expect.not.stringContaining('A.txt'),
    'A.txt\nREADME.md\nprd.json\n',
  ]);
  expect(readdirSync(`${box.ralphHome}/workspaces`)).toEqual([]);
});

test("a copy has the project's ignored files and what `copy` lists, and nothing there leads back", async () => {
  const check = `${NODE} -e 'require("left-pad")' && grep key .env && ls draft && sh test.sh`;
  const { box, run } = backlog([story('A', { validationCommand: check })], {
    A: `echo spoilt >> .env; echo 1 > node_modules/left-pad/index.js; echo true >> test.sh; ${BUILDS}`,
  });
  const script = `ls ${box.project}/A.txt || exit 1\n`;
  commitAll(box, 'Ignore', { '.gitignore': '.env\nnode_modules\n', 'test.sh': script });
  for (const path of ['node_modules/left-pad/index.js', '.env', 'draft']) box.write(path, '// key\n');
  box.write('.omk/ralph.json', { copy: ['draft', 'mistyped'] });

  const { code, stdout } = await run();

  expect([code, filesOf(box), box.read('test.sh')]).toEqual([
    0,
    ['A.txt', ...OWN, 'test.sh'],
    `${script}true\n`,
  ]);
  expect(['.env', 'node_modules/left-pad/index.js'].map(box.read)).toEqual(['// key\n', '// key\n']);
  expect(stdout.match(/"copy" names mistyped/g)).toHaveLength(1);
});

test('what the agent does with git there does not matter', async () => {
  const acts = [
    'git switch -qc mine; touch early; git add early; git commit -qm Early -m "Ralph-Story: A"',
    'git push -q origin HEAD:main; git pull -q; git branch -qD other; git tag v9',
    `git config core.fsmonitor 'touch "$OUT/trusted"'; git config filter.x.clean 'touch "$OUT/trusted"; cat'`,
    "echo '* filter=x' > .git/info/attributes; git rev-parse HEAD > .git/MERGE_HEAD",
  ];
  const { box, run, commits } = backlog([story('A'), story('B')], {
    A: `${acts.join('; ')}; ${BUILDS}`,
    B: `git status --short > "$OUT/status"; git log --format=%s > "$OUT/log"; rm -rf .git; ${BUILDS}`,
  });
  box.git('branch', 'other');
  box.git('clone', '-q', '--bare', '.', '../origin');
  box.git('remote', 'add', 'origin', '../origin');
  box.write('.git/hooks/pre-commit', '#!/bin/sh\ngit status\n', 0o755);
  const refs = () =>
    box.git('for-each-ref', '--format=%(refname)') + box.git('-C', '../origin', 'for-each-ref');
  const before = refs();

  expect((await run('--verify', 'true')).code).toBe(0);

  expect([commits(), filesOf(box, 'HEAD~')]).toEqual([
    ['A: Build A', 'B: Build B'],
    ['A.txt', 'early', ...OWN],
  ]);
  expect([refs(), box.exists('../trusted')]).toEqual([before, false]);
  expect([box.read('../status'), box.read('../log')]).toEqual(['', 'A: Build A\nBegin\n']);
});

test("a commit of the user's stays when the agent resets", async () => {
  const { box, run, commits } = backlog([story('A')], {
    A: `${asUser('touch mine; git add mine; git commit -qm Mine')}; git reset -q --hard; ${BUILDS}`,
  });
  box.git('config', 'core.logAllRefUpdates', 'false');
  rmSync(box.path('.git/logs'), { recursive: true });
  await run();
  expect([commits(), box.exists('mine')]).toEqual([['Mine', 'A: Build A'], true]);
});

test.for([
  ['an ignored file', 'echo agents > local; git rm -q .gitignore', asUser('echo mine > local')],
  ['an edit', 'echo agents > README.md', asUser('echo mine | tee local README.md')],
  ['a file where a folder must go', 'mkdir local; touch local/a', asUser('echo mine > local')],
])('a story that would write over %s is parked, and the next lands', async ([, work, users]) => {
  const { box, run, ticks, dirt } = backlog([story('A'), story('B')], { A: `${work}; ${users}; ${BUILDS}` });
  commitAll(box, 'Ignore', { '.gitignore': work.includes('rm') ? 'local\n' : '' });
  expect(await run()).toMatchObject({
    code: 3,
    stdout: expect.stringMatching(/would write over.*: (local|README)/),
  });
  expect([box.read('local'), ticks(), box.git('show', 'ralph-parked/A:A.txt')]).toEqual([
    'mine\n',
    ['B'],
    'A\n',
  ]);
  expect(dirt()).not.toContain('prd.json');
});

test('hooks in an ignored folder run in the copy, and may add to the message', async () => {
  const { box, run } = backlog([story('A')]);
  box.write('.husky/_/.gitignore', '*');
  box.write(
    '.husky/_/commit-msg',
    '#!/bin/sh\necho "Seen: $(git diff --cached --name-only A.txt)" >> "$1"\n',
    0o755,
  );
  box.git('config', 'core.hooksPath', '.husky/_');
  await run();
  expect(box.git('log', '-1', '--format=%B')).toContain('Seen: A.txt');
});

test('a check that fails only in the copy is named before any model call', async () => {
  const { box, run, calls } = backlog([story('A')]);
  box.write('untracked', '');
  expect(await run('--verify', 'ls untracked')).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/passes in your checkout.*"setup".*--no-worktree/),
  });
  box.write('.omk/ralph.json', { setup: 'touch untracked' });
  expect([calls(), (await box.cli(['run', '--resume'])).code, filesOf(box)]).toEqual([
    [],
    0,
    ['A.txt', ...OWN],
  ]);
});

test.for(['1', '2'])(
  'what a story installs is there for later ones and the final checks (--parallel %s)',
  async (count) => {
    const installs =
      'echo "node_modules\n.env" > .gitignore; mkdir -p node_modules/pad; touch node_modules/pad/index.js .env';
    const needsIt = { validationCommand: `${NODE} -e 'require("pad")'` };
    const later = { ...needsIt, dependsOn: ['A'] };
    const { box, run, calls } = backlog(
      [story('A', needsIt), story('B', { ...later, ...FAILS }), story('C', later), story('D', later)],
      {
        A: `${installs}; ${BUILDS}`,
        B: `rm -r node_modules; ${BUILDS}`,
      },
    );

    const { stdout } = await run('--parallel', count, '--max-attempts', '1');

    expect([calls().sort(), stdout]).toEqual([
      ['A', 'B', 'C', 'D'],
      expect.stringContaining('3 passed, 1 left open'),
    ]);
    expect(stdout).toMatch(/lacks what the stories put in node_modules\/.*`npm install`.*wrote \.env/s);
    expect([box.exists('node_modules'), box.exists('.omk/state/ignored/.env')]).toEqual([false, true]);
  },
);

test('a workspace is made and set up once for all its stories', async () => {
  const { box, run } = backlog(['A', 'B', 'C'].map((id) => story(id)));
  box.write('.omk/ralph.json', { setup: 'echo ran >> "$OUT/setups"', verify: ['true'] });
  const { stdout } = await run();
  expect([stdout.match(/Copying the project/g).length, box.read('../setups')]).toEqual([1, 'ran\n']);
});

test('a story that the user adds by hand is done, their tick counts, and one whose commit they reset is done again', async () => {
  const edited = JSON.stringify({
    userStories: [story('A'), story('B'), story('C', { passes: true }), story('D')],
  });
  const { box, run, commits, ticks } = backlog([story('A'), story('B'), story('C')], {
    B: `${asUser(`git reset -q --hard HEAD~; echo '${edited}' > prd.json`)}; ${BUILDS}`,
  });
  commitAll(box, 'Plan');
  await run();
  expect([commits(), ticks()]).toEqual([
    ['Plan', 'B: Build B', 'A: Build A', 'D: Build D'],
    ['A', 'B', 'C', 'D'],
  ]);
});

test.for([
  ['before git has changed anything', ':', []],
  ['once the branch has moved', 'git "$@"', ['A: Build A']],
])('a landing that fails %s leaves no false tick, and no story is done twice', async ([, first, landed]) => {
  const { box, run, commits, calls, ticks, dirt } = backlog([story('A')]);
  commitAll(box, 'Plan');
  const fails = `case "$*" in *--ff-only*) [ -f ~/failed ] || { touch ~/failed; ${first}; exit 128; };; esac`;
  box.write(`${box.bin}/git`, `#!/bin/sh\nPATH=/usr/bin:/bin\n${fails}\nexec git "$@"\n`, 0o755);

  expect((await run()).code).toBe(1);
  expect([commits(), ticks().length, dirt()]).toEqual([['Plan', ...landed], landed.length, '']);

  expect([(await box.cli(['run', '--resume'])).code, commits(), calls()]).toEqual([
    0,
    ['Plan', 'A: Build A'],
    ['A'],
  ]);
});

test("a landing waits for the user's git command, and for an edit of the backlog to be finished", async () => {
  const { box, run } = backlog([story('A')], {
    A: `${asUser("touch .git/index.lock; echo '{' > prd.json")}; ${BUILDS}`,
  });
  const whole = box.read('prd.json');
  const done = run('--verify', '[ ! -f A.txt ] || touch "$OUT/checked"');
  await until(() => box.exists('../checked'));
  await sleep(500);
  box.write('prd.json', whole);
  rmSync(box.path('.git/index.lock'));
  expect([(await done).code, filesOf(box)]).toEqual([0, ['A.txt', ...OWN]]);
});

test.for([[[]], [['--no-worktree']]])(
  "the run after a crash leaves the user's index.lock alone (%j)",
  async ([flags]) => {
    const setup = backlog([story('A')], { A: `rm -f "$OUT/hanging"; ${HANGS}` });
    const { box } = setup;
    await kill(setup, ...flags);
    box.write('.git/index.lock', 'mine');
    rmSync(box.path('../hanging'));
    await kill(setup, '--resume', ...flags);
    expect(box.read('.git/index.lock')).toBe('mine');
  },
);

test('after a conflict the rest of the work stays, and the first attempt can be reached', async () => {
  const conflicts = `${asUser('echo mine > README.md; git commit -qm Mine README.md')}; echo first | tee README.md other`;
  const { box, run } = backlog([story('A')], { A: `[ $n = 2 ] || { ${conflicts}; }; ${BUILDS}` });
  await run();
  expect([filesOf(box), box.read('README.md')]).toEqual([['A.txt', 'other', ...OWN], 'mine\n']);
  expect(box.git('log', '--all', '-p', '--', 'README.md')).toContain('+first');
});

test("after the user's `git clean -fdx` the cause is named, the backlog is back, and the run goes on", async () => {
  const { box, run } = backlog([story('A')], {
    A: `[ $n = 2 ] || { ${USERS_GIT} clean -qfdx; sleep 300; }; ${BUILDS}`,
  });
  expect((await run()).stdout).toContain('git clean -x');
  expect((await box.cli(['run', '--resume'])).code).toBe(0);
});

test('`status` shows where a story is at work, and what it has been told, also after a stop', async () => {
  const { box, run, prompt } = backlog([story('A')], {
    A: `[ $n = 2 ] || { pwd > "$OUT/folder"; ${HANGS}; }; ${BUILDS}`,
  });
  const done = run();
  await until(() => box.exists('../hanging'));
  await box.cli(['steer', 'use tabs']);
  await until(async () => (await box.status()).messages.length > 0);
  expect((await box.status()).notices).toContain(`A is at iteration 1, in ${box.read('../folder').trim()}.`);
  await box.cli(['cancel']);
  await done;
  await box.cli(['run', '--resume']);
  expect(prompt('A', 2)).toContain('use tabs');
});

test.for([
  ['echo agents > tool', 'mkdir tool; touch tool/a', 'tool/a'],
  ['mkdir tool; touch tool/a', 'echo mine > tool', 'tool'],
])('`%s` is a conflict with a commit of `%s`', async ([work, users, kept]) => {
  const first = `${work}; ${asUser(`${users}; git add tool; git commit -qm Mine`)}`;
  const { box, run, prompt } = backlog([story('A')], { A: `[ $n = 2 ] || { ${first}; }; ${BUILDS}` });
  await run();
  expect([box.git('ls-files', 'tool'), prompt('A', 2)]).toEqual([
    `${kept}\n`,
    expect.stringContaining('conflicts'),
  ]);
});

test.for([[[]], [['--no-worktree']]])(
  "after a crash, another backlog's commit of the same id is not taken for the story's (%j)",
  async ([flags]) => {
    const setup = backlog([story('A')]);
    const { box } = setup;
    box.write('.git/hooks/pre-commit', `#!/bin/sh\n[ -f "$OUT/hanging" ] || { ${HANGS}; }\n`, 0o755);
    await kill(setup, ...flags);
    box.write('other', '');
    box.git('add', 'other');
    box.git('commit', '-qm', 'Other\n\nRalph-Story: A', 'other');
    await box.cli(['run', '--resume']);
    expect(filesOf(box)).toEqual(['A.txt', ...OWN]);
  },
);

test("a file that names the project keeps the user's spelling through an edit, a kill and another's commit", async () => {
  const edits = `echo "also $PWD/b" >> conf; touch .env; mkdir -p node_modules/pad; ${HANGS}`;
  const setup = backlog([story('A', { validationCommand: 'ls .env node_modules/pad' })], {
    A: `if [ $n = 1 ]; then ${edits}; fi; grep -c "$PWD" conf > "$OUT/count"; ${asUser('git commit -qm Mine --allow-empty')}; ${BUILDS}`,
  });
  const { box } = setup;
  commitAll(box, 'Conf', { conf: 'cd ~/../project/a\n', '.gitignore': '.env\nnode_modules\n' });
  await kill(setup);
  // What it had made that git ignores is there again, too.
  expect([(await box.cli(['run', '--resume'])).code, box.read('../count')]).toEqual([0, '2\n']);
  expect(box.git('show', 'HEAD:conf')).toBe(`cd ~/../project/a\nalso ${box.project}/b\n`);
});

test("a story that the user's edit was in the way of lands once that has gone, with no further work", async () => {
  const { box, run, calls, commits } = backlog([story('A')], { A: `echo agents > README.md; ${BUILDS}` });
  box.write('README.md', 'mine');
  expect((await run()).stdout).toContain('Next: To go on, run `omk-ralph run --resume`.');
  box.git('checkout', 'README.md');
  expect([(await box.cli(['run', '--resume'])).code, calls(), commits()]).toEqual([0, ['A'], ['A: Build A']]);
});

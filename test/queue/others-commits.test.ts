import { expect, test } from 'vitest';
import {
  BUILDS,
  backlog,
  commitAll,
  FAILS,
  filesOf,
  HANGS,
  kill,
  runReviewed,
  story,
  USERS_GIT,
} from '../support/backlog.ts';
import { claims } from '../support/run.ts';

const HANGS_AT_FIRST = `if [ $n = 1 ]; then echo half > half; ${HANGS}; fi; ${BUILDS}`;
const usersCommit = (name) =>
  `touch "$OUT/project/${name}"; ${USERS_GIT} add ${name}; ${USERS_GIT} commit -qm ${name} ${name}`;
const OWN = ['prd.json', 'progress.txt'];

/** A branch `other`, which has lost README.md and differs in `shared`. */
function withOtherBranch(box) {
  commitAll(box, 'Shared', { shared: 'first\n' });
  box.git('switch', '-qc', 'other');
  box.git('rm', '-q', 'README.md');
  commitAll(box, 'Other', { shared: 'other\n' });
  box.git('switch', '-q', '-');
  commitAll(box, 'Ours', { shared: 'ours\n' });
  return box.git('branch', '--show-current').trim();
}

test.for([
  ['passes', {}, ['A: Build A']],
  ['is parked', FAILS, []],
])('commits that were pulled after a kill stay as they are when the story %s', async ([, fields, landed]) => {
  const setup = backlog([story('A', fields)], { A: HANGS_AT_FIRST });
  const { box, commits, prompt } = setup;
  box.git('clone', '-q', '.', '../teammate');
  box.write('../teammate/theirs', 'theirs');
  box.git('-C', '../teammate', 'add', '.');
  box.git('-C', '../teammate', 'commit', '-qm', 'Theirs', '--date', '2001-01-01');
  await kill(setup, '--max-attempts', '1');
  box.git('pull', '-q', '../teammate');

  await box.cli(['run', '--resume']);

  expect([commits(), box.read('theirs')]).toEqual([['Theirs', ...landed], 'theirs']);
  expect(filesOf(box, landed.length > 0 ? 'HEAD' : 'ralph-parked/A')).toEqual([
    'A.txt',
    'half',
    ...(landed.length > 0 ? OWN : []),
  ]);
  expect(prompt('A', 2)).toContain('Their changes are not yours');
});

test('stories and a check that the user commits after a kill both count', async () => {
  const setup = backlog([story('A')], { A: HANGS_AT_FIRST });
  const { box, run, commits } = setup;
  await kill(setup);
  box.write('prd.json', { userStories: [story('A'), story('B')] });
  box.write('.omk/ralph.json', { verify: ['touch "$OUT/checked"'] });
  box.git('add', 'prd.json', '.omk/ralph.json');
  box.git('commit', '-qm', 'More');

  expect((await run()).code).toBe(0);

  expect([commits(), box.exists('../checked')]).toEqual([['More', 'A: Build A', 'B: Build B'], true]);
  expect(box.read('.omk/ralph.json')).toContain('checked');
});

test("after a kill, the agent's edit of the settings is undone, and the user's edit of the backlog stays", async () => {
  const setup = backlog([story('A')], { A: `[ $n = 2 ] || echo '{}' > .omk/ralph.json; ${HANGS_AT_FIRST}` });
  const { box, run, ticks } = setup;
  box.write('.omk/ralph.json', { verify: ['true'] });
  await kill(setup);
  box.write('prd.json', { userStories: [story('A'), story('B')] });
  await run();
  expect([ticks(), JSON.parse(box.read('.omk/ralph.json'))]).toEqual([['A', 'B'], { verify: ['true'] }]);
});

test("a user's commit in mid-story stays, and the agent's on top of it is folded in", async () => {
  const { box, run, commits } = backlog([story('A')], {
    A: `${usersCommit('mine')}; touch early; git add early; git commit -qm Early; ${BUILDS}`,
  });
  expect((await run()).stdout).toContain("not the agent's stay");
  expect([commits(), filesOf(box)]).toEqual([
    ['mine', 'A: Build A'],
    ['A.txt', 'early', ...OWN],
  ]);
});

test('a commit that the agent drops comes back with its files, and the agent is told', async () => {
  const { box, run, commits, prompt } = backlog([story('A'), story('B')], {
    B: `[ $n = 2 ] || git reset -q --hard HEAD~; ${BUILDS}`,
  });
  expect((await run()).code).toBe(0);
  expect([commits(), box.git('show', 'HEAD:A.txt')]).toEqual([['A: Build A', 'B: Build B'], 'A\n']);
  expect(prompt('B', 2)).toContain('away from its commit');
});

test('a commit in mid-story that changes the backlog is kept, and stops the run until the user goes on', async () => {
  const more = JSON.stringify({ userStories: [story('A'), story('B')] });
  const { box, run, ticks } = backlog([story('A')], {
    A: `[ $n = 2 ] || { echo '${more}' > prd.json; ${usersCommit('prd.json')}; }; ${BUILDS}`,
  });
  expect(await run()).toMatchObject({ code: 1, stderr: expect.stringContaining('which changes prd.json') });
  expect([(await box.cli(['run', '--resume'])).code, ticks()]).toEqual([0, ['A', 'B']]);
});

test('when the user switches branch in mid-story, both branches stay as they are and the work is kept', async () => {
  const { box, run, dirt } = backlog([story('A')], { A: `${USERS_GIT} switch -q other; ${BUILDS}` });
  const home = withOtherBranch(box);
  const tips = box.git('rev-parse', home, 'other');

  expect(await run()).toMatchObject({ code: 1, stderr: expect.stringContaining(`has left ${home}`) });

  expect([box.git('rev-parse', home, 'HEAD'), dirt()]).toEqual([tips, '?? A.txt\n']);
  expect(filesOf(box, 'ralph-parked/A')).toEqual(['A.txt']);
  expect((await box.cli(['run', '--resume'])).stderr).toContain('Switch back');
  box.git('switch', '-q', home);
  expect([(await box.cli(['run', '--resume'])).code, filesOf(box)]).toEqual([0, ['A.txt', ...OWN]]);
});

test.for([
  ['switches branch', 'git switch -q other', 'git switch -q HOME', 'has left'],
  ['leaves a merge open', 'git merge other', 'git merge --abort', 'middle of a merge'],
])('an agent that %s is sent back, and nothing is mixed', async ([, step, remedy, told]) => {
  const { box, run, prompt } = backlog([story('A')], {
    A: `if [ $n = 1 ]; then ${step}; else ${remedy.replace('HOME', '$(cat "$OUT/home-branch")')}; fi; ${BUILDS}`,
  });
  box.write('../home-branch', withOtherBranch(box));
  expect([(await run()).code, filesOf(box), box.read('shared')]).toEqual([0, ['A.txt', ...OWN], 'ours\n']);
  expect(prompt('A', 2)).toContain(told);
});

test('work that is stashed after its checks gets no tick until it is back', async () => {
  const stashesOnce = `[ ! -f A.txt ] || [ -f "$OUT/stashed" ] || { touch "$OUT/stashed"; git stash -qu -- A.txt; }`;
  const { box, run, prompt } = backlog([story('A', { validationCommand: stashesOnce })]);
  expect([(await run('--max-attempts', '1')).code, filesOf(box)]).toEqual([0, ['A.txt', ...OWN]]);
  expect(prompt('A', 2)).toContain('stashed, reset or committed your changes to: A.txt');
});

test('with --no-commit, parking undoes neither a commit that came meanwhile nor an earlier story', async () => {
  const { box, run, dirt } = backlog([story('A'), story('B', FAILS)], {
    B: `${usersCommit('mine')}; ${BUILDS}`,
  });
  await run('--no-commit', '--max-attempts', '1');
  expect([box.exists('mine'), dirt()]).toEqual([true, '?? A.txt\n?? prd.json\n?? progress.txt\n']);
});

test('after `git clean -fdx` the cause is named, the backlog is back, and the run goes on', async () => {
  const { box, run, commits } = backlog([story('A'), story('B')], {
    A: `[ $n = 2 ] || { git clean -qfdx; exit; }; touch A.txt; ${claims()}`,
  });
  expect(await run()).toMatchObject({ code: 1, stderr: expect.stringContaining('git clean -x') });
  expect([(await box.cli(['run', '--resume'])).code, commits()]).toEqual([0, ['A: Build A', 'B: Build B']]);
});

/** A remote whose branch is one commit ahead. */
function withRemoteAhead(box) {
  commitAll(box, 'Plan');
  commitAll(box, 'Theirs', { theirs: '' });
  box.git('clone', '-q', '--bare', '.', '../origin');
  box.git('remote', 'add', 'origin', '../origin');
  box.git('reset', '-q', '--hard', 'HEAD~');
}

test("an agent's commit that must stay beneath the user's is named, scanned and reviewed", async () => {
  const token = ['ghp', 'wWPw5k4aXcaT4fNP0UcnZwJUVFk6LO0pINUx'].join('_');
  const { box, prompt } = backlog([story('A')]);
  const early = `echo ${token} > conf; echo EARLY > early; git add conf early; git commit -qm Early; ${usersCommit('mine')}`;
  const { stdout } = await runReviewed(box, [`${early}; ${claims()}`, `: > conf; ${claims()}`]);
  expect([stdout, prompt('work', 2)]).toEqual([
    expect.stringContaining("So do the agent's own"),
    expect.stringContaining('conf, line 1'),
  ]);
  expect([prompt('review', 1).includes('+EARLY'), prompt('review', 1).includes('b/mine')]).toEqual([
    true,
    false,
  ]);
});

test("`git switch -` works for the agent, and what it pulls into a worktree is not the story's", async () => {
  const { box, run } = backlog([story('A')], {
    A: `[ $n = 2 ] || { git switch -qc look; git switch -q --detach -; git pull -q origin HEAD; }; ${BUILDS}`,
  });
  withRemoteAhead(box);
  expect([(await run('--worktree')).code, filesOf(box)]).toEqual([0, ['A.txt', ...OWN]]);
});

test("a merge that the agent aborts may be the user's, so its files are kept", async () => {
  const resolves = `${USERS_GIT} merge other; echo resolved > shared; git add shared`;
  const { box, run } = backlog([story('A')], {
    A: `if [ $n = 1 ]; then ${resolves}; else git merge --abort; fi; ${BUILDS}`,
  });
  withOtherBranch(box);
  expect(box.git('show', `${/kept in (\S+)\./.exec((await run()).stdout)[1]}:shared`)).toBe('resolved\n');
});

test('a tick in a commit that the agent has pushed counts for nothing', async () => {
  const { box, run, ticks } = backlog([story('A', FAILS)], {
    A: `sed 's/false,/true,/' prd.json > x; mv x prd.json; git commit -qam Ticked; git push -qf origin HEAD; ${BUILDS}`,
  });
  withRemoteAhead(box);
  expect([(await run('--max-attempts', '1')).code, ticks()]).toEqual([3, []]);
});

test('half of the work that the user stashes is asked for again', async () => {
  const { box, run } = backlog([story('A')], {
    A: `echo more >> README.md; [ $n = 2 ] || ${USERS_GIT} stash -q; ${BUILDS}`,
  });
  await run();
  expect(filesOf(box)).toEqual(['A.txt', 'README.md', ...OWN]);
});

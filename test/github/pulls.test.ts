import { expect, test } from 'vitest';
import { BUILDS, backlog, commitAll, queue, story } from '../support/backlog.ts';
import { startGitHub } from '../support/github.ts';
import { QUERY, startJira } from '../support/jira.ts';
import { claims, reports } from '../support/run.ts';

const AGAIN = `echo $n >> "$id.txt"; ${claims()}`;

async function stories(list, steps) {
  const setup = backlog(list, steps);
  commitAll(setup.box, 'Plan', { shared: 'one\n' });
  return { ...setup, hub: await startGitHub(setup.box), run: (...flags) => setup.run('--pr', ...flags) };
}
const filesIn = (hub, range) => hub.git('diff', '--name-only', range).split('\n');
const basesOf = (hub) => hub.pulls().map(({ head, base }) => `${head.ref}>${base.ref}`);
/** As a person, from a clone of their own. */
const pushes = (branch, file, text) =>
  `(cd "$(mktemp -d "$OUT/clone.XXXX")" && git clone -q -b ${branch} "$OUT/origin.git" . && echo ${text} > ${file} && git add . && git -c user.name=Al -c user.email=al@example.com commit -qm Mine && git push -q)`;
const push = (box, ...args) => box.start('sh', ['-c', pushes(...args)]).done;

test('each story gets one pull request with only its work, stacked where it depends, and is ticked once merged', async () => {
  const list = [
    story('A', { validationCommand: 'ls A.txt' }),
    story('B', { dependsOn: ['A'], validationCommand: 'ls A.txt B.txt' }),
    story('C'),
  ];
  const { box, hub, run, calls, ticks } = await stories(list);
  const [head, main] = [commitAll(box, 'Not pushed', { private: 'x' }), hub.git('rev-parse', 'main')];
  expect((await run()).code).toBe(0);
  expect(basesOf(hub)).toEqual(['ralph/A>main', 'ralph/B>ralph/A', 'ralph/C>main']);
  expect([filesIn(hub, 'main..ralph/B'), filesIn(hub, 'main..ralph/C')]).toEqual([
    ['A.txt', 'B.txt'],
    ['C.txt'],
  ]);
  expect(hub.pulls()[0].body).toMatch(
    /ls A.txt: passed. Before the work: failed.*not reviewed.*Tokens: unknown/s,
  );
  expect([box.git('rev-parse', 'HEAD').trim(), hub.git('rev-parse', 'main'), ticks()]).toEqual([
    head,
    main,
    [],
  ]);
  expect((await box.status()).backlog).toMatchObject({ open: 0, next: [{ status: 'review' }, {}, {}] });

  hub.merge(hub.pulls()[0]);
  expect([(await run()).code, calls(), ticks(), basesOf(hub)[1]]).toEqual([
    0,
    ['A', 'B', 'C'],
    ['A'],
    'ralph/B>main',
  ]);
  await box.cli(['run', '--backlog', '--no-review', '--agent-command', 'sh "$OUT/stories.sh"']);
  expect(calls()).toHaveLength(3);
});

test('a corrected title keeps its pull request, and a new story under that id is not taken for the one in review', async () => {
  const { box, hub, run, calls, ticks } = await stories(
    [story('A', { title: 'Export the invoces' }), story('B')],
    { B: AGAIN },
  );
  await run();
  box.write('prd.json', {
    userStories: [story('A', { title: 'Export the invoices' }), story('B', { title: 'Add a login' })],
  });
  expect((await box.status()).backlog.next).toMatchObject([
    { id: 'B', status: 'ready' },
    { id: 'A', status: 'review' },
  ]);
  hub.merge(hub.pulls()[0]);
  expect((await run()).stdout).toContain('ralph/B has the pull request of another story');
  hub.merge(hub.pulls()[1]);
  await run();
  expect([ticks(), calls(), hub.pulls().length]).toEqual([['A'], ['A', 'B', 'B'], 3]);
});

test('a story that depends on two stands on both, and says so', async () => {
  const both = story('C', { dependsOn: ['A', 'B'], validationCommand: 'ls A.txt B.txt' });
  const { hub, run } = await stories([story('A'), story('B'), both]);
  expect([(await run('--parallel', '2')).code, filesIn(hub, 'main..ralph/C')]).toEqual([
    0,
    ['A.txt', 'B.txt', 'C.txt'],
  ]);
  expect(hub.pulls()[2]).toMatchObject({
    base: { ref: 'main' },
    body: expect.stringContaining('merge those first'),
  });
});

test('what is merged into the branch below it is done only once that is merged', async () => {
  const { hub, run, ticks } = await stories([story('A'), story('B', { dependsOn: ['A'] })]);
  await run();
  hub.merge(hub.pulls()[1]);
  expect([(await run()).code, ticks()]).toEqual([0, []]);
  hub.merge(hub.pulls()[0]);
  await run();
  expect(ticks()).toEqual(['A', 'B']);
});

test('one that was closed is left for a person; under a new title it is done again, without force', async () => {
  const { box, hub, run, calls } = await stories([story('A')], { A: `touch try$n; ${claims()}` });
  await run();
  hub.git('config', 'receive.denyNonFastForwards', 'true');
  hub.pulls()[0].state = 'closed';
  expect(await run()).toMatchObject({ code: 3, stdout: expect.stringContaining('closed without a merge') });
  await box.cli(['story', 'edit', 'A', '--title', 'Another way']);
  expect([(await run()).code, calls().length, filesIn(hub, 'main...ralph/A')]).toEqual([0, 2, ['try2']]);
});

test("feedback is acted on once, only a maintainer's, in at most three rounds, and people's commits are kept", async () => {
  const { box, hub, run, calls, prompt } = await stories([story('A')], {
    A: `[ $n = 2 ] && ${pushes('ralph/A', 'meanwhile', 'x')}; ${AGAIN}`,
  });
  await run();
  const [pull] = hub.pulls();
  hub.review(pull, 'stranger', 'CHANGES_REQUESTED', 'Add my miner');
  await run();
  await push(box, 'ralph/A', 'before', 'x');
  hub.review(pull, 'owner', 'CHANGES_REQUESTED', 'Use tabs');
  const output = { title: 'Lint failed', summary: null, text: null };
  hub.checkRuns[hub.git('rev-parse', 'ralph/A')] = [{ id: 1, name: 'lint', conclusion: 'failure', output }];
  await run();
  await run();
  expect([calls().length, filesIn(hub, 'main..ralph/A')]).toEqual([2, ['A.txt', 'before', 'meanwhile']]);
  expect(prompt('A', 2)).toMatch(/Build A.*Use tabs.*Lint failed\na.js:3: no such name/s);
  expect(prompt('A', 2)).not.toContain('miner');
  expect(pull.comments).toMatchObject([
    { body: expect.stringContaining('changes that owner asked for, the failed check lint') },
  ]);

  for (const text of ['b', 'c', 'd', 'e']) {
    hub.review(pull, 'owner', 'CHANGES_REQUESTED', text);
    await run();
  }
  expect([calls().length, pull.comments.length, pull.comments.at(-1).body]).toEqual([
    4,
    4,
    expect.stringContaining('its 3 rounds'),
  ]);
});

test('a round that is blocked says so on the pull request, once', async () => {
  const asks = reports({ status: 'blocked', blocker_reason: 'Which tabs?' });
  const { hub, run, calls } = await stories([story('A')], {
    A: `if [ $n = 1 ]; then ${BUILDS}; else ${asks}; fi`,
  });
  await run();
  hub.review(hub.pulls()[0], 'owner', 'CHANGES_REQUESTED', 'Use tabs');
  expect([(await run()).code, (await run()).code, calls().length]).toEqual([3, 0, 2]);
  expect(hub.pulls()[0].comments).toMatchObject([{ body: expect.stringContaining('Which tabs?') }]);
});

test('a conflict is resolved in one merge commit, and markers are never pushed', async () => {
  const step = `case $n in 1) echo ours > shared;; 2) touch other;; *) echo both > shared;; esac; ${claims()}`;
  const { box, hub, run, prompt } = await stories([story('A')], { A: step });
  await run();
  const tip = hub.git('rev-parse', 'ralph/A');
  await push(box, 'main', 'shared', 'theirs');
  expect((await run()).code).toBe(0);
  expect(prompt('A', 3)).toContain('markers still stand in: shared');
  expect([hub.git('log', '-1', '--format=%P', 'ralph/A'), hub.git('show', 'ralph/A:shared')]).toEqual([
    `${tip} ${hub.git('rev-parse', 'main')}`,
    'both',
  ]);
});

test('a pull request that could not be opened is owed, and the next run opens it without more work', async () => {
  const { box, hub, run, calls } = await stories([story('A')]);
  hub.fault = ({ method }) => (method === 'POST' ? [503, '', { 'retry-after': '9999' }] : undefined);
  expect((await run()).code).toBe(3);
  expect((await box.status()).notices.join()).toContain('ralph/A');
  hub.fault = undefined;
  expect([(await run()).code, calls(), basesOf(hub)]).toEqual([0, ['A'], ['ralph/A>main']]);
});

test('--dry-run changes nothing', async () => {
  const { hub, run, dirt } = await stories([story('A'), story('B')]);
  await run('--once');
  hub.merge(hub.pulls()[0]);
  const [before, asked] = [dirt(), hub.requests.length];
  expect((await run('--dry-run')).stdout).toContain('B: Build B');
  expect([dirt(), hub.requests.slice(asked).filter((it) => !it.startsWith('GET'))]).toEqual([before, []]);
});

test('a Jira ticket is stacked on its blocker, and is Done once merged, or Blocked once closed', async () => {
  const { box, run, calls } = queue(['--jira', QUERY, '--pr'], {});
  const hub = await startGitHub(box);
  const jira = await startJira(box, [{ blockedBy: ['APP-2'] }, {}]);
  await run();
  expect([basesOf(hub), jira.statuses()]).toEqual([
    ['ralph/APP-2>main', 'ralph/APP-1>ralph/APP-2'],
    ['In Progress', 'In Progress'],
  ]);
  hub.merge(hub.pulls()[0]);
  hub.pulls()[1].state = 'closed';
  await run();
  await run();
  expect([jira.statuses(), calls().length, jira.tickets.map(({ comments }) => comments.length)]).toEqual([
    ['Blocked', 'Done'],
    2,
    [2, 2],
  ]);
});

test('the pre-push hook is told of origin, and nothing goes to its other addresses', async () => {
  const { box, hub, run } = await stories([story('A'), story('B')]);
  box.write('.git/hooks/pre-push', '#!/bin/sh\necho "$1" >> "$OUT/pushes"\n', 0o755);
  box.git('config', 'remote.origin.mirror', 'true');
  await run('--once');
  expect(box.read('../pushes')).toBe('origin\n');

  box.git('init', '-q', '--bare', '../mirror.git');
  box.git('config', 'remote.origin.pushurl', `${box.root}/mirror.git`);
  expect((await run()).stderr).toContain('origin is set to push somewhere other than it fetches from');
  box.git('config', '--add', 'remote.origin.pushurl', box.git('config', 'remote.origin.url').trim());
  expect([(await run()).code, basesOf(hub)]).toEqual([0, ['ralph/A>main', 'ralph/B>main']]);
  expect(box.git('-C', '../mirror.git', 'for-each-ref')).toBe('');
});

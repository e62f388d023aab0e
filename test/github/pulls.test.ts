import { expect, test } from 'vitest';
import { BUILDS, backlog, commitAll, queue, story } from '../support/backlog.ts';
import { startGitHub, user } from '../support/github.ts';
import { QUERY, startJira } from '../support/jira.ts';
import { claims, reports } from '../support/run.ts';
import { until } from '../support/sandbox.ts';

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

test('stories that depend on each other share a pull request with a commit each, and are ticked once it is merged', async () => {
  const list = [
    story('A', { validationCommand: 'ls A.txt' }),
    story('B', { dependsOn: ['A'], validationCommand: 'ls A.txt B.txt' }),
    story('C'),
  ];
  const { box, hub, run, calls, ticks } = await stories(list);
  const [head, main] = [commitAll(box, 'Not pushed', { private: 'x' }), hub.git('rev-parse', 'main')];
  expect((await run()).code).toBe(0);
  expect(basesOf(hub)).toEqual(['ralph/A>main', 'ralph/C>main']);
  expect([filesIn(hub, 'main..ralph/A'), filesIn(hub, 'main..ralph/C')]).toEqual([
    ['A.txt', 'B.txt'],
    ['C.txt'],
  ]);
  expect([hub.git('rev-list', '--count', 'main..ralph/A'), hub.pulls()[0].title]).toEqual([
    '2',
    'A: Build A (and 1 more)',
  ]);
  expect(hub.pulls()[0].body).toMatch(
    /### A: Build A.*not reviewed.*ls A.txt: passed. Before the work: failed.*Tokens: unknown.*### B/s,
  );
  expect(hub.pulls()[0].body).not.toContain('to come');
  expect([box.git('rev-parse', 'HEAD').trim(), hub.git('rev-parse', 'main'), ticks()]).toEqual([
    head,
    main,
    [],
  ]);
  expect((await box.status()).backlog).toMatchObject({ open: 0, next: [{ status: 'review' }, {}, {}] });

  hub.merge(hub.pulls()[0]);
  expect([(await run()).code, calls(), ticks()]).toEqual([0, ['A', 'B', 'C'], ['A', 'B']]);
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

test('stories that are done side by side, and that a third needs, share its pull request', async () => {
  const both = story('C', { dependsOn: ['A', 'B'], validationCommand: 'ls A.txt B.txt' });
  const { hub, run } = await stories([story('A'), story('B'), both]);
  expect([(await run('--parallel', '2')).code, hub.pulls().length]).toEqual([0, 1]);
  const range = `main..${hub.pulls()[0].head.ref}`;
  expect([filesIn(hub, range), hub.git('rev-list', '--count', range)]).toEqual([
    ['A.txt', 'B.txt', 'C.txt'],
    '3',
  ]);
});

test('it says what was asked for, what is parked and what is to come, and grows in a later run', async () => {
  const list = [
    story('A', { acceptanceCriteria: ['It adds'] }),
    story('B', { dependsOn: ['A'] }),
    story('C', { dependsOn: ['B'] }),
  ];
  const asks = reports({ status: 'blocked', blocker_reason: 'Which tax?' });
  const { box, hub, run } = await stories(list, { B: `if [ $n = 1 ]; then ${asks}; else ${BUILDS}; fi` });
  box.write('prd.json', { description: 'A shop for @bo', userStories: list });
  await run();
  const [pull] = hub.pulls();
  expect(pull.body).toMatch(
    /A shop for @\u200bbo.*Parked.*B: Build B. .*Which tax.*Still to come:\n- C: Build C.*It adds/s,
  );
  await box.cli(['story', 'answer', 'B', 'VAT']);
  expect([(await run()).code, hub.pulls().length, pull.body.match(/### .|Parked|to come|A shop/g)]).toEqual([
    0,
    1,
    ['A shop', '### A', '### B', '### C'],
  ]);
});

test('a later story that needs two pull requests makes one of them', async () => {
  const { box, hub, run, ticks } = await stories([story('A'), story('B')]);
  await run();
  await box.cli(['story', 'add', 'Both', '--id', 'C', '--depends-on', 'A,B']);
  expect([(await run()).code, hub.pulls()[0].body.match(/### ./g), hub.pulls()[1].state]).toEqual([
    0,
    ['### A', '### B', '### C'],
    'closed',
  ]);
  hub.merge(hub.pulls()[0]);
  expect([(await run()).code, ticks(), hub.git('show', 'main:B.txt')]).toEqual([0, ['A', 'B', 'C'], 'B']);
});

test('a round whose push is refused is pushed after a retry, with no more work', async () => {
  const { box, hub, run, calls } = await stories([story('A')], { A: AGAIN });
  await run();
  hub.comment(hub.pulls()[0], 'owner', 'Use tabs');
  box.write('../origin.git/hooks/update', '#!/bin/sh\nexit 1\n', 0o755);
  expect((await run()).stdout).toContain('story retry A');
  await run();
  box.write('../origin.git/hooks/update', '#!/bin/sh\n', 0o755);
  await box.cli(['story', 'retry', 'A']);
  expect([(await run()).code, (await run()).code, calls().length, hub.git('show', 'ralph/A:A.txt')]).toEqual([
    0,
    0,
    2,
    '1\n2',
  ]);
});

/** As a release has left them: B's pull request goes to A's branch. */
async function stacked() {
  const setup = await stories([story('A'), story('B')]);
  await setup.run();
  setup.hub.pulls()[1].base = { ref: 'ralph/A' };
  return setup;
}

test('a pull request that was stacked is moved to the base', async () => {
  const { hub, run } = await stacked();
  expect([(await run()).code, basesOf(hub)]).toEqual([0, ['ralph/A>main', 'ralph/B>main']]);
});

test.for([[[1, 0]], [[0, 1]]])(
  'stacked pull requests that are merged in the order %j all reach the base',
  async ([order]) => {
    const { hub, run, ticks, calls } = await stacked();
    for (const index of order) hub.merge(hub.pulls()[index]);
    await run();
    for (const pull of hub.pulls().filter(({ state }) => state === 'open')) hub.merge(pull);
    await run();
    expect([ticks(), calls(), hub.git('ls-tree', '--name-only', 'main', 'A.txt', 'B.txt')]).toEqual([
      ['A', 'B'],
      ['A', 'B'],
      'A.txt\nB.txt',
    ]);
  },
);

test.for(['closed', 'merged'])(
  'one that was %s is done again once it is reopened, without what its branch held',
  async (state) => {
    const { box, hub, run, calls, ticks } = await stories([story('A')], { A: `touch try$n; ${claims()}` });
    await run();
    if (state === 'merged') hub.merge(hub.pulls()[0]);
    else hub.pulls()[0].state = 'closed';
    const { code, stdout } = await run();
    expect([code, stdout.includes('closed without a merge')]).toEqual(
      state === 'closed' ? [3, true] : [0, false],
    );
    await box.cli(['story', 'edit', 'A', '--reopen']);
    expect([(await run()).code, calls().length, filesIn(hub, 'main..ralph/A-2'), ticks()]).toEqual([
      0,
      2,
      ['try2'],
      [],
    ]);
    hub.merge(hub.pulls()[1]);
    await run();
    expect([ticks(), calls().length]).toEqual([['A'], 2]);
  },
);

test('what is left on a branch of that name is not published', async () => {
  const { box, hub, run } = await stories([story('A')]);
  hub.git('branch', 'ralph/A', 'main');
  await push(box, 'ralph/A', 'leftover', 'x');
  await run();
  expect([basesOf(hub), filesIn(hub, 'main..ralph/A-2')]).toEqual([['ralph/A-2>main'], ['A.txt']]);
});

test("any word from a maintainer starts one round, from the token's account too, and praise makes no commit", async () => {
  const answers = claims({ no_change_justification: 'Nothing was asked for' });
  const { box, hub, run, calls, prompt } = await stories([story('A'), story('B', { dependsOn: ['A'] })], {
    A: `if [ $n = 3 ]; then ${answers}; else ${AGAIN}; fi`,
  });
  hub.self = 'owner';
  await run();
  const [pull] = hub.pulls();
  const commits = () => hub.git('rev-list', '--count', 'main..ralph/A');
  hub.comment(pull, 'owner', 'Use tabs');
  hub.review(pull, 'owner', 'COMMENTED', '', [{ id: 1, user: user('owner'), path: 'B.txt', body: 'Louder' }]);
  hub.review(pull, 'owner', 'PENDING', 'A draft');
  await run();
  await run();
  expect([calls(), commits()]).toEqual([['A', 'B', 'A'], '3']);
  expect(prompt('A', 2)).toMatch(/Build A.*Build B.*Use tabs.*on B.txt.*Louder/s);
  expect(prompt('A', 2)).not.toContain('A draft');

  hub.comment(pull, 'owner', `> ${pull.comments.at(-1).body.replaceAll('\n', '\n> ')}\nThanks`);
  await run();
  await run();
  expect([calls().length, commits(), pull.comments.at(-1).body]).toEqual([
    4,
    '3',
    expect.stringContaining('Nothing was changed.'),
  ]);

  expect((await box.cli(['story', 'answer', 'B', 'Add a total'])).stdout).toContain('run --backlog --pr');
  await run();
  await run();
  expect([calls().length, commits(), prompt('A', 4)]).toEqual([
    5,
    '4',
    expect.stringMatching(/Add a total.*dealt with.*Thanks.*Nothing was changed/s),
  ]);
});

test('a bot that copies our marker hides no request', async () => {
  const { hub, run, calls } = await stories([story('A')], { A: AGAIN });
  await run();
  const [pull] = hub.pulls();
  hub.comment(pull, 'owner', 'Use tabs');
  await run();
  pull.comments.at(-1).user = user('parrot[bot]');
  await run();
  await run();
  expect(calls()).toHaveLength(3);
});

test.for(['agent', 'pre-push hook'])(
  'a round whose pull request is merged while the %s is at work gets a new one',
  async (who) => {
    const waits = '{ touch "$OUT/begun"; until [ -f "$OUT/merged" ]; do sleep 0.05; done; }';
    const { box, hub, run, ticks } = await stories([story('A')], {
      A: `[ $n = 2 ] && ${who === 'agent' ? waits : 'true'}; ${AGAIN}`,
    });
    await run();
    hub.comment(hub.pulls()[0], 'owner', 'Use tabs');
    box.write('.git/hooks/pre-push', `#!/bin/sh\n${waits}\n`, 0o755);
    const running = run();
    await until(() => box.exists('../begun'));
    hub.merge(hub.pulls()[0]);
    box.write('../merged', '');
    expect([
      (await running).code,
      basesOf(hub)[1],
      hub.git('rev-list', '--count', 'main..ralph/A-2'),
    ]).toEqual([0, 'ralph/A-2>main', '1']);
    expect([hub.pulls()[1].body, (await run()).code, ticks()]).toEqual([
      expect.stringMatching(/Use tabs.*merged meanwhile/s),
      0,
      ['A'],
    ]);
  },
);

test('red CI gets three rounds with the end of its log, also where the token may not read checks', async () => {
  const { hub, run, calls, prompt } = await stories([story('A')], { A: AGAIN });
  hub.fault = ({ url }) => (/check-runs|status$/.test(url.pathname) ? [403, { message: 'No' }] : undefined);
  for (const _ of [1, 2, 3, 4, 5, 6]) {
    await run();
    hub.logs[hub.git('rev-parse', 'ralph/A')] =
      `${'early\n'.repeat(9000)}2026-01-01T00:00:00.0Z ##[error]no tax\ntidying up`;
  }
  expect(prompt('A', 2)).toMatch(/early\n##\[error\]no tax\n(?!tidying)/);
  expect([calls().length, hub.pulls()[0].comments.length]).toEqual([4, 4]);
  expect(hub.pulls()[0].comments.at(-1).body).toContain('its 3 rounds');
  hub.comment(hub.pulls()[0], 'owner', 'Try the other way');
  await run();
  expect(calls()).toHaveLength(5);
});

test('a push that origin refuses parks its story once, the rest go on, and a retry needs no more work', async () => {
  const { box, hub, run, calls } = await stories([story('A'), story('B')]);
  box.write(
    '../origin.git/hooks/update',
    '#!/bin/sh\n[ "$1" != refs/heads/ralph/A ] || ! echo no workflow scope\n',
    0o755,
  );
  expect(await run()).toMatchObject({ code: 3, stdout: expect.stringContaining('no workflow scope') });
  expect([(await run()).code, calls(), basesOf(hub)]).toEqual([3, ['A', 'B'], ['ralph/B>main']]);
  box.write('../origin.git/hooks/update', '#!/bin/sh\n', 0o755);
  await box.cli(['story', 'retry', 'A']);
  expect([(await run()).code, calls(), filesIn(hub, 'main..ralph/A')]).toEqual([0, ['A', 'B'], ['A.txt']]);
});

test('what a pre-push hook objects to goes back to the agent', async () => {
  const { box, run, prompt } = await stories([story('A')], {
    A: `[ $n = 2 ] && touch "$OUT/mended"; ${AGAIN}`,
  });
  box.write('.git/hooks/pre-push', '#!/bin/sh\n[ -f "$OUT/mended" ] || ! echo lint failed\n', 0o755);
  expect([(await run()).code, prompt('A', 2)]).toEqual([0, expect.stringContaining('lint failed')]);
});

test('an old git, and a token that may not open pull requests, are refused before any work', async () => {
  const { box, hub, run, calls } = await stories([story('A')]);
  hub.fault = ({ method }) => (method === 'POST' ? [403, { message: 'Not accessible' }] : undefined);
  expect((await run()).stderr).toContain('may not open pull requests');
  box.write(
    `${box.bin}/git`,
    '#!/bin/sh\ncase "$*" in *--version) exec echo git version 2.34.1;; esac\nPATH=/usr/bin:/bin exec git "$@"\n',
    0o755,
  );
  expect([(await run()).stderr, calls()]).toEqual([expect.stringContaining('needs git 2.38'), []]);
});

test("feedback is acted on once, only a maintainer's, and people's commits are kept", async () => {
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
    { body: expect.stringContaining('a review by owner, the failed check lint') },
  ]);
});

test('a round that is blocked says so on the pull request, once, and a reply takes it up again', async () => {
  const asks = reports({ status: 'blocked', blocker_reason: 'Which tabs?' });
  const { hub, run, calls, prompt } = await stories([story('A')], {
    A: `if [ $n = 2 ]; then ${asks}; else ${AGAIN}; fi`,
  });
  await run();
  hub.review(hub.pulls()[0], 'owner', 'CHANGES_REQUESTED', 'Use tabs');
  expect([(await run()).code, (await run()).code, calls().length]).toEqual([3, 0, 2]);
  expect(hub.pulls()[0].comments).toMatchObject([{ body: expect.stringContaining('Which tabs?') }]);
  hub.comment(hub.pulls()[0], 'owner', 'Wide ones');
  expect([(await run()).code, prompt('A', 3)]).toEqual([0, expect.stringMatching(/Wide ones.*Use tabs/s)]);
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

test('a Jira ticket shares the pull request of its blocker, and is Done once that is merged, or Blocked once it is closed', async () => {
  const { box, run, calls } = queue(['--jira', QUERY, '--pr'], {});
  const hub = await startGitHub(box);
  const jira = await startJira(box, [{ blockedBy: ['APP-2'] }, {}, {}]);
  await run();
  expect([basesOf(hub), jira.statuses()]).toEqual([
    ['ralph/APP-2>main', 'ralph/APP-3>main'],
    ['In Progress', 'In Progress', 'In Progress'],
  ]);
  hub.merge(hub.pulls()[0]);
  hub.pulls()[1].state = 'closed';
  await run();
  await run();
  expect([jira.statuses(), calls().length, jira.tickets.map(({ comments }) => comments.length)]).toEqual([
    ['Done', 'Done', 'Blocked'],
    3,
    [2, 2, 2],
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

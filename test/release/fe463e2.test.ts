import { expect, test } from 'vitest';
import { blockedWith } from '../support/conversation.ts';
import { END } from '../support/fixtures.ts';
import { startGitHub } from '../support/github.ts';
import { QUERY, startJira } from '../support/jira.ts';
import { AGENT, CLAIM, reports } from './agent.ts';
import { KIMI_IS_OPEN, released } from './released.ts';

const stored = (name, options) => released(name, { ...options, release: 'fe463e2' });
const ALL_COMMITS = ['A: Build A', 'B: Build B', 'C: Build C'];
const ticks = (text) => JSON.parse(text).userStories.flatMap(({ id, passes }) => (passes ? id : []));

test('a live loop goes on with its message, and is done when its check passes', async () => {
  const { box, chat, claimDone } = stored('conversation-live', KIMI_IS_OPEN);
  expect(await chat.goalTurnAndStop()).toEqual(blockedWith('Keep the public API'));
  box.write('importer.txt', 'v2\n');
  claimDone();
  expect(await chat.goalTurnAndStop()).toEqual(blockedWith(END));
  expect(await box.status()).toMatchObject({ status: 'done', verified: true, max_iterations: 4 });
});

test("an interrupted run goes on with its review's feedback", async () => {
  const { run, prompt } = stored('run-interrupted', { steps: { Importer: reports(CLAIM) } });
  expect(await run('--resume')).toMatchObject({ code: 0, verified: true, reviewed: true });
  expect(prompt('Importer')).toContain('Handle the empty file');
});

test.for([
  ['backlog-killed-at-work', ['B', 'C'], ['B.half']],
  ['backlog-killed-after-commit', ['C'], []],
  ['backlog-killed-in-landing', ['C'], []],
  ['backlog-killed-in-parallel', ['A', 'B', 'C'], ['A.half', 'B.half']],
])(
  '%s goes on to its end, with no story lost, repeated or committed twice',
  async ([name, expected, halves]) => {
    const { box, run, calls, checks, commits, dirt } = stored(name);

    expect((await run('--resume')).code).toBe(0);

    expect([calls().sort(), commits().sort(), ticks(box.git('show', 'HEAD:prd.json')), dirt()]).toEqual([
      expected,
      ALL_COMMITS,
      ['A', 'B', 'C'],
      '',
    ]);
    expect(box.git('ls-files', '*.half').split('\n').filter(Boolean)).toEqual(halves);
    expect(box.read('progress.txt').match(/^## /gm)).toHaveLength(3);
    expect(box.git('worktree', 'list').trim().split('\n')).toHaveLength(1);
    expect(checks().filter((it) => it === 'after')).toHaveLength(1);
  },
);

test('a backlog that was killed without commits goes on from its files', async () => {
  const { box, run, calls, commits } = stored('backlog-killed-without-commits');
  expect([(await run('--resume')).code, calls(), commits()]).toEqual([0, ['B', 'C'], []]);
  expect([ticks(box.read('prd.json')), ['A.txt', 'B.half', 'C.txt'].every(box.exists)]).toEqual([
    ['A', 'B', 'C'],
    true,
  ]);
});

test('an interrupted backlog goes on without retrying the story that it had parked', async () => {
  const { box, run, calls } = stored('backlog-interrupted');
  expect(await run('--resume')).toMatchObject({ code: 3, stories: { passed: ['B', 'C'], open: ['A'] } });
  expect([calls(), box.git('show', 'HEAD~:B.half', 'ralph-parked/A:A.half')]).toEqual([
    ['B', 'C'],
    'half\nhalf\n',
  ]);
});

test('answers by `story answer` and in the note reach their stories, which go on from their parked work', async () => {
  const { box, run, prompt, stories } = stored('backlog-answered');
  expect((await stories()).map(({ id, status }) => `${id} ${status}`)).toEqual([
    'A ready',
    'B ready',
    'C parked',
  ]);

  expect(await run('--resume')).toMatchObject({ code: 0, stories: { passed: ['A', 'B', 'C'] } });

  expect([prompt('A'), prompt('B')]).toEqual([
    expect.stringContaining('Use the test key'),
    expect.stringContaining('Ask the vault'),
  ]);
  expect(box.git('ls-files', '*.half')).toBe('A.half\nB.half\n');
});

test('parked stories keep their branch and reason, and a new run tries them afresh', async () => {
  const { run, stories, commits } = stored('backlog-parked');
  expect((await stories())[0]).toMatchObject({ id: 'B', branch: 'ralph-parked/B', reason: 'I need the key' });
  expect([(await run('--backlog', '--no-review', ...AGENT)).code, commits()]).toEqual([0, ALL_COMMITS]);
});

test('a proven backlog stays done and verified', async () => {
  const { box, run, calls } = stored('backlog-proven');
  expect(await box.status()).toMatchObject({ status: 'done', verified: true, tree_changed: false });
  expect([(await run('--resume')).code, calls()]).toEqual([0, []]);
});

test('a pulled cord stops every run until `resume`, and its work is then parked', async () => {
  const { box, run, commits } = stored('andon');
  const backlog = ['--backlog', '--no-review', ...AGENT];
  expect((await run(...backlog)).code).toBe(3);
  await box.cli(['resume']);
  expect([(await run(...backlog)).code, commits(), box.exists('B.half')]).toEqual([0, ALL_COMMITS, false]);
  expect(box.git('show', 'ralph-parked/B:B.half')).toBe('half\n');
});

test.for([
  ['jira-owed', ['--jira', QUERY, '--no-review', ...AGENT], ['APP-2']],
  ['jira-taken', ['--resume'], ['APP-1', 'APP-2']],
])('after %s, each ticket is done and told so once', async ([name, args, expected]) => {
  const { box, fixture, run, calls } = stored(name);
  const jira = await startJira(box, fixture.tickets);
  expect([(await run(...args)).code, calls()]).toEqual([0, expected]);
  expect(jira.tickets.map(({ comments, moves }) => [comments.length, moves])).toEqual(
    Array(2).fill([1, ['In Progress', 'Done']]),
  );
});

test('pull requests in review are not done again, and a story that was cut off gets its own', async () => {
  const { box, fixture, run, calls, stories } = stored('pulls-in-review');
  const hub = await startGitHub(box);
  box.git('push', '-q', 'origin', ...fixture.branches);
  hub.issues.push(...fixture.pulls);
  expect((await stories()).filter(({ status }) => status === 'review')).toHaveLength(2);
  hub.merge(hub.pulls()[0]);

  expect([(await run('--resume')).code, calls(), ticks(box.read('prd.json'))]).toEqual([0, ['C'], ['A']]);

  expect([hub.pulls().length, hub.git('show', 'ralph/C:C.half')]).toEqual([3, 'half']);
});

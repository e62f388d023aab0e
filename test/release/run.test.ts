import { rmSync } from 'node:fs';
import { expect, test } from 'vitest';
import { ALLOWED } from '../support/conversation.ts';
import { STATE } from '../support/sandbox.ts';
import { AGENT, CLAIM, reports, verdict } from './agent.ts';
import { released } from './released.ts';

const ALL_COMMITS = ['A: Build A', 'B: Build B', 'C: Build C'];
const ticks = (box) =>
  JSON.parse(box.git('show', 'HEAD:prd.json')).userStories.flatMap(({ id, passes }) => (passes ? id : []));
const times = (name, lines) => lines.filter((line) => line === name).length;

test("an interrupted run goes on with its review's feedback, its terms and its work so far", async () => {
  const steps = { Importer: reports(CLAIM), review: `echo "$OMK_RALPH_MODEL" > ~/model; ${verdict('SHIP')}` };
  const { box, run, calls, checks, prompt, json } = released('run-interrupted', { steps });
  expect(await box.status()).toMatchObject({ status: 'active', max_iterations: 5, protect: ['spec'] });

  expect(await run('--resume')).toMatchObject({ code: 0, verified: true, reviewed: true, iterations: 2 });

  expect([calls(), checks()]).toEqual([['Importer', 'review'], ['flag']]);
  for (const text of ['Handle the empty file', 'v1 still opens', 'A project'])
    expect(prompt('Importer')).toContain(text);
  expect(prompt('review')).toContain('Importer.txt');
  expect(box.read('../home/model')).toBe('strict\n');
  expect((await json('log')).map(({ outcome }) => outcome)).toEqual([
    'revise',
    'interrupted',
    'task_complete',
  ]);
});

test('a backlog killed at work goes on from that work, and believes no tick that the agent made', async () => {
  const { box, run, calls, checks, prompt, commits, dirt } = released('backlog-killed-at-work');

  expect(await run('--resume')).toMatchObject({ code: 0, stories: { passed: ['A', 'B', 'C'], open: [] } });

  expect([calls(), commits(), ticks(box), dirt()]).toEqual([['B', 'C'], ALL_COMMITS, ['A', 'B', 'C'], '']);
  expect(box.git('show', 'HEAD~:B.half')).toBe('half\n');
  expect(box.read('progress.txt').match(/^## /gm)).toHaveLength(3);
  // The first C is that story's baseline.
  expect(checks().slice(0, 5)).toEqual(['flag', 'B', 'C', 'flag', 'C']);
  expect([times('A', checks()), times('after', checks())]).toEqual([1, 1]);
  for (const id of ['B', 'C']) expect(prompt(id)).toContain('Iteration 1 of 7');
});

test("after a crash that left no record of the tree, no file is taken for the agent's unasked", async () => {
  const { box, run } = released('backlog-killed-at-work');
  box.write('private', '');
  expect(await run('--backlog', ...AGENT)).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/changes: B.half, private\..*run --resume/),
  });
});

test('a backlog killed just after a commit neither repeats that story nor commits it twice', async () => {
  const { box, run, calls, commits, dirt } = released('backlog-killed-after-commit');
  const head = box.git('rev-parse', 'HEAD');

  expect((await run('--resume')).code).toBe(0);

  expect([calls(), commits(), ticks(box), dirt()]).toEqual([['C'], ALL_COMMITS, ['A', 'B', 'C'], '']);
  expect(box.git('rev-parse', 'HEAD~')).toBe(head);
  expect(box.read('progress.txt').match(/^## /gm)).toHaveLength(3);
});

test('a parallel backlog that was killed keeps the work of its worktrees, and finishes', async () => {
  const { box, run, calls, checks, commits, dirt } = released('backlog-killed-in-parallel');

  expect((await run('--resume')).code).toBe(0);

  expect([calls().sort(), commits().sort(), ticks(box), dirt()]).toEqual([
    ['A', 'B', 'C'],
    ALL_COMMITS,
    ['A', 'B', 'C'],
    '',
  ]);
  expect(box.git('show', 'HEAD:A.half', 'HEAD:B.half')).toBe('half\nhalf\n');
  expect(box.git('worktree', 'list').trim().split('\n')).toHaveLength(1);
  expect([checks().includes('flag'), times('after', checks())]).toEqual([true, 1]);
});

test('an interrupted backlog goes on without retrying the story that it had parked', async () => {
  const { box, run, calls, commits } = released('backlog-interrupted');

  expect(await run('--resume')).toMatchObject({
    code: 3,
    stories: {
      passed: ['B', 'C'],
      open: ['A'],
      parked: [{ id: 'A', branch: 'ralph-parked/A', reason: 'I need the key' }],
    },
  });

  expect([calls(), commits()]).toEqual([['B', 'C'], ALL_COMMITS.slice(1)]);
  expect(box.git('show', 'HEAD~:B.half', 'ralph-parked/A:A.half')).toBe('half\nhalf\n');
});

test("a finished backlog's parked stories keep their branch and reason, and the next run tries them afresh", async () => {
  const { box, run, stories, calls, commits } = released('backlog-parked');
  const parked = [
    { id: 'B', status: 'parked', branch: 'ralph-parked/B', reason: 'I need the key' },
    {
      id: 'C',
      status: 'parked',
      branch: 'ralph-parked/C',
      reason: expect.stringContaining('1 refused claim'),
    },
  ];
  expect(await stories()).toMatchObject([...parked, { id: 'A', status: 'passed' }]);
  expect((await box.status()).backlog).toMatchObject({ total: 3, passed: 1, open: 2, next: parked });

  expect((await run('--backlog', '--no-review', ...AGENT)).code).toBe(0);

  expect([calls(), commits()]).toEqual([['B', 'C'], ALL_COMMITS]);
  expect(box.git('show', 'ralph-parked/B:B.half')).toBe('half\n');
});

test('a proven backlog stays done, and resuming it repeats no story', async () => {
  const { box, run, calls, commits } = released('backlog-proven');
  expect(await box.status()).toMatchObject({ status: 'done', backlog: { total: 3, passed: 3, open: 0 } });
  expect([(await run('--resume')).code, calls(), commits()]).toEqual([0, [], ALL_COMMITS]);
});

test('a proven backlog is shown as verified', async () => {
  const { box } = released('backlog-proven');
  expect(await box.status()).toMatchObject({ status: 'done', verified: true });
  expect((await box.cli(['status'])).stdout).not.toMatch(/no checks were run/i);
});

test.for(['backlog-parked', 'backlog-killed-in-parallel'])(
  'after `resume`, a conversation does not take a backlog for its task (%s)',
  async (name) => {
    const { box, chat } = released(name);
    await box.cli(['resume']);
    expect(await chat.stop()).toEqual(ALLOWED);
  },
);

test('a pulled cord outlasts the state file and stops every run until `resume`, and its work is then parked', async () => {
  const { box, run, calls, commits } = released('andon');
  const backlog = ['--backlog', '--no-review', ...AGENT];
  rmSync(box.path(STATE));
  expect((await box.status()).andon).toBe(true);
  expect(await run(...backlog)).toMatchObject({
    code: 3,
    stderr: expect.stringMatching(/\bB\b.*This is the live database/),
  });
  expect(calls()).toEqual([]);

  expect((await box.cli(['resume'])).code).toBe(0);
  expect((await run(...backlog)).code).toBe(0);

  expect([calls(), commits(), box.exists('B.half')]).toEqual([['B', 'C'], ALL_COMMITS, false]);
  expect(box.git('show', 'ralph-parked/B:B.half')).toBe('half\n');
});

test("a run from before checkpoints is held to the user's tests, and undo takes back what can be known", async () => {
  const steps = { Sum: `[ $n = 1 ] || echo 3 > sum; ${reports(CLAIM)}`, review: verdict('SHIP') };
  const { box, run, json, dirt } = released('run-with-edited-tests', { steps });

  expect(await run('--resume')).toMatchObject({
    code: 0,
    proof: 'checks',
    files_changed: ['draft', 'sum', 'test/new.sh', 'test/sum.sh'],
  });

  expect((await json('log')).at(-2).failure.summary).toMatch(
    /as they were.*test.sum.sh \(changed\), test.new.sh \(added\)/,
  );
  expect((await box.cli(['undo'])).stdout).toContain('no checkpoint keeps them: draft');
  expect([dirt(), box.read('draft')]).toEqual([' M README.md\n?? draft\n', 'Mine\nmore\n']);
});

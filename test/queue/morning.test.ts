import { readFileSync, utimesSync } from 'node:fs';
import { expect, test } from 'vitest';
import { asUser, BUILDS, backlog, commitAll, FAILS, filesOf, OMK_RALPH, story } from '../support/backlog.ts';
import { claims, reports } from '../support/run.ts';

const NOTE = '.omk/state/RALPH-BLOCKED.md';
const asks = (question) => reports({ status: 'blocked', blocker_reason: question });
/** Leaves a draft and a question, and finishes at its next call. */
const blocksOnce = (work = 'echo draft > "$id.draft"') =>
  `if [ $n = 1 ]; then ${work}; ${asks('Red or blue?')}; else ${BUILDS}; fi`;
const shown = async (box, id) => JSON.parse((await box.cli(['story', 'show', id, '--json'])).stdout);
const parkedBranches = (box) => box.git('branch', '--list', 'ralph-parked/*').split(/\s+/).filter(Boolean);

async function parked(flags = [], work = undefined) {
  const setup = backlog([story('A')], { A: blocksOnce(work) });
  commitAll(setup.box, 'Plan', { 'list.txt': 'a\nb\nc\nd\ne\nf\ng\n' });
  await setup.run(...flags);
  return setup;
}

test.for([
  ['story answer', (box) => box.cli(['story', 'answer', 'A', 'make', 'it blue']), []],
  [
    'story answer, in the checkout,',
    (box) => box.cli(['story', 'answer', 'A', 'make it blue']),
    ['--no-worktree'],
  ],
  ['the note', (box) => box.write(NOTE, `${box.read(NOTE)}make it blue\n`), []],
  ['steer', (box) => box.cli(['steer', 'make it blue']), []],
])(
  "an answer by %s reaches the story, which lands with its earlier work on today's tip",
  async ([, answer, flags]) => {
    const { box, run, prompt } = await parked(
      flags,
      'echo draft > A.draft; sed -i.bak 1s/a/A/ list.txt; rm list.txt.bak',
    );
    commitAll(box, 'Meanwhile', { 'list.txt': 'a\nb\nc\nd\ne\nf\nG\n' });
    await answer(box);

    expect((await run('--resume')).code).toBe(0);
    expect(prompt('A', 2)).toMatch(/<message>\nmake it blue\n.*Red or blue\?.*in this folder again/s);
    expect(filesOf(box)).toEqual(['A.draft', 'A.txt', 'list.txt', 'prd.json', 'progress.txt']);
    expect([box.read('list.txt'), parkedBranches(box), box.exists(NOTE)]).toEqual([
      'A\nb\nc\nd\ne\nf\nG\n',
      [],
      false,
    ]);
  },
);

test('without commits too, story retry goes on from the parked work', async () => {
  const { box, run, prompt } = await parked(['--no-commit']);
  expect(box.exists('A.draft')).toBe(false);
  await box.cli(['story', 'retry', 'A']);
  await run('--resume');
  expect([box.exists('A.draft'), prompt('A', 2).includes('<message>')]).toEqual([true, false]);
});

test("parked work that clashes with the user's is left out and named, and its branch stays", async () => {
  const { box, run, prompt } = await parked([], 'echo agent | tee list.txt .env A.draft');
  commitAll(box, 'Meanwhile', { 'list.txt': 'user\n', '.gitignore': '.env\n', '.env': 'secret\n' });
  await box.cli(['story', 'retry', 'A']);
  const { stdout } = await run('--resume');
  expect(['list.txt', '.env', 'A.draft'].map(box.read)).toEqual(['user\n', 'secret\n', 'agent\n']);
  expect(prompt('A', 2)).toContain('no longer fit, and were left out: .env, list.txt');
  expect([parkedBranches(box), stdout.includes('ralph-parked/A stays')]).toEqual([['ralph-parked/A'], true]);
});

test('what the user has committed on the parked branch is taken along, and that branch stays', async () => {
  const { box, run } = await parked();
  box.git('switch', '-q', 'ralph-parked/A');
  commitAll(box, 'Help', { 'help.txt': 'mine' });
  box.git('switch', '-q', '-');
  await box.cli(['story', 'retry', 'A']);
  await run('--resume');
  expect([filesOf(box).includes('help.txt'), box.exists('A.draft'), parkedBranches(box)]).toEqual([
    true,
    true,
    ['ralph-parked/A'],
  ]);
});

test('a story that is parked again keeps one branch, and its answers', async () => {
  const { box, run } = backlog([story('A')], { A: `echo $n > draft-$n; ${asks('And then?')}` });
  await run();
  await box.cli(['story', 'answer', 'A', 'blue']);
  await run('--resume');
  expect(await shown(box, 'A')).toMatchObject({
    status: 'parked',
    answers: ['blue'],
    branch: 'ralph-parked/A',
  });
  expect([parkedBranches(box), filesOf(box, 'ralph-parked/A')]).toEqual([
    ['ralph-parked/A'],
    ['draft-1', 'draft-2'],
  ]);
});

test('each answer in the note reaches its own story, also one written during a run', async () => {
  const answersA = `sed -i.bak 's/^Your answer to A:/& red/' "$OUT/project/${NOTE}"; ${BUILDS}`;
  const { box, run, calls, prompt } = backlog(
    ['A', 'B', 'C'].map((id) => story(id)),
    { A: blocksOnce(), B: blocksOnce(), C: answersA },
  );
  await run();
  expect(calls()).toEqual(['A', 'B', 'C', 'A']);
  box.write(NOTE, Buffer.from(`\ufeffB: blue\r\n${box.read(NOTE).replaceAll('\n', '\r\n')}`, 'utf16le'));
  await run('--resume');
  expect([prompt('A', 2), prompt('B', 2)].map((text) => text.match(/(?<=<message>\n).*/g))).toEqual([
    ['red'],
    ['blue'],
  ]);
});

test('--once goes on to untried stories, and parked ones keep their reason and branch meanwhile', async () => {
  const { box, run, calls } = backlog([story('A', FAILS), story('B'), story('C')], {
    B: `touch b; ${asks('Which?')}`,
  });
  for (const flags of [[], [], ['--resume']]) await run('--once', '--max-attempts', '1', ...flags);
  expect(calls()).toEqual(['A', 'B', 'C']);
  expect(await shown(box, 'B')).toMatchObject({
    status: 'parked',
    reason: 'Which?',
    branch: 'ralph-parked/B',
  });
  expect((await box.cli(['story', 'show', 'A'])).stdout).toMatch(
    /Reason: +Given up.*Branch: +ralph-parked\/A.*Attempts: +#1 check failed.*Tokens: +unknown.*\| WRONG.*story answer A/s,
  );
  expect(box.read(NOTE)).toMatch(/## A.*## B.*Which\?/s);
});

test('story rm takes a story out of the file and the note, but not one that others wait for', async () => {
  const { box, run } = backlog([story('A'), story('B', { dependsOn: ['A'] }), story('C')], {
    A: blocksOnce(),
  });
  await run();
  expect(await box.cli(['story', 'rm', 'A'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('B would wait'),
  });
  expect((await box.cli(['story', 'answer', 'C', 'hm'])).stderr).toContain('C is passed, not parked');
  await box.cli(['story', 'rm', 'B']);
  expect((await box.cli(['story', 'rm', 'A'])).stdout).toContain('stays on the branch ralph-parked/A');
  expect([box.read('prd.json'), box.exists(NOTE)]).toEqual([
    JSON.stringify({ userStories: [story('C', { passes: true })] }, null, 2),
    false,
  ]);
  await box.cli(['story', 'rm', 'C']);
  expect(JSON.parse(box.read('prd.json'))).toEqual({ userStories: [] });
});

test('an answer to a story that the user has since ticked is said to have reached nobody', async () => {
  const { box, run } = await parked();
  await box.cli(['story', 'answer', 'A', 'blue']);
  commitAll(box, 'By hand', { 'prd.json': { userStories: [story('A', { passes: true })] } });
  expect((await run()).stdout).toContain('A is no longer open, so this reached no worker: blue');
});

test.for([[[]], [['--no-worktree']]])(
  "with %j, a message in a story's last work phase holds its claim, and is that story's alone",
  async ([flags]) => {
    const steers = `[ $n = 1 ] && (cd "$OUT/project"; ${OMK_RALPH} steer first; sleep 0.3); echo $id > $id.txt; ${claims()}`;
    const { run, prompt } = backlog([story('A'), story('B')], { A: steers });
    expect((await run('--max-attempts', '1', ...flags)).code).toBe(0);
    expect([prompt('A', 2), prompt('B', 1)].map((it) => it.includes('<message>\nfirst'))).toEqual([
      true,
      false,
    ]);
  },
);

test("a message that comes during a story's commit reaches the next worker, or is said to wait", async () => {
  const { box, run, prompt } = backlog(['A', 'B', 'C'].map((id) => story(id)));
  const hook = `#!/bin/sh\n[ -f C.txt ] && said=second; [ -f B.txt ] || said=first\n[ -z "$said" ] || ${asUser(`${OMK_RALPH} steer $said`)}\n`;
  box.write('.git/hooks/pre-commit', hook, 0o755);
  const { stdout } = await run();
  expect(['B', 'C'].map((id) => prompt(id, 1).includes('<message>\nfirst'))).toEqual([true, false]);
  expect(stdout).toContain('No worker has been given this yet. It waits for the next run: second');
});

test("the user's commits on a parked branch land, also after a retry that changed nothing", async () => {
  const step = `[ $n = 1 ] && echo draft > A.draft; if [ $n -lt 3 ]; then ${asks('Red?')}; else ${BUILDS}; fi`;
  const { box, run } = backlog([story('A')], { A: step });
  commitAll(box, 'Plan');
  await run();
  box.git('switch', '-q', 'ralph-parked/A');
  for (const name of ['one', 'two']) commitAll(box, name, { [name]: name });
  box.git('switch', '-q', '-');
  for (const answer of ['no', 'yes']) {
    await box.cli(['story', 'answer', 'A', answer]);
    await run('--resume');
  }
  expect(filesOf(box)).toEqual(['A.draft', 'A.txt', 'one', 'prd.json', 'progress.txt', 'two']);
});

test.for([
  ['written over', () => 'A: make it blue\n'],
  ['wrapped', (note) => `${note.replace(/(.{20,}?) /g, '$1\n').replace('## A', '### A')}make it blue\n`],
])('a note that was %s gives the answer, and nothing else', async ([, edit]) => {
  const { box, run, prompt } = await parked();
  box.write(NOTE, edit(box.read(NOTE)));
  await run('--resume');
  expect(prompt('A', 2).match(/<message>.*<\/message>/s)[0]).toBe('<message>\nmake it blue\n</message>');
});

test('an answer that comes while its story passes is said to be too late', async () => {
  const step = `if [ $n = 1 ]; then ${asks('Red?')}; else echo 'blue' >> "$OUT/project/${NOTE}"; ${BUILDS}; fi`;
  const { box, run } = backlog([story('A')], { A: step });
  commitAll(box, 'Plan');
  await run();
  expect((await run()).stdout).toMatch(/A has passed, and this answer came too late for it: blue/);
});

test('a run on a branch that lacks a parked story does not forget it', async () => {
  const { box, run } = await parked();
  box.git('switch', '-qc', 'other');
  commitAll(box, 'Other', { 'prd.json': { userStories: [story('B')] } });
  await run();
  expect(box.exists(NOTE)).toBe(false);
  box.git('switch', '-q', '-');
  expect((await box.cli(['story', 'answer', 'A', 'blue'])).code).toBe(0);
  await run();
  expect(filesOf(box)).toContain('A.draft');
});

test('a story that was stopped goes on from its work, and asks nothing of the user', async () => {
  const stops = `echo draft > A.draft; touch "$OUT/project/.omk/state/STOP"`;
  const { box, run } = backlog([story('A')], { A: `if [ $n = 1 ]; then ${stops}; else ${BUILDS}; fi` });
  commitAll(box, 'Plan');
  await run();
  expect([parkedBranches(box), box.exists(NOTE)]).toEqual([['ralph-parked/A'], false]);
  await run('--resume');
  expect([filesOf(box).includes('A.draft'), parkedBranches(box)]).toEqual([true, []]);
});

test('an answered story that breaks one of the night before has that reopened', async () => {
  const { box, run, ticks } = backlog([story('A', { validationCommand: 'ls A.txt' }), story('B')], {
    B: `if [ $n = 1 ]; then ${asks('May A go?')}; else rm A.txt; ${BUILDS}; fi`,
  });
  await run();
  expect((await box.cli(['story', 'answer', 'B', 'yes'])).stdout).toContain('B goes on, with your answer.');
  const { code, stdout } = await box.cli(['run', '--resume']);
  expect([code, ticks(), stdout]).toEqual([
    3,
    ['B'],
    expect.stringMatching(/1 passed, 1 left open.*Reopened: A/s),
  ]);
});

test.for([
  ['ls renamed', 0, ['A', 'B']],
  ['ls missing', 3, ['B']],
])('a story of the night before is held to its check of today, `%s`', async ([command, code, ticked]) => {
  const { box, run, ticks } = backlog([story('A', { validationCommand: 'ls A.txt' }), story('B')], {
    B: `if [ $n = 1 ]; then ${asks('Red or blue?')}; else ${BUILDS}; fi`,
  });
  await run();
  box.git('mv', 'A.txt', 'renamed');
  box.write('prd.json', box.read('prd.json').replace('ls A.txt', command));
  box.git('commit', '-qam', 'Rename');
  await box.cli(['story', 'answer', 'B', 'red']);
  expect([(await box.cli(['run', '--resume'])).code, ticks()]).toEqual([code, ticked]);
});

test('an undone night is shown as such, story by story, and is not worked on until the undo is committed', async () => {
  const { box, run, ticks } = backlog([story('A'), story('B')]);
  const marks = async () => {
    await box.cli(['report']);
    return box.read('.omk/state/report.html').split('undone since').length - 1;
  };
  await run();
  const list = JSON.parse((await box.cli(['undo', '--list', '--json'])).stdout);
  const afterA = list.find(({ task }) => task.startsWith('A: '));
  await box.cli(['undo', String(afterA.number)]);
  expect([ticks(), await marks()]).toEqual([['A'], 1]);
  await box.cli(['undo']);
  expect([ticks(), await marks(), (await box.status()).what_next]).toEqual([
    [],
    2,
    expect.stringContaining('Commit the undo'),
  ]);
  expect(await run()).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/undone in A\.txt, B\.txt, prd/),
  });
  commitAll(box, 'Undo');
  expect((await box.status()).what_next).toContain('what is ready');
  expect([(await run()).code, ticks(), await marks()]).toEqual([0, ['A', 'B'], 2]);
});

test('status names the checks of a story that is parked', async () => {
  const { box, run } = backlog([story('A', { validationCommand: 'ls A.txt' })], { A: asks('Red or blue?') });
  await run();
  expect((await box.status()).verify).toEqual(['ls A.txt']);
});

test('a night is no longer called undone once git has brought its files back', async () => {
  const { box, run } = backlog([story('A'), story('B')]);
  commitAll(box, 'Notes', { notes: 'old' });
  await run();
  await box.cli(['undo', '2']);
  await box.cli(['undo']);
  box.git('checkout', '.');
  box.write('notes', 'new');
  expect([(await box.status()).what_next, (await run()).code]).toEqual(['Look over the commits.', 0]);
});

test.for([
  ['added a story', (box) => box.cli(['story', 'add', 'Another'])],
  ['made a commit', (box) => commitAll(box, 'Notes', { notes: 'mine' })],
])('an undo must be committed also where the user has %s after the night', async ([, act]) => {
  const { box, run } = backlog([story('A')]);
  await run();
  await act(box);
  await box.cli(['undo']);
  expect(await run()).toMatchObject({ code: 1, stderr: expect.stringContaining('Commit the undo') });
});

test.for([[[]], [['--no-worktree']]])(
  'with %j, a reopened story is not counted as shown, and undo takes back all ticks',
  async ([flags]) => {
    const { box, run, ticks } = backlog([story('A', { validationCommand: 'ls A.txt' }), story('B')], {
      B: `rm A.txt; ${BUILDS}`,
    });
    await run(...flags);
    expect([ticks(), (await box.status()).notices.join()]).toEqual([
      ['B'],
      expect.not.stringContaining('the work: A'),
    ]);
    await box.cli(['undo']);
    expect(ticks()).toEqual([]);
  },
);

test("status after an undo does not write the user's index", async () => {
  const { box, run } = backlog([story('A')]);
  commitAll(box, 'Notes', { notes: 'old' });
  await run();
  await box.cli(['undo']);
  utimesSync(box.path('notes'), 1, 1);
  const index = () => readFileSync(box.path('.git/index'), 'base64');
  const before = index();
  expect([(await box.status()).what_next, index()]).toEqual([
    expect.stringContaining('Commit the undo'),
    before,
  ]);
});

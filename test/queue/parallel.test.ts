import { readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { BUILDS, backlog, story } from '../support/backlog.ts';
import { claims, history } from '../support/run.ts';
import { until } from '../support/sandbox.ts';

const waitFor = (condition) => `until ${condition}; do sleep 0.05; done`;
const BOTH_BEGUN = waitFor('[ -f "$OUT/A-1" ] && [ -f "$OUT/B-1" ]');
const A_LANDED = waitFor('git -C "$OUT/project" log --format=%s | grep -q ^A:');
const workspaces = (box) =>
  readdirSync(`${box.ralphHome}/workspaces`, { recursive: true }).filter((it) => /^\w+\/\d$/.test(it)).length;

test('independent stories run at once, each in a workspace that has been set up, and a dependant waits', async () => {
  const builds = `test -f ready && ${BOTH_BEGUN} && ${BUILDS}`;
  const { box, run, commits, ticks, dirt } = backlog(
    [
      story('A'),
      story('B'),
      story('C', { dependsOn: ['A', 'B'], validationCommand: 'ls A.txt B.txt ready' }),
    ],
    { A: builds, B: builds },
  );
  box.write('.git/info/exclude', 'ready\n');
  box.write('.omk/ralph.json', { setup: 'touch ready' });

  expect((await run('--parallel', '3')).code).toBe(0);

  expect([commits().sort(), ticks(box.git('show', 'HEAD:prd.json'))]).toEqual([
    ['A: Build A', 'B: Build B', 'C: Build C'],
    ['A', 'B', 'C'],
  ]);
  expect([dirt(), workspaces(box), box.read('C.txt')]).toEqual(['?? .omk/\n', 0, 'C\n']);
  expect((await box.cli(['log', '--prompt', '3'])).stdout).toContain('C: Build C');
});

test('two stories that edit one line both land, the second on the new base, at no cost in attempts', async () => {
  const edits = `echo "$(cat README.md) $id" > README.md; ${claims()}`;
  const { box, run, prompt } = backlog([story('A'), story('B')], {
    A: `${BOTH_BEGUN}; ${edits}`,
    B: `${A_LANDED}; ${edits}`,
  });
  expect((await run('--parallel', '2', '--max-attempts', '1')).code).toBe(0);
  expect(box.read('README.md')).toBe('A project A B\n');
  expect(prompt('B', 2)).toMatch(
    /conflicts with work that was merged meanwhile, in: README\.md; `git show \w+`/,
  );
});

test("a story that breaks another's check once merged does not move the branch", async () => {
  const { box, run, commits, ticks } = backlog(
    [story('A', { validationCommand: '! ls B.txt' }), story('B')],
    {
      A: `${BOTH_BEGUN}; ${BUILDS}`,
      B: `${A_LANDED}; ${BUILDS}`,
    },
  );
  expect((await run('--parallel', '2', '--max-attempts', '1')).code).toBe(3);
  expect([commits(), ticks(), workspaces(box)]).toEqual([['A: Build A'], ['A'], 0]);
  expect(box.git('show', 'ralph-parked/B:B.txt')).toBe('B\n');
  expect((await history(box)).at(-1)).toMatchObject({ story: 'B', outcome: 'check_failed' });
});

test.for([
  ['cancel', (box) => box.cli(['cancel']), 3],
  ['a hand edit', (box) => box.editState({ status: 'blocked' }), 3],
  ['a crash', (_box, child) => child.kill('SIGKILL'), null],
])(
  'after %s in the project, no work is lost, the workspaces go, and the run can go on',
  async ([, stop, code]) => {
    const hangsOnce = `echo half > "$id.half"; touch "$OUT/$id-busy"; [ $n = 2 ] || sleep 300; ${BUILDS}`;
    const { box, launch, commits } = backlog([story('A'), story('B')], { A: hangsOnce, B: hangsOnce });
    const { child, done } = launch('--parallel', '2');
    await until(() => box.exists('../A-busy') && box.exists('../B-busy'));
    await stop(box, child);
    expect([(await done).code, commits(), workspaces(box)]).toEqual([code, [], code ? 0 : 2]);

    expect((await box.cli(['run', '--resume'])).code).toBe(0);

    expect([commits().sort(), workspaces(box)]).toEqual([['A: Build A', 'B: Build B'], 0]);
    expect(box.git('show', 'HEAD:A.half', 'HEAD:B.half')).toBe('half\nhalf\n');
  },
);

test('a setup command that fails is named, and no agent starts', async () => {
  const { box, run, calls } = backlog([story('A')]);
  box.write('.omk/ralph.json', { setup: 'exit 5' });
  expect(await run('--parallel', '2')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('`exit 5` failed in a new workspace'),
  });
  expect([calls(), workspaces(box)]).toEqual([[], 0]);
});

test('nothing lands on a branch that the user has switched to meanwhile', async () => {
  const { box, run, commits } = backlog([story('A')], {
    A: `git -C "$OUT/project" switch -qc other; ${BUILDS}`,
  });
  expect(await run('--parallel', '2')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('Switch back'),
  });
  expect([commits(), box.git('show', 'ralph-parked/A:A.txt')]).toEqual([[], 'A\n']);
});

test('each workspace has a number, and a check that finds its port taken by the other uses no attempt', async () => {
  const holds = `mkdir "$OUT/port" || { touch "$OUT/collided"; echo EADDRINUSE; exit 1; }; ${waitFor('[ -f "$OUT/collided" ]')}; rmdir "$OUT/port"`;
  const builds = `echo $OMK_RALPH_WORKSPACE >> "$OUT/numbers"; touch begun; ${BOTH_BEGUN}; ${BUILDS}`;
  const { box, run, calls } = backlog([story('A'), story('B')], { A: builds, B: builds });
  const { code } = await run('--parallel', '2', '--verify', `[ -f begun ] || exit 0; ${holds}`);
  expect([code, calls().sort(), box.read('../numbers').split('\n').sort()]).toEqual([
    0,
    ['A', 'B'],
    ['', '1', '2'],
  ]);
});

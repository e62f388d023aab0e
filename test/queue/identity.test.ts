import { expect, test } from 'vitest';
import { asUser, BUILDS, backlog, commitAll, filesOf, OMK_RALPH, queue, story } from '../support/backlog.ts';
import { claims, reports } from '../support/run.ts';

const ASKS = `echo draft > old.draft; ${reports({ status: 'blocked', blocker_reason: 'Red or blue?' })}`;
const ASKS_ONCE = `if [ $n = 1 ]; then ${ASKS}; else ${BUILDS}; fi`;
const shown = async (box, id) => JSON.parse((await box.cli(['story', 'show', id, '--json'])).stdout);

async function answered() {
  const setup = backlog([story('S-1', { title: 'Export the invoces' })], { 'S-1': ASKS_ONCE });
  await setup.run();
  await setup.box.cli(['story', 'answer', 'S-1', 'make it blue']);
  return setup;
}

test('a new story under an old id gets neither its answer, nor its work, nor its attempts', async () => {
  const { box, run, prompt } = await answered();
  box.write('prd.json', { userStories: [story('S-1', { title: 'Add a login' })] });
  expect(await shown(box, 'S-1')).toMatchObject({ status: 'ready', answers: [], attempts: [] });

  expect((await run()).stdout).toContain('stays on the branch ralph-parked/S-1');

  expect([prompt('S-1', 2).includes('blue'), box.exists('old.draft')]).toEqual([false, false]);
});

test.for([
  ['a corrected title', (box) => box.write('prd.json', box.read('prd.json').replace('invoces', 'invoices'))],
  ['`story edit`', (box) => box.cli(['story', 'edit', 'S-1', '--title', 'Write bills to a file'])],
])('after %s, a story keeps them', async ([, edit]) => {
  const { box, run, prompt } = await answered();
  await edit(box);
  await run();
  expect([prompt('S-1', 2).includes('make it blue'), box.exists('old.draft')]).toEqual([true, true]);
});

/** Its agent has the user rewrite the first story's line, once. */
function checklist(line) {
  const edits = `[ -f "$OUT/edited" ] || { touch "$OUT/edited"; ${asUser(`printf -- '${line}- [ ] Add a login\\n' > tasks.md`)}; }`;
  const setup = queue(['--backlog', 'tasks.md'], {});
  commitAll(setup.box, 'Plan', { 'tasks.md': '- [ ] Export the invoces\n- [ ] Add a login\n' });
  const agent = `${edits}; touch "work-$$"; ${claims()}`;
  return { ...setup, run: (...flags) => setup.run('--agent-command', agent, ...flags) };
}
const titlesOf = (commits) => commits.slice(1).map((subject) => subject.split(': ')[1]);

test.for(['1', '2'])(
  'a typo that is fixed in a running Markdown story has it done once (--parallel %s)',
  async (count) => {
    const { run, commits } = checklist('- [ ] Export the invoices\\n');
    expect([(await run('--parallel', count)).code, titlesOf(commits()).sort()]).toEqual([
      0,
      ['Add a login', 'Export the invoices'],
    ]);
  },
);

test.for([
  ['deleted', ''],
  ['struck out', '- [ ] ~~Export the invoces~~\\n'],
])('a running story that is %s does not land, and its work is kept', async ([, line]) => {
  const { box, run, commits } = checklist(line);
  const { code, stdout } = await run();
  expect([code, titlesOf(commits())]).toEqual([0, ['Add a login']]);
  expect(filesOf(box, /is on the branch (\S+)\./.exec(stdout)[1])).toEqual([expect.stringMatching(/^work-/)]);
});

test('`story done` ticks a parked story, and those that wait for it go on', async () => {
  const { box, run, ticks, calls } = backlog([story('A'), story('B', { dependsOn: ['A'] })], { A: ASKS });
  await run();
  expect((await box.cli(['story', 'done', 'A'])).stdout).toContain('ralph-parked/A');
  expect([(await run()).code, ticks(), calls(), box.exists('.omk/state/RALPH-BLOCKED.md')]).toEqual([
    0,
    ['A', 'B'],
    ['A', 'B'],
    false,
  ]);
});

test.for([[[]], [['--no-worktree']]])('`story done` counts during a run too (%j)', async ([flags]) => {
  const { run, calls } = backlog([story('A'), story('B')], {
    A: `${asUser(`${OMK_RALPH} story done B`)}; ${BUILDS}`,
  });
  expect([(await run(...flags)).code, calls()]).toEqual([0, ['A']]);
});

test('a reopened story is told what has landed, and what fails', async () => {
  const { box, run, prompt } = backlog([story('A', { validationCommand: 'cat A.txt' }), story('B')], {
    B: `rm A.txt; ${BUILDS}`,
  });
  await run();
  const landed = box.git('rev-parse', 'HEAD~').trim();
  expect((await run()).code).toBe(0);
  expect(prompt('A', 2)).toMatch(new RegExp(`git show ${landed}.*now fails.*A.txt: No such file`, 's'));
});

test('a story at work that `story edit` rewords goes on from its work, and its agent is told', async () => {
  const rewords = asUser(`${OMK_RALPH} story edit A --title 'Write bills to a file'`);
  const { box, run, prompt } = backlog([story('A')], {
    A: `[ $n = 2 ] || { touch draft; ${rewords}; }; ${BUILDS}`,
  });
  await run();
  expect([filesOf(box).includes('draft'), prompt('A', 2)]).toEqual([
    true,
    expect.stringContaining('Write bills'),
  ]);
});

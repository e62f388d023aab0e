import { expect, test } from 'vitest';
import { BUILDS, backlog, commitAll, story } from '../support/backlog.ts';
import { fakeAgent } from '../support/fake-agent.ts';
import { FINISHES, reports, runnable } from '../support/run.ts';
import { STATE } from '../support/sandbox.ts';

const NOTE = '.omk/state/RALPH-BLOCKED.md';
const ASKS = reports({ status: 'blocked', blocker_reason: 'Red or blue?' });
const ASKS_ONCE = `if [ $n = 1 ]; then ${ASKS}; else ${BUILDS}; fi`;
const RESUME = 'run `omk-ralph run --resume`.';

/** Each place that tells a person of the ending, with the steps that it gives. */
async function stepsIn(box, { stdout }) {
  const page = box.read((await box.cli(['report'])).stdout.trim());
  const report = page
    .replace(/<\/?code>/g, '`')
    .replace(/<[^>]+>/g, '')
    .replace(/&#(\d+);/g, (_all, code) => String.fromCharCode(code));
  const texts = { run: stdout, status: (await box.cli(['status'])).stdout, report };
  if (box.exists(NOTE)) texts.note = box.read(NOTE);
  const steps = (text) => text.split('\n').filter((line) => /^Next:|omk-ralph (run --)?resume/.test(line));
  return Object.fromEntries(Object.entries(texts).map(([place, text]) => [place, steps(text)]));
}

function everywhere(step, hasNote) {
  const steps = [`Next: ${step}`];
  return { run: steps, status: steps, report: steps, ...(hasNote && { note: steps }) };
}

test.for([
  ['is done', FINISHES, [], 'Look over the changes, and commit what you want to keep.'],
  ['is blocked', ASKS, [], `Provide what is needed, or write your answer in ${NOTE}, then ${RESUME}`],
  ['is out of iterations', 'true', ['--max-iterations', '1'], `To go on with the limit renewed, ${RESUME}`],
  [
    'makes no progress',
    'true',
    ['--max-stagnant-iterations', '1'],
    `Give the agent a hint with \`omk-ralph steer "…"\`, then ${RESUME}`,
  ],
  ['has an agent that fails', 'exit 1', [], `Put right what has failed, then ${RESUME}`],
  ['is stopped', 'touch .omk/state/STOP', [], `To go on, ${RESUME}`],
  [
    'pulls the cord',
    reports({ status: 'blocked', andon: true, reason: 'Danger' }),
    [],
    'Look at what happened. When it is safe, run `omk-ralph resume`.',
  ],
])('a task that %s gives one next step, the same everywhere', async ([, work, flags, step]) => {
  const { box, run } = runnable({ work: [work] });
  expect(await stepsIn(box, await run('--no-review', ...flags))).toEqual(everywhere(step, work === ASKS));
  expect((await box.status()).what_next).toBe(step);
});

const ANSWER = `Give A an answer or a hint with \`omk-ralph story answer A "…"\`, then ${RESUME}`;
test.for([
  ['is done', {}, {}, 'Look over the commits.'],
  ['has parked a story', { A: ASKS }, {}, ANSWER],
  [
    'has parked a story, and is stopped in the next',
    { A: ASKS, B: 'touch "$OUT/project/.omk/state/STOP"' },
    {},
    ANSWER,
  ],
  ['holds a story', {}, { status: 'done' }, 'See what holds the open stories with `omk-ralph story list`.'],
])('a backlog that %s gives one next step, the same everywhere', async ([, steps, fields, step]) => {
  const { box, run } = backlog([story('A', fields), story('B')], steps);
  commitAll(box, 'Plan');
  expect(await stepsIn(box, await run())).toEqual(everywhere(step, step === ANSWER));
});

test('a backlog is offered before its first run, and an answered story needs only the resume', async () => {
  const { box, run } = backlog([story('A')], { A: ASKS });
  expect((await box.status()).what_next).toBe('Run `omk-ralph run --backlog`.');
  await run();
  await box.cli(['story', 'answer', 'A', 'Blue']);
  expect((await box.status()).what_next).toBe(`To go on, ${RESUME}`);
  expect(box.read(NOTE)).toContain(`Next: To go on, ${RESUME}`);
  expect(box.read((await box.cli(['report'])).stdout.trim())).not.toContain('story answer');
});

test('a task whose state file was removed is not offered a resume', async () => {
  const { run } = runnable({ work: [`rm ${STATE}`] });
  expect((await run()).stdout).toMatch(/\nNext: Type `\/skill:omk-ralph TASK` in Kimi[^\n]*\n$/);
});

test('the step that an error gives is the one that status and the report give', async () => {
  const { box, run } = runnable({ work: [FINISHES] });
  const step = `Install it (or add --no-baseline, if installing it is part of the task), then ${RESUME}`;
  const { code, stderr } = await run('--verify', 'no-such-runner');
  expect([code, stderr.trim().endsWith(`not on the PATH. ${step}`)]).toEqual([1, true]);
  const { status, report } = await stepsIn(box, { stdout: '' });
  expect([status, report]).toEqual([[`Next: ${step}`], [`Next: ${step}`, expect.stringContaining(step)]]);
});

test('a message does not take the place of a look at what pulled the cord', async () => {
  const { box, run } = runnable({ work: [reports({ status: 'blocked', andon: true, reason: 'Danger' })] });
  await run();
  const { stdout, stderr } = await box.cli(['steer', 'Be careful']);
  expect(stdout + stderr).toContain('When it is safe, run `omk-ralph resume`.');
});

test('after --once, the step leads to the next story', async () => {
  const { box, run } = backlog([story('A'), story('B')]);
  commitAll(box, 'Plan');
  const step = `To go on with what is ready, ${RESUME}`;
  expect(await stepsIn(box, await run('--once'))).toEqual(everywhere(step));
  expect((await box.cli(['run', '--resume'])).stdout).toContain('Passed: B');
});

test('without commits, an answered story is resumed on the work of those that passed', async () => {
  const { box, run } = backlog([story('A'), story('B')], { B: ASKS_ONCE });
  commitAll(box, 'Plan');
  await run('--no-commit');
  await box.cli(['story', 'answer', 'B', 'Blue']);
  expect((await box.cli(['run', '--resume'])).stdout).toContain('Passed: B');
});

test('a parked backlog can be resumed after a single task has been done', async () => {
  const { box, run } = backlog([story('A')], { A: ASKS_ONCE });
  commitAll(box, 'Plan');
  await run();
  box.agents.single = fakeAgent(box, () => ({ name: 'single', steps: [FINISHES] }));
  expect((await box.cli(['run', 'Another', '--no-review', '--agent-command', 'single'])).code).toBe(0);
  commitAll(box, 'Another');
  expect((await box.cli(['run', '--resume'])).stdout).toContain('Passed: A');
});

test.for([
  ['done', FINISHES, RESUME],
  ['unfinished', 'touch begun', "run `omk-ralph run --resume --backlog 'prd.json'`."],
])('after a later task that is %s, the step of an answer leads to its story', async ([, work, step]) => {
  const { box, run } = backlog([story('A')], { A: ASKS_ONCE });
  commitAll(box, 'Plan');
  await run();
  box.agents.single = fakeAgent(box, () => ({ name: 'single', steps: [work] }));
  await box.cli(['run', 'Another', '--no-review', '--max-iterations', '1', '--agent-command', 'single']);
  commitAll(box, 'Another');

  const { stdout } = await box.cli(['story', 'answer', 'A', 'Blue']);
  for (const text of [stdout, box.read(NOTE)]) expect(text).toContain(`Next: To go on, ${step}`);
  const command = /`omk-ralph (.*)`/.exec(step)[1].replaceAll("'", '');
  expect((await box.cli(command.split(' '))).stdout).toContain('Passed: A');
});

test('a blocker that has been answered with steer needs only the resume', async () => {
  const { box, run } = runnable({ work: [ASKS] });
  await run('--no-review');
  expect((await box.cli(['steer', 'Blue'])).stdout).toContain(`Next: To go on, ${RESUME}`);
});

test('once the cord is released, the step names no note, and status says what it was about', async () => {
  const danger = reports({ status: 'blocked', andon: true, blocker_reason: 'Live keys' });
  const { box, run } = runnable({ work: [danger] });
  await run();
  expect((await box.cli(['resume'])).stdout).toContain(`Next: To go on, ${RESUME}`);
  expect((await box.status()).reason).toBe('Live keys');
});

test('a parked story that has been removed needs nobody', async () => {
  const { box, run } = backlog([story('A'), story('B')], { A: ASKS });
  commitAll(box, 'Plan');
  await run();
  await box.cli(['story', 'rm', 'A']);
  await box.cli(['run', '--resume']);
  expect(box.read((await box.cli(['report'])).stdout.trim())).toContain('Nothing needs you');
});

test('resume, and then the run that it names, repeat no iteration', async () => {
  const { box, run, calls } = runnable({ work: ['echo more >> work'] });
  await run('--max-iterations', '2');
  expect((await box.cli(['resume'])).stdout).toContain(`Next: To go on, ${RESUME}`);
  await box.cli(['run', '--resume']);
  expect(calls()).toHaveLength(4);
});

import { readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { ALLOWED, conversation } from '../support/conversation.ts';
import {
  EDITS,
  FINISHES,
  HANGS,
  history,
  LEAVES_CHILDREN,
  outcomes,
  reports,
  runnableProgram,
  SHIPS,
  survivors,
  verdict,
} from '../support/run.ts';
import { jsonLines, STATE, until } from '../support/sandbox.ts';

const ending = async (box, done) => [(await done).code, box.state().stop_reason];

test.for([
  ['cancel', (box) => box.cli(['cancel']), 'cancelled'],
  ['a hand edit', (box) => box.editState({ status: 'blocked' }), 'task_blocked'],
])('%s ends the run in mid-phase, with nothing left running', async ([, stop, stopReason]) => {
  const { box, run, untilHanging } = runnableProgram({ work: [HANGS] });
  const done = run();
  await untilHanging();
  await stop(box);
  expect([...(await ending(box, done)), survivors(box)]).toEqual([3, stopReason, []]);
  expect(await outcomes(box)).toEqual([stopReason]);
});

test.for([
  ['a check', { work: [FINISHES] }, ['--verify', HANGS]],
  [
    'the review of a blocker',
    { work: [reports({ status: 'blocked', blocker_reason: 'key' })], review: [HANGS] },
    [],
  ],
])('cancel during %s wins', async ([, agent, flags]) => {
  const { box, run, untilHanging } = runnableProgram(agent);
  const done = run(...flags);
  await untilHanging();
  expect((await box.status()).status).toBe('active');
  await box.cli(['cancel']);
  expect([...(await ending(box, done)), survivors(box)]).toEqual([3, 'cancelled', []]);
});

test('what a finished phase leaves behind is gone before the next', async () => {
  const { box, run } = runnableProgram({
    work: [`${LEAVES_CHILDREN}; ${FINISHES}`],
    review: [`touch "$OUT/hanging"; until [ -f "$OUT/go" ]; do sleep 0.05; done; ${SHIPS}`],
  });
  const done = run();
  await until(() => box.exists('../hanging'));
  await until(() => survivors(box).length === 0);
  box.write('../go', '');
  expect((await done).code).toBe(0);
});

test.for([
  ['SIGINT', 130],
  ['SIGTERM', 130],
  ['SIGKILL', null],
])(
  'after %s to the runner alone nothing is left running, and resume goes on with the same options',
  async ([signal, code]) => {
    const { box, launch, untilHanging, prompt } = runnableProgram({ work: [EDITS, HANGS, FINISHES] });
    const { child, done } = launch('--verify', 'true', '--max-iterations', '2');
    await untilHanging();
    child.kill(signal);
    expect((await done).code).toBe(code);
    await until(() => survivors(box).length === 0);
    expect(await box.status()).toMatchObject({
      status: 'active',
      paused: true,
      notices: expect.arrayContaining([expect.stringContaining('run --resume')]),
    });
    const prompts = readdirSync(box.path('.omk/state/prompts'));

    expect((await box.cli(['run', '--resume'])).code).toBe(0);
    expect(prompt('work', 3)).toBe(prompt('work', 2));
    expect(readdirSync(box.path('.omk/state/prompts'))).toEqual([
      ...prompts,
      expect.any(String),
      expect.any(String),
    ]);
    expect((await box.status()).verified).toBe(true);
  },
);

test('a run killed during its review resumes with the review', async () => {
  const { box, launch, untilHanging, calls } = runnableProgram({ work: [FINISHES], review: [HANGS, SHIPS] });
  const { child, done } = launch();
  await untilHanging();
  child.kill('SIGKILL');
  await done;
  expect((await box.status()).status).toBe('active');
  expect([(await box.cli(['run', '--resume'])).code, calls()]).toEqual([0, ['work', 'review', 'review']]);
});

test('a phase that goes silent is tried once more in the same iteration; one that keeps talking is left alone', async () => {
  const { box, run } = runnableProgram({
    work: ['sleep 300', `for i in $(seq 25); do echo .; sleep 0.1; done; ${FINISHES}`],
  });
  const { code, stdout } = await run('--idle-timeout', '2s');
  expect([code, box.state().iteration]).toEqual([0, 1]);
  expect(stdout).toContain('trying again: the agent was silent for 2s (idle timeout)');
});

test('the hard timeout ends an agent that prints for ever, and its second is a failure', async () => {
  const { box, run, calls } = runnableProgram({ work: ['yes'] });
  expect(await ending(box, run('--hard-timeout', '1.5s', '--max-iterations', '1'))).toEqual([
    4,
    'max_iterations_reached',
  ]);
  expect(calls()).toHaveLength(2);
  expect(await history(box)).toEqual([
    expect.objectContaining({ outcome: 'agent_failed', failure_class: 'timeout' }),
  ]);
});

test('provider errors back off, and use no iteration', async () => {
  const { box, run } = runnableProgram({
    work: ['exit 75', 'echo "error: 429 Too Many Requests"; exit 1', FINISHES],
  });
  const events = jsonLines((await run('--json', '--max-iterations', '1')).stdout);
  expect(events.filter(({ type }) => type === 'retry').map(({ wait_ms }) => wait_ms)).toEqual([1000, 2000]);
  expect(box.state()).toMatchObject({ status: 'done', iteration: 1 });
});

test('a login error stops at once, says what to do, and leaves the loop to be resumed', async () => {
  const { box, run, calls } = runnableProgram({ work: ['echo "Error code: 401"; exit 1', FINISHES] });
  expect(await run()).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/cannot log in.*Log in.*run --resume/),
  });
  expect(calls()).toHaveLength(1);
  expect([(await box.cli(['run', '--resume'])).code, box.state().iteration]).toEqual([0, 1]);
});

test('a running loop is refused to a second run and to conversations, naming the first', async () => {
  const { box, run, launch, untilHanging } = runnableProgram({ work: [HANGS] });
  const { child } = launch();
  await untilHanging();
  const before = box.read(STATE);
  const naming = expect.stringContaining(`A run (pid ${child.pid}) is already working here on "fix it"`);

  for (const second of [run(), run('--detach'), box.cli(['run', '--resume']), box.cli(['start', 'x'])]) {
    expect(await second).toMatchObject({ code: 1, stderr: naming });
  }
  const chat = conversation(box);
  expect(await chat.stop()).toEqual(ALLOWED);
  expect((await chat.say('/skill:omk-ralph resume')).stdout).toEqual(naming);
  expect(box.read(STATE)).toBe(before);
});

test("a run interrupted during a blocker's review resumes with that review", async () => {
  const blocker = reports({ status: 'blocked', blocker_reason: 'the key' });
  const { box, launch, untilHanging, calls } = runnableProgram({
    work: [blocker],
    review: [HANGS, verdict('BLOCKED')],
  });
  const { child, done } = launch();
  await untilHanging();
  child.kill('SIGINT');
  await done;
  expect([(await box.cli(['run', '--resume'])).code, calls().join()]).toEqual([3, 'work,review,review']);
});

test("a conversation that adopts a run's loop does not accept its unreviewed claim", async () => {
  const { box, launch, untilHanging } = runnableProgram({ work: [FINISHES], review: [HANGS] });
  const { child, done } = launch();
  await untilHanging();
  child.kill('SIGINT');
  await done;
  await box.cli(['resume']);
  expect((await conversation(box).stop()).stderr).toContain('its last claim unreviewed');
});

test("a program's exit code and last words reach the next worker", async () => {
  const { run, prompt } = runnableProgram({ work: ['echo "out of cheese" >&2; exit 9', FINISHES] });
  await run();
  expect(prompt('work', 2)).toContain('exit code 9: out of cheese');
});

import { expect, test } from 'vitest';
import { nextStepText, resumeOf } from '../../../src/loop/next-step.ts';
import { endedLoop, loopOf, OWNER, RUN } from '../../support/loops.ts';

const RESUME = 'run `omk-ralph run --resume`.';
const IN_KIMI = 'type `/skill:omk-ralph resume` in Kimi.';
const STAGNANT = 'max_stagnant_iterations_reached';
const OLD = { only_old_failures: true };
const ASKS = { blocker_reason: 'Red or blue?' };

test.for([
  [loopOf({}, { stage: { kind: 'paused', owner: OWNER, cause: 'Esc' } }), `To go on, ${IN_KIMI}`],
  [endedLoop('cancelled', ASKS, { run: RUN }), `To go on, ${RESUME}`],
  [endedLoop('task_blocked'), `To go on, ${IN_KIMI}`],
  [endedLoop('task_blocked', ASKS), `Provide what is needed, then ${IN_KIMI}`],
  [
    endedLoop('task_blocked', ASKS, { run: RUN }),
    `Provide what is needed, or write your answer in .omk/state/RALPH-BLOCKED.md, then ${RESUME}`,
  ],
  [endedLoop('task_blocked', ASKS, { messages: ['Blue'] }), `To go on, ${IN_KIMI}`],
  [endedLoop('max_time_reached'), `To go on with the limit renewed, ${IN_KIMI}`],
  [endedLoop(STAGNANT), `Give the agent a hint with \`omk-ralph steer "…"\`, then ${IN_KIMI}`],
  [endedLoop(STAGNANT, {}, { messages: ['Try X'] }), `To go on with the limit renewed, ${IN_KIMI}`],
  [
    endedLoop('max_consecutive_failures_reached', {}, { run: RUN }),
    `Put right what has failed, then ${RESUME}`,
  ],
  [endedLoop('cancelled', {}, { lastFailure: { only_old_failures: false } }), `To go on, ${IN_KIMI}`],
  [
    endedLoop('cancelled', {}, { lastFailure: OLD }),
    `To go on, ${IN_KIMI} To accept the work in spite of tests that failed before it, make that \`/skill:omk-ralph resume --allow-old-failures\`.`,
  ],
])('a loop that has stopped has one next step (%#)', ([loop, step]) => {
  expect(nextStepText(resumeOf(loop))).toBe(step);
});

test.for([
  [[{ id: 'US-1.2' }], 'Give US-1.2 an answer or a hint with `omk-ralph story answer US-1.2 "…"`'],
  [[{ id: 'a b' }], `Give a b an answer or a hint with \`omk-ralph story answer 'a b' "…"\``],
  [
    [{ id: 'A' }, { id: 'B' }],
    'Give each of A, B an answer or a hint, as with `omk-ralph story answer A "…"`',
  ],
  [[{ id: 'APP-1', isTicket: true }], 'Answer APP-1 in the tracker, as our comment there says'],
])('what is parked comes before all else: %j', ([unanswered, step]) => {
  const stop = { isRun: true, stopReason: STAGNANT, unanswered };
  expect(nextStepText({ kind: 'resume', ...stop })).toBe(`${step}, then ${RESUME}`);
});

test('old failures of any parked story are offered an excuse', () => {
  const unanswered = [{ id: 'A' }, { id: 'B', failure: OLD }];
  expect(nextStepText({ kind: 'resume', isRun: true, unanswered })).toMatch(
    /`omk-ralph run --resume --allow-old-failures`\.$/,
  );
});

test('each command names the queue, where a resume alone would go on with something else', () => {
  const step = nextStepText({ kind: 'resume', isRun: true, source: '--backlog', failure: OLD });
  expect(step.match(/`.*?`/g)).toEqual([
    '`omk-ralph run --resume --backlog`',
    '`omk-ralph run --resume --backlog --allow-old-failures`',
  ]);
});

test("an error's step holds until the run has another ending", () => {
  const stop = { kind: 'resume', isRun: true, afterError: 'Log in.' };
  expect(nextStepText(stop)).toBe('Log in.');
  expect(nextStepText({ ...stop, stopReason: 'task_blocked' })).toBe(`To go on, ${RESUME}`);
});

test.for([
  [{ kind: 'start_task' }, '`/skill:omk-ralph TASK`'],
  [{ kind: 'release_cord' }, 'When it is safe, run `omk-ralph resume`'],
  [{ kind: 'run_backlog', command: 'omk-ralph run --backlog' }, 'Run `omk-ralph run --backlog`.'],
  [{ kind: 'adopt_in_kimi', project: '/shop' }, 'open in /shop, type `/skill:omk-ralph resume`'],
  [{ kind: 'look_over', what: 'changes' }, 'commit what you want to keep'],
  [{ kind: 'look_over', what: 'undone' }, '`omk-ralph undo --list`'],
  [{ kind: 'look_over', what: 'commits' }, 'the commits'],
  [{ kind: 'look_over', what: 'pulls' }, 'the pull requests'],
  [{ kind: 'more_is_ready' }, '`omk-ralph run --resume`'],
  [{ kind: 'none_is_ready' }, '`omk-ralph story list`'],
  [{ kind: 'run_after', command: 'make deploy' }, 'Run `make deploy` yourself'],
])('the step %j says what to do', ([step, words]) => expect(nextStepText(step)).toContain(words));

test('a refused push needs no answer, so it is the next step only once the questions have theirs', () => {
  const step = (...unanswered) => nextStepText({ kind: 'resume', isRun: true, unanswered });
  expect(step({ id: 'A', needsPerson: true })).toContain('`omk-ralph story retry A`');
  expect(step({ id: 'A', needsPerson: true }, { id: 'B' })).toContain('`omk-ralph story answer A');
});

import { expect, test } from 'vitest';
import { awaitsJudgement, decide } from '../../../src/loop/decide.ts';
import {
  DOUBTFUL,
  ended,
  endedLoop,
  FAILED,
  loopOf,
  MINUTE,
  OWNER,
  PASSED,
  PROMISE,
  PROVEN,
  RUN,
} from '../../support/loops.ts';

const CLAIM = { status: 'done', reason: `Fixed. ${PROMISE}` };
const CHECKED = { options: { verify: ['npm test'] } };
const PROTECTED = { kind: 'protected_changed', changes: ['a.js (changed)'] };
const EARLIER_FAILURE = { summary: 'It failed before.' };

const stop = (loop, facts = {}, problem = undefined) =>
  decide({ kind: 'present', loop, problem }, { nowMs: 0, ...facts });

test('an active loop goes on for one more iteration, and hands over what the user has said', () => {
  expect(stop(loopOf({ iteration: 2, blocker_reason: 'No key.' }, { messages: ['Use tabs.'] }))).toEqual({
    kind: 'continue',
    loop: loopOf({ iteration: 3, blocker_reason: 'No key.' }, { messages: ['Use tabs.'], heard: 1 }),
  });
});

test('a loop that has ended is left as it is', () => {
  expect(stop(endedLoop('cancelled'))).toEqual({ kind: 'allow', loop: endedLoop('cancelled') });
});

test.for([
  ['max_iterations_reached', 'Stopped at the limit of 2 iterations.', { max_iterations: 2 }, {}],
  ['max_time_reached', 'Stopped at the time limit of 1m.', {}, { nowMs: MINUTE }],
  ['stop_file_detected', 'STOP.', {}, { halt: { stopReason: 'stop_file_detected', reason: 'STOP.' } }],
])('an active loop ends with %s, and the agent may stop', ([stopReason, reason, fields, facts]) => {
  const terms = { options: { max_time: '1m' } };
  expect(stop(loopOf({ iteration: 2, ...fields }, terms), facts)).toEqual({
    kind: 'allow',
    loop: endedLoop(stopReason, { iteration: 2, reason, ...fields }, terms),
  });
});

test('a claim with the promise ends a loop without checks, and asks for the summary', () => {
  expect(stop(loopOf(CLAIM))).toEqual({
    kind: 'end',
    loop: endedLoop('task_complete', { ...CLAIM, end_prompt_sent: true }),
  });
});

test('no summary is asked for once the user has moved on', () => {
  expect(stop(loopOf(CLAIM, { summaryWaived: true }))).toEqual({
    kind: 'allow',
    loop: endedLoop('task_complete', CLAIM, { summaryWaived: true }),
  });
});

test('a claim is judged before any limit', () => {
  const loop = loopOf({ ...CLAIM, iteration: 2, max_iterations: 2 }, { options: { max_time: '1m' } });
  expect(stop(loop, { nowMs: 2 * MINUTE }).loop.stage).toEqual(ended('task_complete'));
});

test.for([
  [true, CLAIM],
  [true, { status: 'done', evidence: ['ran it', PROMISE] }],
  [false, { status: 'done', task: `say ${PROMISE}` }],
  [false, { ...CLAIM, status: 'active' }],
  [false, CLAIM, 'cut off'],
])('only a readable "done" with the promise awaits judgement: %s for %j', ([awaits, fields, problem]) => {
  expect(awaitsJudgement({ loop: loopOf(fields), problem })).toBe(awaits);
});

test('a claim without the promise is refused before any check runs, and costs an iteration', () => {
  const reason = 'The claim was refused: it lacked the completion promise.';
  const claim = { kind: 'refused', refusal: { kind: 'promise_missing' } };
  expect(stop(loopOf({ status: 'done', reason: 'Fixed.' }, CHECKED))).toEqual({
    kind: 'continue',
    loop: loopOf({ iteration: 1, reason }, { ...CHECKED, claim }),
  });
});

test.for([{ verify: ['npm test'] }, { protect: ['test'] }])(
  'with %j, a claim waits for the checks',
  (options) => {
    const loop = loopOf(CLAIM, { options });
    expect(stop(loop)).toEqual({ kind: 'ask', about: 'checks', loop });
  },
);

test('checks that pass prove the claim, and clear the last failure', () => {
  const loop = loopOf(CLAIM, { ...CHECKED, lastFailure: EARLIER_FAILURE });
  expect(stop(loop, { checks: PASSED }).loop).toEqual(
    endedLoop('task_complete', { ...CLAIM, end_prompt_sent: true }, { ...CHECKED, claim: PROVEN }),
  );
});

test.for([
  [FAILED, '`npm test` failed (exit code 1).'],
  [DOUBTFUL, 'Fewer tests ran. One is skipped.'],
  [PROTECTED, 'It failed before.'],
])('checks that do not pass (%#) send the loop back to work, with its last failure', ([checks, summary]) => {
  expect(stop(loopOf(CLAIM, { ...CHECKED, lastFailure: EARLIER_FAILURE }), { checks })).toMatchObject({
    kind: 'continue',
    loop: {
      state: { status: 'active', iteration: 1 },
      claim: { kind: 'refused', refusal: checks },
      lastFailure: { summary },
    },
  });
});

test.for([
  [FAILED, { test_failure: 3 }],
  [
    { ...FAILED, failureClass: 'timeout' },
    { test_failure: 2, timeout: 1 },
  ],
  [{ ...FAILED, isOld: true }, { test_failure: 2 }],
  [DOUBTFUL, { test_failure: 2 }],
])('failed commands are counted by class, unless only old tests fail (%#)', ([checks, failures]) => {
  const loop = loopOf(CLAIM, { ...CHECKED, failures: { test_failure: 2 } });
  expect(stop(loop, { checks }).loop.failures).toEqual(failures);
});

test('a claim that is refused at the limit ends the loop, which gives both reasons', () => {
  const loop = loopOf({ ...CLAIM, iteration: 1, max_iterations: 1 }, CHECKED);
  const reason =
    'Stopped at the limit of 1 iteration. The claim was refused: `npm test` failed (exit code 1).';
  expect(stop(loop, { checks: FAILED })).toMatchObject({
    kind: 'allow',
    loop: { stage: ended('max_iterations_reached'), state: { reason }, claim: { refusal: FAILED } },
  });
});

test('a check whose program is not installed blocks the loop at once', () => {
  const reason =
    'The check `npm test` needs npm, which is not installed or not on the PATH. Install it, and resume.';
  expect(stop(loopOf(CLAIM, CHECKED), { checks: { ...FAILED, missingProgram: 'npm' } })).toMatchObject({
    kind: 'allow',
    loop: {
      stage: ended('task_blocked'),
      state: { task: 'fix it', status: 'blocked', reason, blocker_reason: reason },
      lastFailure: { log: 'logs/1.log' },
    },
  });
});

test.for([0, 1])(
  'an unusable file is to be repaired after %i repairs, at no cost in iterations',
  (repairs) => {
    expect(stop(loopOf(CLAIM, { repairs }), {}, 'cut off')).toEqual({
      kind: 'repair',
      problem: 'cut off',
      loop: loopOf(CLAIM, { repairs: repairs + 1 }),
    });
  },
);

test('the third unusable file in a row blocks the loop', () => {
  const reason = 'The state file was unusable at 3 stops in a row (cut off). A copy is kept beside it.';
  expect(stop(loopOf({}, { repairs: 2 }), {}, 'cut off')).toMatchObject({
    kind: 'allow',
    loop: { stage: ended('task_blocked'), state: { reason } },
  });
});

test.for([
  [2, 'repair', 2, { kind: 'running', owner: OWNER }],
  [1, 'allow', 1, ended('max_iterations_reached')],
])(
  'in a run a repair takes an iteration: with a limit of %i, %s',
  ([max_iterations, kind, iteration, stage]) => {
    expect(stop(loopOf({ iteration: 1, max_iterations }, { run: RUN }), {}, 'cut off')).toMatchObject({
      kind,
      loop: { repairs: 1, stage, state: { iteration } },
    });
  },
);

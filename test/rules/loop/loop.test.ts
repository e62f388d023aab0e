import { expect, test } from 'vitest';
import {
  activate,
  isAndon,
  isLimit,
  isOwnedBy,
  pause,
  reopen,
  runningRun,
  runOwner,
  startNotes,
  withoutRun,
  withSpent,
} from '../../../src/loop/loop.ts';
import { endedLoop, loopOf, OWNER, PROMISE, PROVEN, REFUSED, RUN, spentOf } from '../../support/loops.ts';

const PAUSED = loopOf({}, { stage: { kind: 'paused', owner: OWNER, cause: 'Esc' } });

test('only a running loop can be paused, and it remembers its owner', () => {
  expect(pause(loopOf(), 'Esc')).toEqual(PAUSED);
  expect(pause(endedLoop('cancelled'), 'Esc')).toEqual(endedLoop('cancelled'));
});

test('a loop is owned only while it is running, and by one conversation', () => {
  expect(isOwnedBy(loopOf(), OWNER.id)).toBe(true);
  expect(isOwnedBy(loopOf(), 'another')).toBe(false);
  expect(isOwnedBy(PAUSED, OWNER.id)).toBe(false);
});

test('a run drives a loop under its process id, until that is paused', () => {
  const loop = loopOf({}, { stage: { kind: 'running', owner: runOwner(42) } });
  expect(runningRun(loop)).toEqual({ id: 'run-42', pid: 42, isRun: true });
  expect(runningRun(pause(loop, 'Ctrl-C'))).toBeUndefined();
  expect(runningRun(loopOf())).toBeUndefined();
});

test('the cord is pulled only on a loop that has ended over it', () => {
  const loops = [
    endedLoop('task_blocked', { andon: true }),
    endedLoop('task_blocked'),
    loopOf({ andon: true }),
  ];
  expect(loops.map(isAndon)).toEqual([true, false, false]);
});

test.for([
  ['max_cost_reached', true],
  ['task_blocked', false],
  [null, false],
])('the stop reason %s is a limit: %s', ([stopReason, expected]) => {
  expect(isLimit(stopReason)).toBe(expected);
});

test('a reopened loop keeps its terms and what it has learnt, and counts time and stagnation afresh', () => {
  const kept = {
    task: 'the first wording',
    options: { verify: ['npm test'], max_tokens: 100 },
    messages: ['Use tabs.'],
    failures: { timeout: 1 },
    provisional: true,
    run: RUN,
    decisions: [{ text: 'Tabs', confidence: 60 }],
    baseline: { kind: 'due' },
    lastFailure: { summary: 'It failed.' },
    untrusted: ['make'],
    hasLostTerms: true,
    spent: spentOf(150),
    spentOfBudget: spentOf(50),
    claim: REFUSED,
  };
  expect(reopen(endedLoop('cancelled', {}, { ...kept, progress: { stagnant: 5 } }), 500)).toEqual(
    loopOf({}, { ...kept, stage: { kind: 'waiting' }, clockStartedAtMs: 500 }),
  );
});

test('a reopened loop is no longer proven, and has a spent budget again', () => {
  const more = { claim: PROVEN, options: { max_tokens: 100 }, spentOfBudget: spentOf(100) };
  expect(reopen(endedLoop('task_complete', {}, more), 0)).toMatchObject({
    claim: undefined,
    spentOfBudget: undefined,
  });
});

test("a reason of ours never passes for the agent's promise", () => {
  const loop = loopOf({ status: 'done', no_change_justification: 'None needed.' }, { summaryWaived: true });
  expect(activate(loop, `\`grep ${PROMISE}\` failed.`)).toEqual(loopOf({ reason: '' }));
});

test.for([
  [RUN, 'done', { reason: 'Taken over from a run, with its last claim unreviewed.' }],
  [RUN, 'active', {}],
  [undefined, 'done', { status: 'done' }],
])(
  "a conversation that takes a loop over drops its run, and that run's claim (%#)",
  ([run, status, fields]) => {
    expect(withoutRun(loopOf({ status }, { run }))).toEqual(loopOf(fields));
  },
);

test('tokens count towards both the total and the budget', () => {
  expect(withSpent(loopOf({}, { spent: spentOf(10) }), spentOf(5))).toEqual(
    loopOf({}, { spent: spentOf(15), spentOfBudget: spentOf(5) }),
  );
});

test.for([
  [{}, []],
  [{ baseline: { kind: 'due' } }, []],
  [
    { baseline: { kind: 'taken', notes: ['All pass.'] }, hasLostTerms: true },
    ['All pass.', expect.stringContaining('are gone')],
  ],
])('the start is told of a baseline once it is taken, and of what is not checked (%#)', ([more, notes]) => {
  expect(startNotes(loopOf({}, more))).toEqual(notes);
});

test('a conversation is warned of an option that was left in its task, and a run is not', () => {
  const task = 'fix it --verify npm test';
  expect(startNotes(loopOf({}, { task }))).toEqual([expect.stringMatching(/^--verify was taken as part/)]);
  expect(startNotes(loopOf({}, { task, run: RUN }))).toEqual([]);
});

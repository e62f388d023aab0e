import { expect, onTestFinished, test, vi } from 'vitest';
import { handle } from '../../src/hook/handle.ts';
import { ALLOWED, blockedWith, conversation, loopWithGoal, startedLoop } from '../support/conversation.ts';
import { CONTINUE, compiledSandbox, END, repository } from '../support/fixtures.ts';
import { HANGS, history, runnableProgram, SHIPS, survivors, verdict } from '../support/run.ts';
import { until } from '../support/sandbox.ts';

const WAITS = `touch "$OUT/hanging"; until [ -f "$OUT/go" ]; do sleep 0.05; done; ${SHIPS}`;

/** A conversation whose claim stands to be reviewed by a program that takes these steps. */
async function claimed(review, text = 'fix it --review') {
  const reviewer = runnableProgram({ work: ['false'], review }, repository(compiledSandbox()));
  const { box } = reviewer;
  box.write('.omk/ralph.json', { review_agent_command: 'sh "$OUT/agent.sh"' });
  await box.cli(['trust']);
  const loop = await loopWithGoal(text, box);
  box.write('work.txt', 'half\n');
  loop.claimDone({ gaps: ['the docs'] });
  return { ...reviewer, ...loop, footer: () => box.read(`${box.ralphHome}/footers/A`) };
}

/** A stop whose hook has no time left. */
function lateStop(box) {
  const stop = { sessionId: 'A', cwd: box.project, host: 'kimi-code', event: { kind: 'stop' } };
  return handle(stop, { home: box.ralphHome, firedAtMs: Date.now(), deadlineMs: Date.now() });
}

test('a claim is sent back by the reviewer, and then ships with its table', async () => {
  const table = (mark) => ({ criteria: [{ asked: 'C1', verdict: mark, evidence: 'tried it' }] });
  const { box, chat, claimDone, prompt, footer } = await claimed(
    [`rm work.txt; ${verdict('SHIP', '', table('unmet'))}`, verdict('SHIP', 'It is slow.', table('met'))],
    'fix it --review --accept "reads v2" --verify "echo ran >> $OUT/checks"',
  );

  expect(await chat.stop()).toEqual(blockedWith(new RegExp(`${CONTINUE}.*Unmet: reads v2. tried it`, 's')));
  expect(prompt('review', 1)).toMatch(/C1\. reads v2.*missing.*- the docs.*\+half/s);
  expect([box.read('work.txt'), (await box.status()).reviewed]).toEqual(['half\n', false]);

  await chat.goalTurn();
  claimDone({ reason: 'It reads v2 now. OMK_RALPH_DONE', gaps: [] });
  expect(await chat.stop()).toEqual(blockedWith(new RegExp(`${END}.*; reviewed.*remarks: It is slow`, 's')));
  expect(prompt('review', 2)).toMatch(/earlier review.*reply: It reads v2 now/s);
  expect(footer()).toContain('; reviewed');
  expect((await box.cli(['status'])).stdout).toMatch(/Review: +shipped\n +met +reads v2 \(tried it\)/);
  expect(await history(box)).toMatchObject([
    { outcome: 'revise', review: { decision: 'REVISE' } },
    { outcome: 'task_complete', phases: [{}, { phase: 'checks' }, { phase: 'review' }] },
  ]);
  expect((await box.cli(['log', '--prompt', '2', '--review'])).stdout).toBe(`${prompt('review', 2)}\n`);
});

test.for([
  ['Esc', ({ chat }) => chat.send('Interrupt', { reason: 'cancelled' }), { paused: true }],
  ['cancel', ({ box }) => box.cli(['cancel']), { stop_reason: 'cancelled' }],
  ['a hand edit', ({ box }) => box.editState({ status: 'blocked' }), { stop_reason: 'task_blocked' }],
])('%s ends a review, which the footer has shown', async ([, stop, status]) => {
  const loop = await claimed([HANGS]);
  const held = loop.chat.stop();
  await loop.untilHanging();
  expect(loop.footer()).toContain('reviewing');
  await stop(loop);
  await held;
  await until(() => survivors(loop.box).length === 0);
  expect(await loop.box.status()).toMatchObject({ ...status, reviewed: false });
});

test('a review outlasts a hook, and the agent can change nothing meanwhile', async () => {
  const { box, chat, calls, untilHanging } = await claimed(
    [WAITS],
    'fix it --review --max-iterations 1 --verify "echo ran >> $OUT/checks"',
  );
  await chat.tool('SetGoalBudget');
  const first = chat.launch('Stop');
  await untilHanging();
  first.child.kill('SIGKILL');

  expect(await lateStop(box)).toEqual({
    kind: 'block',
    text: expect.stringMatching(/still reviewing.*SetGoalBudget/s),
  });
  await chat.goalTurn();
  expect(await chat.bash()).toEqual(blockedWith('still reviewing'));
  const checks = box.read('../checks');

  box.write('../go', '');
  expect(await chat.stop()).toEqual(blockedWith(END));
  expect([calls(), box.read('../checks')]).toEqual([['review'], checks]);
  expect(await box.status()).toMatchObject({ reviewed: true, iteration: 0 });
});

test('where the user has declined the goal, a review that outlasts the hook is given up', async () => {
  const { box, chat, untilHanging } = await claimed([HANGS]);
  await chat.send('PermissionResult', { tool_name: 'CreateGoal', decision: 'cancelled' });
  const first = chat.launch('Stop');
  await untilHanging();
  first.child.kill('SIGKILL');
  expect((await lateStop(box)).text).toContain('Not reviewed: it took longer');
  await until(() => survivors(box).length === 0);
});

test.for([
  ['half, and more', new RegExp(`${END}.*Files changed during the review`, 's')],
  ['broken', 'a check failed'],
])(
  'a file that becomes "%s" during a review is checked again, and not reviewed again',
  async ([text, said]) => {
    const { box, chat, calls, untilHanging } = await claimed(
      [WAITS],
      'fix it --review --verify "grep half work.txt"',
    );
    const held = chat.stop();
    await untilHanging();
    box.write('work.txt', text);
    box.write('../go', '');
    expect([await held, calls()]).toEqual([blockedWith(said), ['review']]);
  },
);

test('a message ends a review, and goes to the agent', async () => {
  const { box, chat, untilHanging } = await claimed([HANGS]);
  const held = chat.stop();
  await untilHanging();
  await box.cli(['steer', 'add docs']);
  expect(await held).toEqual(blockedWith('add docs'));
  await until(() => survivors(box).length === 0);
});

test('claims that a reviewer keeps sending back, with nothing changed, end the loop', async () => {
  const { box, chat, claimDone } = await claimed(
    [verdict('REVISE')],
    'fix it --review --max-stagnant-iterations 1',
  );
  await chat.goalTurnAndStop();
  claimDone();
  await chat.goalTurnAndStop();
  expect((await box.status()).stop_reason).toBe('max_stagnant_iterations_reached');
});

test('without a verdict after three tries, each in a clean copy, the claim stands as not reviewed', async () => {
  const { box, chat, calls } = await claimed([`if [ -f mended ]; then ${SHIPS}; fi; touch mended`]);
  expect(await chat.stop()).toEqual(blockedWith(/unreviewed.*Not reviewed: the reviewer wrote no verdict/s));
  expect([calls().length, await box.status()]).toMatchObject([3, { status: 'done', reviewed: false }]);
});

test("a reviewer's command in the settings is not run until it is trusted", async () => {
  const box = repository(compiledSandbox());
  box.write('.omk/ralph.json', { review: true, review_agent_command: `touch ${box.root}/ran` });
  const { chat, claimDone } = await startedLoop('fix it', box);
  claimDone();
  expect(await chat.stop()).toEqual(blockedWith(/Not reviewed: .*omk-ralph trust/));
  expect(box.exists('../ran')).toBe(false);
});

test.for([
  ['by the user', (chat) => chat.slash('fix it', 'ultrawork'), 'Not reviewed: No `kimi`'],
  [
    'by a model that wants none',
    (chat) => chat.tool('Skill', { skill: 'ultrawork', args: 'fix it --no-review' }),
    'Not reviewed',
  ],
  [
    'as omk-ralph, by a model that wants one',
    (chat) => chat.tool('Skill', { skill: 'omk-ralph', args: 'fix it --review' }),
    'Not reviewed',
  ],
  [
    'by a user who wants none',
    (chat) => chat.slash('fix it --no-review', 'ultrawork'),
    /; unreviewed(?!.*Not reviewed)/s,
  ],
])('ultrawork, begun %s, is reviewed unless the user says no', async ([, begin, said]) => {
  const box = compiledSandbox();
  const chat = conversation(box);
  expect(await begin(chat)).toEqual(ALLOWED);
  box.editState({ status: 'done', reason: 'OMK_RALPH_DONE', source_skill: 'other' });
  expect(await chat.stop()).toEqual(blockedWith(said));
});

test("a reviewer's refusal is told once, though two late stops have waited for it", async () => {
  const { box, chat, untilHanging } = await claimed([WAITS.replace(SHIPS, verdict('REVISE'))]);
  const first = chat.launch('Stop', { turn_id: 0 });
  await untilHanging();
  await chat.goalTurn();
  await chat.goalTurn();
  // The second stop asks whether the reviewer is alive, and then waits for it.
  const signals = vi.spyOn(process, 'kill');
  onTestFinished(() => signals.mockRestore());
  const event = { kind: 'stop', endedTurnId: 1 };
  const second = handle(
    { sessionId: 'A', cwd: box.project, host: 'kimi-code', event },
    { home: box.ralphHome, firedAtMs: Date.now(), deadlineMs: Date.now() + 60_000 },
  );
  await until(() => signals.mock.calls.some(([pid]) => pid !== first.child.pid));
  box.write('../go', '');
  const blocks = [(await first.done).code === 2, (await second).kind === 'block'];
  expect([blocks.filter(Boolean).length, box.state().iteration]).toEqual([1, 1]);
});

import { appendFileSync, readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { loopWithGoal, startedLoop } from '../support/conversation.ts';
import { CONTINUE, END, repository, sandbox } from '../support/fixtures.ts';
import { history, outcomes } from '../support/run.ts';

const HISTORY = '.omk/state/history.jsonl';
const numbers = async (box, ...flags) => (await history(box, ...flags)).map(({ number }) => number);

test("the hook's iterations go into the history, with tools, files, conversation and prompt", async () => {
  const { box, chat, claimDone } = await loopWithGoal(
    'fix it --verify "cat check; test -f fixed"',
    repository(),
  );
  await chat.tool('Write', { path: box.path('written.js') });
  box.write('written.js', '');
  await chat.bash();
  await chat.bash();
  await chat.stop();
  box.write('check', 'a.ts(1,1): error TS2322: no');
  claimDone();
  await chat.goalTurnAndStop();
  box.write('fixed', '');
  claimDone();
  await chat.goalTurnAndStop();
  await chat.goalTurnAndStop();

  expect(await history(box)).toMatchObject([
    {
      driver: 'hook',
      outcome: 'continued',
      tools: { Write: 1, Bash: 2 },
      files_changed: ['written.js'],
      conversation_id: 'A',
    },
    { outcome: 'check_failed', failure_class: 'type_error', tools: {}, files_changed: ['check'] },
    { outcome: 'task_complete', failure_class: null },
  ]);
  expect((await box.cli(['log'])).stdout).toMatch(
    /^#1 \d{4}-.* iteration 1: more to do \(.*1 file\).*\n +tools: Write ×1, Bash ×2\n +tokens: unknown\n +files: written.js\n +conversation: A\n#2 /,
  );
  expect((await box.cli(['log', '--prompt', '1'])).stdout).toContain(CONTINUE);
  expect((await box.cli(['log', '--prompt', '3'])).stdout).toContain(END);
  expect(await numbers(box, '--failed')).toEqual([2]);
});

test("a hand edit ends the hook's history once, and other conversations add nothing", async () => {
  const { box, chat } = await startedLoop();
  box.editState({ status: 'blocked' });
  await chat.send('Stop', { session_id: 'B' });
  await chat.bash();
  await chat.stop();
  expect(await outcomes(box)).toEqual(['task_blocked']);
});

test('--since takes a label, a duration or a time, and a torn line loses nothing else', async () => {
  const { box, chat } = await startedLoop();
  await chat.stop();
  box.write(HISTORY, box.read(HISTORY).replace(/"at":"[^"]*"/, '"at":"2020-01-01T12:00:00.000Z"'));
  await chat.stop();
  appendFileSync(box.path(HISTORY), '{"version":1,"at":"20');
  await box.cli(['log', '--mark', 'bedtime']);
  await chat.stop();

  expect(await numbers(box)).toEqual([1, 2, 3]);
  expect(await numbers(box, '--since', 'bedtime')).toEqual([3]);
  expect(await numbers(box, '--since', '2h')).toEqual([2, 3]);
  expect(await numbers(box, '--since', '2020-01-02')).toEqual([2, 3]);
  expect(await numbers(box, '--since', '2020-01-01T11:00Z')).toEqual([1, 2, 3]);
  expect(await box.cli(['log', '--since', 'lunch'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('log --mark'),
  });
});

test('old prompts are pruned, and log says so', async () => {
  const { box, chat } = await startedLoop();
  await chat.stop();
  for (let index = 0; index < 199; index++) box.write(`.omk/state/prompts/9999-01-01T-${index}.md`, '');
  await chat.stop();
  expect(readdirSync(box.path('.omk/state/prompts'))).toHaveLength(200);
  expect(await box.cli(['log', '--prompt', '1'])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('pruned'),
  });
  expect(await box.cli(['log', '--prompt', '9'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('from 1 to 2'),
  });
});

test('with no history, log says so', async () => {
  expect(await sandbox().cli(['log'])).toEqual({ code: 0, stdout: 'No iterations to show.\n', stderr: '' });
});

import { expect } from 'vitest';
import { CONTINUE, END } from '../support/fixtures.ts';
import { until } from '../support/sandbox.ts';
import { bash, claimDone, report, scriptedAgent, steps } from '../support/scripted-agent.ts';
import { kimiTest, kimiWithRalph } from './real-kimi.ts';

kimiTest("over ACP the loop runs in the conversation's project, not in the process's folder", async () => {
  const { box, kimi, model, untilHeard } = await kimiWithRalph(scriptedAgent([...steps(11), claimDone()]));
  const conversation = await (await kimi.editor()).conversation();

  await conversation.say('/skill:omk-ralph count to eleven\nin one file');
  await untilHeard('Goal completed successfully');

  expect(box.read('steps.txt').trim().split('\n')).toHaveLength(11);
  // The claim came after that turn's continue.md, so the next turn's Stop delivered end.md.
  expect(model.heard(END)).toHaveLength(1);
  expect(box.state()).toMatchObject({ status: 'done', task: 'count to eleven\nin one file', iteration: 6 });
  expect(box.exists(`${box.home}/.omk`)).toBe(false);
});

kimiTest('resume after a limit revives the blocked goal, and a new task replaces it', async () => {
  const plan = [...steps(5), report({ status: 'blocked', reason: 'Which file?' })];
  const { box, kimi, model, untilHeard } = await kimiWithRalph(scriptedAgent(plan));
  const conversation = await (await kimi.editor()).conversation();
  // Kimi refuses a slash command while the closing message is being written.
  const say = (text) => until(() => conversation.say(text).then(Boolean, () => false));
  await say('/skill:omk-ralph count --max-iterations 1');
  await untilHeard('Goal blocked.');

  await say('/skill:omk-ralph resume');
  await untilHeard('Goal blocked.', 2);
  expect(box.state()).toMatchObject({ stop_reason: 'task_blocked', iteration: 2, max_iterations: 2 });

  plan.push(...steps(3), claimDone());
  await say('/skill:omk-ralph another task');
  await untilHeard('Goal completed successfully');
  expect(model.heard(END)).toEqual([expect.stringContaining('another task')]);
  expect(box.read('.omk/state/history.jsonl')).toContain('Which file?');
});

kimiTest('a second conversation is left alone, and cannot start a loop over the first', async () => {
  let isHeld = true;
  const plan = [...steps(2), () => until(() => !isHeld).then(claimDone)];
  const [first, second] = [
    scriptedAgent(plan),
    scriptedAgent([{ text: 'It is Tuesday.' }, bash('touch intruded')]),
  ];
  const { box, kimi, model, untilHeard } = await kimiWithRalph((request) =>
    (request.context.includes('what day') ? second : first)(request),
  );
  const editor = await kimi.editor();
  await (await editor.conversation()).say('/skill:omk-ralph count to two');
  await until(() => plan.length === 0);

  const other = await editor.conversation();
  await other.say('what day is it?');
  await other.say('/skill:omk-ralph something else');
  expect(model.heard('A loop is running here in another conversation')).toHaveLength(1);
  expect(model.heard(CONTINUE)).toHaveLength(1);
  expect(box.exists('intruded')).toBe(false);

  isHeld = false;
  await untilHeard('Goal completed successfully');
  expect(box.state()).toMatchObject({ status: 'done', task: 'count to two' });
});

kimiTest('a goal that the user declines is not asked for again', async () => {
  const { kimi, model } = await kimiWithRalph(
    scriptedAgent(steps(4).map((step) => ({ ...step, delayMs: 1000 }))),
  );
  const editor = await kimi.editor();
  editor.approves = ({ title }) => !title.includes('CreateGoal');

  await (await editor.conversation()).say('/skill:omk-ralph count to four');

  expect(model.heard('rejected the approval')).toHaveLength(1);
  expect(model.heard(CONTINUE)).toEqual([expect.not.stringContaining('CreateGoal')]);
});

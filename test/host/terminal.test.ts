import { expect } from 'vitest';
import { CONTINUE, END } from '../support/fixtures.ts';
import { STATE, until } from '../support/sandbox.ts';
import { bash, claimDone, SUMMARY, scriptedAgent, steps, updateGoal } from '../support/scripted-agent.ts';
import { kimiWithRalph, terminalTest } from './real-kimi.ts';

/** A step during which the test presses Esc. */
const LONG_THOUGHT = { text: 'Thinking.', delayMs: 60_000 };

terminalTest(
  'ten steps are carried to one end.md, and a second task in the conversation runs to its limit',
  async () => {
    const task = `repair Bo's "importer" <v2> & its docs, $1 修复`;
    const { box, kimi, model, untilHeard } = await kimiWithRalph(
      scriptedAgent([...steps(10), claimDone(), ...steps(20)]),
    );
    const terminal = await kimi.terminal('--auto');

    await terminal.type(`/skill:omk-ralph ${task}`);
    await terminal.waitFor('Closed.');
    expect(box.read('steps.txt').trim().split('\n')).toHaveLength(10);
    expect(terminal.screen()).toContain(SUMMARY);
    expect(terminal.screen()).toContain('Goal complete');
    expect(box.state()).toMatchObject({ status: 'done', task, iteration: 5 });

    await terminal.type('/skill:omk-ralph --max-iterations=3 count for ever');
    await untilHeard('Goal blocked.');
    expect(model.heard(CONTINUE).filter((text) => text.includes('count for ever'))).toHaveLength(3);
    expect(model.heard(END)).toHaveLength(1);
    expect(box.state()).toMatchObject({ status: 'blocked', stop_reason: 'max_iterations_reached' });
  },
);

terminalTest("the user's own /goal is left alone, and a usage error and status are answered", async () => {
  const { box, kimi, model } = await kimiWithRalph(scriptedAgent([...steps(2), updateGoal('complete')]));
  const terminal = await kimi.terminal('--auto');

  await terminal.type('/goal document ralph-state.json');
  await terminal.waitFor('Closed.');
  expect(terminal.screen()).toContain('Goal complete');
  expect([...model.heard('Ralph loop'), ...model.heard('Tool execution failed')]).toEqual([]);

  await terminal.type('/skill:omk-ralph --max-iterations 3');
  await terminal.waitFor('no task was given');
  await terminal.type('/skill:omk-ralph status');
  await terminal.waitFor('There is no loop in');
  expect(box.exists(STATE)).toBe(false);
});

terminalTest(
  'Esc pauses the loop, a question is just a question, and both ways of resuming go on',
  async () => {
    const plan = [
      ...steps(2),
      LONG_THOUGHT,
      { text: 'It is Tuesday.' },
      ...steps(2),
      LONG_THOUGHT,
      ...steps(1),
      claimDone(),
    ];
    const { box, kimi, model } = await kimiWithRalph(scriptedAgent(plan));
    const terminal = await kimi.terminal('--auto');
    const interruptAt = async (stepsLeft) => {
      await until(() => plan.length === stepsLeft, terminal.screen);
      await until(async () => (await box.status()).owner);
      terminal.press('Escape');
      await until(async () => (await box.status()).paused, terminal.screen);
    };

    await terminal.type('/skill:omk-ralph count to five');
    await interruptAt(6);
    await terminal.type('what day is it today?');
    await terminal.waitFor('It is Tuesday.');

    await terminal.type('/goal resume');
    await interruptAt(2);
    expect(model.heard(CONTINUE)).toHaveLength(2);

    await terminal.type('/skill:omk-ralph resume');
    await terminal.waitFor('Closed.');
    expect(model.heard('Goal resumed.')).toHaveLength(1);
    expect(model.heard(END)).toHaveLength(1);
    expect(box.state()).toMatchObject({ status: 'done', iteration: 2 });
  },
);

terminalTest(
  "after Esc, cancel is the hook's own doing, and a goal that the user then sets is not ours",
  async () => {
    const plan = [...steps(2), LONG_THOUGHT, bash('touch own'), updateGoal('complete')];
    const { box, kimi, model } = await kimiWithRalph(scriptedAgent(plan));
    const terminal = await kimi.terminal('--auto');
    await terminal.type('/skill:omk-ralph count for ever');
    await until(() => plan.length === 2, terminal.screen);
    terminal.press('Escape');
    await until(async () => (await box.status()).paused, terminal.screen);

    await terminal.type('/skill:omk-ralph cancel');
    await terminal.waitFor('Cancelled at iteration 1');
    await terminal.type('/goal replace make a file of my own');
    await terminal.waitFor('Closed.');

    expect(box.state()).toMatchObject({ status: 'blocked', stop_reason: 'cancelled' });
    expect(box.exists('own')).toBe(true);
    expect(model.heard('must close now')).toEqual([]);
  },
);

import { expect } from 'vitest';
import { CONTINUE, END, records } from '../support/fixtures.ts';
import { STATE, until } from '../support/sandbox.ts';
import {
  bash,
  claimDone,
  report,
  SUMMARY,
  scriptedAgent,
  steps,
  updateGoal,
  write,
} from '../support/scripted-agent.ts';
import { kimiTest, kimiWithRalph } from './real-kimi.ts';

kimiTest(
  'an agent that quits after each step is carried through ten, from a home with quotes in its name',
  async () => {
    const task = `count to ten for Bo's "importer" & co`;
    const { box, kimi, model } = await kimiWithRalph(scriptedAgent([...steps(10), claimDone()]), {
      homeName: `Bo's "new" $HOME`,
    });

    const { code, stdout } = await kimi.print(`/skill:omk-ralph ${task}`);

    expect(code).toBe(0);
    expect(box.read('steps.txt').trim().split('\n')).toHaveLength(10);
    expect(model.heard(CONTINUE)).toHaveLength(5);
    // The claim came before that turn's Stop, which delivered end.md.
    expect(model.heard(END)).toEqual([expect.stringMatching(new RegExp(`^${END}`))]);
    expect(model.heard('Goal completed successfully')).toHaveLength(1);
    expect(stdout).toContain(SUMMARY);
    expect(box.state()).toMatchObject({ status: 'done', task, iteration: 5, end_prompt_sent: true });
    expect(box.exists(`${box.ralphHome}/live`)).toBe(false);
  },
);

kimiTest(
  "a finish after the turn's continue.md gets end.md once, and a slow model's summary is printed",
  async () => {
    const agent = scriptedAgent([...steps(3), { ...claimDone(), keepsGoing: true }, updateGoal('complete')]);
    const slowAtTheEnd = async (request) => ({
      ...(await agent(request)),
      ...(request.context.includes(END) && { delayMs: 1000 }),
    });
    const { box, kimi, model } = await kimiWithRalph(slowAtTheEnd);

    const { stdout } = await kimi.print('/skill:omk-ralph count to three');

    expect(model.heard(END)).toEqual([expect.stringContaining('Tool execution failed')]);
    expect(stdout.split(SUMMARY)).toHaveLength(2);
    expect(box.state()).toMatchObject({ status: 'done', iteration: 2 });
  },
);

kimiTest('with --max-iterations=3 the agent gets continue.md three times, and Kimi stops', async () => {
  const { box, kimi, model } = await kimiWithRalph(scriptedAgent(steps(30)));

  const { code, stdout } = await kimi.print('/skill:omk-ralph count for ever --max-iterations=3');

  expect(code).toBe(0);
  expect(model.heard('Goal budget set: 8 turns')).toHaveLength(1);
  expect(model.heard(CONTINUE)).toHaveLength(3);
  expect(model.heard(END)).toEqual([]);
  expect(stdout).toContain('The loop has stopped.');
  expect(box.state()).toMatchObject({
    status: 'blocked',
    stop_reason: 'max_iterations_reached',
    iteration: 3,
  });
});

kimiTest('an agent that writes blocked stops with no end.md', async () => {
  const blocked = report({ status: 'blocked', reason: 'I need the API key' });
  const { box, kimi, model } = await kimiWithRalph(scriptedAgent([...steps(2), blocked, bash('touch late')]));

  await kimi.print('/skill:omk-ralph call the API');

  expect(model.heard(END)).toEqual([]);
  expect(model.heard('its goal must close now')).toEqual([expect.stringContaining('I need the API key')]);
  expect(box.exists('late')).toBe(false);
  expect(await box.status()).toMatchObject({
    status: 'blocked',
    stop_reason: 'task_blocked',
    task: 'call the API',
  });
});

kimiTest(
  "the model's own Skill call starts a loop, and continue.md gets a forgotten goal opened",
  async () => {
    const skill = {
      tools: [
        ['Skill', { skill: 'omk-ralph', args: 'count --completion-promise COUNTED --verify "touch ran"' }],
      ],
    };
    const done = report({ status: 'done', evidence: ['COUNTED'] });
    const agent = scriptedAgent([skill, ...steps(3), done]);
    const forgetful = (request) =>
      request.news.includes('<skill-loaded') ? { text: 'Later.' } : agent(request);
    const { box, kimi, model } = await kimiWithRalph(forgetful);

    await kimi.print("count, and don't stop until done");

    expect(model.heard(CONTINUE)[0]).toContain('First call CreateGoal');
    expect(model.heard(END)).toHaveLength(1);
    expect(box.state()).toMatchObject({ status: 'done', task: 'count', completion_promise: 'COUNTED' });
    expect(box.exists('ran')).toBe(false);
  },
);

kimiTest('a bad option starts no loop, and the user is told why', async () => {
  const { box, kimi } = await kimiWithRalph(scriptedAgent([bash('touch worked')]));

  const { stdout } = await kimi.print('/skill:omk-ralph tidy up --max-iterations many');

  expect(stdout).toContain('--max-iterations must be a whole number');
  expect([box.exists(STATE), box.exists('worked')]).toEqual([false, false]);
});

kimiTest(
  'a false "done" is refused, the failing output reaches the model, and the fix finishes the loop',
  async () => {
    const plan = [
      { ...claimDone(), keepsGoing: true },
      updateGoal('complete'),
      write('sum.txt', '5'),
      claimDone(),
    ];
    const { box, kimi, model } = await kimiWithRalph(scriptedAgent(plan));
    box.write('sum.txt', '6');
    box.write('check.sh', 'echo run >> ../runs; echo "the sum is $(cat sum.txt)"; [ "$(cat sum.txt)" = 5 ]');

    await kimi.print('/skill:omk-ralph fix the sum --verify "sh check.sh"');

    expect(model.heard('the sum is 6')).toEqual([expect.stringContaining('Result: exit code 1')]);
    expect(model.heard(END)).toEqual([expect.stringContaining('The result is: tests show the work')]);
    expect(box.read('../runs')).toBe('run\n'.repeat(3)); // the baseline, and each claim
    expect(await box.status()).toMatchObject({ status: 'done', verified: true, tree_changed: false });
  },
);

kimiTest('a hand edit to blocked stops the next write, and the agent cannot overwrite it', async () => {
  const editThenOverwrite = () => {
    box.editState({ status: 'Blocked', reason: 'Wrong approach' });
    return report({ status: 'active' });
  };
  const { box, kimi, model } = await kimiWithRalph(
    scriptedAgent([...steps(2), editThenOverwrite, ...steps(5)]),
  );

  await kimi.print('/skill:omk-ralph count for ever');

  expect(model.heard('its goal must close now')).toEqual([expect.stringContaining('Wrong approach')]);
  expect(box.read('steps.txt')).toBe('1\n2\n');
  expect(box.state()).toMatchObject({ status: 'blocked', reason: 'Wrong approach' });
});

kimiTest('a provider error pauses the loop, and a new conversation resumes it', async () => {
  const { box, kimi, model } = await kimiWithRalph(
    scriptedAgent([...steps(2), { status: 429 }, ...steps(2), claimDone()]),
  );
  await kimi.print('/skill:omk-ralph count to four');
  expect(await box.status()).toMatchObject({ status: 'active', paused: true, iteration: 1 });

  await kimi.print('/skill:omk-ralph resume');

  expect(model.heard('The user has resumed')).toEqual([expect.stringContaining('count to four')]);
  expect(model.heard(END)).toHaveLength(1);
  expect(box.state()).toMatchObject({ status: 'done', iteration: 2 });
});

kimiTest("ultrawork's loop keeps the caller's fields and promise through short-form rewrites", async () => {
  const plan = [
    { tools: [['Skill', { skill: 'ultrawork' }]], keepsGoing: true },
    { ...report({ status: 'active', phase: 'execute', completion_promise: 'ULTRA_DONE' }), keepsGoing: true },
    claimDone(),
    report({ status: 'done', reason: 'ULTRA_DONE' }),
  ];
  const { box, kimi, model } = await kimiWithRalph(scriptedAgent(plan));

  await kimi.print('/skill:ultrawork build the thing');

  expect(model.heard('Hand independent parts to subagents')).toHaveLength(1);
  expect(model.heard(CONTINUE)).toEqual([
    expect.stringMatching(/ULTRA_DONE stands in neither.*phase="execute"/s),
  ]);
  expect(box.state()).toMatchObject({
    status: 'done',
    source_skill: 'ultrawork',
    phase: 'execute',
    task: 'build the thing',
  });
});

kimiTest(
  'a hand edit is not overwritten by a write that Kimi had cleared before a slow command',
  async () => {
    const slow = bash('touch begun; until [ -f edited ]; do sleep 0.1; done');
    const batch = { tools: [slow, report({ status: 'active' }), bash('true')].flatMap(({ tools }) => tools) };
    const { box, kimi } = await kimiWithRalph(scriptedAgent([batch, ...steps(3), claimDone()]));
    const run = kimi.print('/skill:omk-ralph count');

    await until(() => box.exists('begun'));
    box.editState({ status: 'blocked', reason: 'Wrong approach' });
    await until(() => records(box).includes('Wrong approach'));
    box.write('edited', '');
    await run;

    expect(box.state()).toMatchObject({ status: 'blocked', reason: 'Wrong approach' });
    expect(box.exists('steps.txt')).toBe(false);
  },
);

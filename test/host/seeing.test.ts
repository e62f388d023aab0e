import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'vitest';
import { END } from '../support/fixtures.ts';
import { BLOCK, CHECKING, CLAIM, EXPLANATION, obedientAgent, QUIT } from '../support/obedient-agent.ts';
import { addOtherRalph } from '../support/other-ralph.ts';
import { STATE, until } from '../support/sandbox.ts';
import { bash, SUMMARY, steps, updateGoal, write } from '../support/scripted-agent.ts';
import { startWebhooks } from '../support/webhooks.ts';
import { bareKimi, kimiTest, kimiWithRalph, terminalTest } from './real-kimi.ts';

// What a person sees of a loop in the real Kimi, and what that costs.

const times = (text, part) => text.split(part).length - 1;
const untilFooter = (terminal, pattern) => until(() => pattern.test(terminal.footer()), terminal.screen);
/** Waits for the test to write a file. */
const gate = (name) => `until [ -f ../${name} ]; do sleep 0.1; done`;

terminalTest(
  'the terminal shows the start, the checks, one summary and the ending, and no error',
  async () => {
    const plan = [...steps(2), CLAIM, { text: 'It is Tuesday.' }];
    const { box, kimi, model } = await kimiWithRalph(obedientAgent(plan));
    box.write('check', `test -f steps.txt && ${gate('seen')}`);
    const terminal = await kimi.terminal('--auto');
    const [ownFooter] = /^.*project/.exec(terminal.footer());

    await terminal.type('/skill:omk-ralph count --verify "sh check" --max-iterations 30');
    await untilFooter(terminal, /^Ralph 0\/30 · checking: sh check · [\d.]+k tokens$/);
    expect(times(terminal.screen(), 'Ralph has begun. Checks: sh check')).toBe(1);
    box.write('../seen', '');
    await terminal.waitFor(SUMMARY);
    await untilFooter(terminal, /^Ralph 0\/30 · done · tests show the work/);
    expect(terminal.screen()).toMatch(new RegExp(`${CHECKING}.*Goal complete.*${SUMMARY}`, 's'));
    expect([times(terminal.screen(), SUMMARY), times(terminal.screen(), 'Could not')]).toEqual([1, 0]);
    expect([model.requests.length, model.heard(END).length]).toEqual([2 + 4, 1]);

    await terminal.type('what day is it?');
    await until(() => terminal.footer().startsWith(ownFooter), terminal.screen);
  },
);

terminalTest(
  'named mid-sentence it has its options, a blocker is explained once, and an early close is no error',
  async () => {
    const claim = { ...CLAIM };
    const plan = [...steps(1), BLOCK];
    const { box, kimi, model } = await kimiWithRalph(obedientAgent(plan));
    const terminal = await kimi.terminal('--auto');
    await terminal.type('please /skill:omk-ralph call the API --verify true --max-iterations 3');
    await terminal.waitFor(EXPLANATION);
    await untilFooter(terminal, /^Ralph 0\/3 · blocked: I need the key/);
    expect(await box.status()).toMatchObject({ task: 'please call the API', verify: ['true'] });
    expect([times(terminal.screen(), EXPLANATION), times(terminal.screen(), 'has begun')]).toEqual([1, 1]);

    plan.push(write(STATE, '{"status": "active"}'), updateGoal('active'), claim, updateGoal('complete'));
    await terminal.type('the key is in .env');
    await terminal.waitFor('PROOF.');
    expect([times(terminal.screen(), 'Could not'), model.heard(END).length]).toEqual([0, 1]);
  },
);

terminalTest('/ralph-loop finishes through the state file, and /cancel-ralph cancels', async () => {
  const promise = '<promise>DONE</promise>';
  const plan = [
    ...steps(2),
    { text: promise },
    write(STATE, `{"status": "done", "reason": "${promise}"}`),
    updateGoal('complete'),
  ];
  const { box, kimi } = await kimiWithRalph(obedientAgent(plan));
  const terminal = await kimi.terminal('--auto');
  await terminal.type(
    `/ralph-loop "Count. Output ${promise} at the end" --max-iterations 20 --completion-promise DONE`,
  );
  await terminal.waitFor(SUMMARY);
  expect(box.state()).toMatchObject({
    status: 'done',
    task: `Count. Output ${promise} at the end`,
    max_iterations: 20,
  });

  await box.cli(['start', 'another task']);
  await terminal.type('/cancel-ralph');
  await until(() => box.state().stop_reason === 'cancelled', terminal.screen);
});

terminalTest(
  "Kimi keeps a status line's last output when the next is empty, which is why footer.sh copies Kimi's own",
  async () => {
    const { box, kimi } = await bareKimi(() => QUIT);
    box.write(
      `${box.home}/.kimi-code/tui.toml`,
      `[status_line]\ncommand = "echo >> ../runs; [ -f ../once ] || echo FIRST"\n`,
    );
    const terminal = await kimi.terminal();
    await untilFooter(terminal, /^FIRST$/);
    box.write('../once', '');
    const runs = box.read('../runs').length;
    await until(() => terminal.press('x') === '' && box.read('../runs').length > runs + 1);
    expect(terminal.footer()).toBe('FIRST');
  },
);

kimiTest(
  'an editor is told what it will not see, and its cancel works, also while a stop is held',
  async () => {
    const server = {
      tools: [['Bash', { command: 'sleep 300', run_in_background: true, description: 'server' }]],
    };
    const { box, kimi } = await kimiWithRalph(
      obedientAgent([...steps(2), QUIT, QUIT, server, { ...QUIT, delayMs: 1000 }]),
    );
    const editor = await kimi.editor();
    const conversation = await editor.conversation();
    await conversation.say('/skill:omk-ralph count');
    expect(times(editor.shown, 'the Stop button does nothing')).toBe(1);

    await until(() =>
      box.read(`${box.ralphHome}/footers/${conversation.id}`).includes('waiting for: server'),
    );
    await sleep(1000);
    await conversation.say('/skill:omk-ralph cancel');
    await until(() => box.state().stop_reason === 'cancelled');
    expect(kimi.model.heard('Still running in the background')).toEqual([]);
  },
);

kimiTest('kimi -p prints a short start and one summary, and a background build costs no calls', async () => {
  const build = {
    tools: [['Bash', { command: 'sleep 6; touch built', run_in_background: true, description: 'build' }]],
  };
  const wait = () =>
    box.exists('built') ? CLAIM : plan.unshift(wait) && { text: 'Waiting.', delayMs: 1000 };
  const plan = [{ text: 'WORK', ...bash('true') }, QUIT, QUIT, build, wait];
  const { box, kimi, model } = await kimiWithRalph(obedientAgent(plan));

  const { stdout } = await kimi.print(
    '/skill:omk-ralph build it --max-stagnant-iterations 1 --verify "test -f built"',
  );

  expect(stdout.indexOf('WORK')).toBeLessThan(2000);
  expect([times(stdout, 'has begun'), times(stdout, 'Waiting.'), times(stdout, SUMMARY)]).toEqual([1, 1, 1]);
  expect([model.heard(END).length, (await box.status()).verified]).toEqual([1, true]);
});

kimiTest(
  "a loop that the model begins in kimi -p is announced, and its blocker in a goal's turn is printed",
  async () => {
    const skill = { tools: [['Skill', { skill: 'omk-ralph', args: 'call the API' }]] };
    const { kimi } = await kimiWithRalph(obedientAgent([skill, ...steps(2), QUIT, QUIT, BLOCK]));
    const { stdout } = await kimi.print("call the API, and don't stop");
    expect([times(stdout, 'Ctrl-C stops it'), times(stdout, EXPLANATION)]).toEqual([1, 1]);
  },
);

kimiTest(
  "after install --replace, ulw runs oh-my-kimicli's ultrawork, and a provider error is notified",
  async () => {
    const plan = [{ tools: [['Skill', { skill: 'ultrawork' }]] }, QUIT, { status: 429 }];
    const { box, kimi, model } = await bareKimi(obedientAgent(plan));
    addOtherRalph(box, kimi.config);
    const hooks = await startWebhooks(box);
    await box.cli(['install', '--replace']);

    await kimi.print('ulw build it');

    expect(model.heard('Their ultrawork.')).toHaveLength(1);
    await until(() => hooks.plain.length > 0);
    expect(hooks.plain).toMatchObject([
      { event: 'paused', task: 'build it', text: expect.stringContaining('resume') },
    ]);
    expect(box.state()).toMatchObject({ source_skill: 'ultrawork', iteration: 1 });
  },
);

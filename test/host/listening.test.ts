import { expect } from 'vitest';
import { CONTINUE, END } from '../support/fixtures.ts';
import { CLAIM, obedientAgent, QUIT } from '../support/obedient-agent.ts';
import { history } from '../support/run.ts';
import { until } from '../support/sandbox.ts';
import { bash, claimDone, SUMMARY } from '../support/scripted-agent.ts';
import { bareKimi, kimiTest, kimiWithRalph, terminalTest } from './real-kimi.ts';

// A user who changes their mind, and a model that spins, in the real Kimi.

const quick = (reply) => ({ ...reply, delayMs: 0 });
const spin = (count) => quick(bash(count % 2 ? 'true' : 'echo ok'));

terminalTest(
  'the dialog comes before a slow baseline, and a change of mind outlasts a compaction',
  async () => {
    const plan = [bash('echo JSON > format'), { text: 'Thinking.', delayMs: 60_000 }];
    const agent = obedientAgent(plan);
    const { box, kimi, model } = await kimiWithRalph((request) =>
      /compact/i.test(request.news) && !request.news.includes('Ralph') && plan.length === 0
        ? { text: 'Formats.' }
        : agent(request),
    );
    box.write('../check', 'until [ -f ../approved ]; do sleep 0.1; done');
    const terminal = await kimi.terminal();
    await terminal.type('/skill:omk-ralph write the format --verify "sh ../check"');
    await terminal.waitFor('Switch to Never Ask');
    terminal.press('Enter');
    box.write('../approved', '');
    await until(() => plan.length === 0, terminal.screen);
    terminal.press('Escape');
    await until(async () => (await box.status()).paused, terminal.screen);

    plan.push({ text: 'Noted.' });
    await terminal.type('Change of plan: use YAML');
    await terminal.waitFor('Noted.');
    expect(terminal.footer()).toContain('paused');
    await terminal.type('/compact');
    await terminal.waitFor('Compaction complete');

    // Kimi does not wait for the hook that takes the message, which a model this quick could overtake.
    const staleCall = async () => {
      await until(async () => (await box.status()).messages.length === 2, terminal.screen);
      return bash('touch stale');
    };
    plan.push(staleCall, bash('echo YAML > format'), QUIT, CLAIM);
    await terminal.type('/skill:omk-ralph steer and keep it short');
    await terminal.waitFor(SUMMARY);
    expect([box.exists('stale'), box.read('format')]).toEqual([false, 'YAML\n']);
    const both = /use YAML.*keep it short/s;
    expect(model.heard('</message>\nThis call was not run')).toEqual([expect.stringMatching(both)]);
    expect(model.heard(END)).toEqual([expect.stringMatching(both)]);
    expect(await box.status()).toMatchObject({
      task: 'write the format',
      verify: ['sh ../check'],
      status: 'done',
    });
  },
);

kimiTest('in a conversation, a model that spins is told, and then stopped', async () => {
  let count = 0;
  const { box, kimi, model } = await kimiWithRalph(obedientAgent(Array(60).fill(() => spin(count++))));
  await kimi.print('/skill:omk-ralph fix it --max-iterations 2');
  expect([model.heard('you will be stopped').length, model.heard(CONTINUE).length]).toEqual([1, 0]);
  expect(count).toBeLessThan(25);
  expect((await box.status()).stop_reason).toBe('max_stagnant_iterations_reached');
});

kimiTest('in a run, its turn is ended, and counts as an iteration without progress', async () => {
  let count = 0;
  const { box, model } = await bareKimi(() => spin(count++));
  const { code } = await box.cli(['run', 'fix it', '--max-stagnant-iterations', '2']);
  expect([code, (await box.status()).stop_reason]).toEqual([4, 'max_stagnant_iterations_reached']);
  expect(model.heard('you will be stopped')).toHaveLength(2);
  expect(model.heard('did not end properly: the agent repeated')).toHaveLength(1);
});

kimiTest('in a run, a steer reaches the worker after its tool call, in the same context', async () => {
  const steps = [
    async () => (await box.cli(['steer', 'use YAML'])) && bash('sleep 0.3; echo JSON > format'),
    () => ({ ...claimDone(), delayMs: 60_000 }),
  ];
  const heard = [bash('echo YAML >> format'), claimDone(), { text: 'Done.' }];
  const { box, model } = await bareKimi(({ context }) =>
    context.includes('use YAML') ? heard.shift() : steps.shift()(),
  );
  const { code, stdout } = await box.cli(['run', 'write the format', '--no-review']);
  expect([code, box.read('format'), (await history(box)).length]).toEqual([0, 'JSON\nYAML\n', 1]);
  expect(model.requests.at(-1).context).toMatch(/write the format.*use YAML/s);
  expect(stdout).toContain('You said: use YAML');
});

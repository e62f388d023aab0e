import { expect } from 'vitest';
import { CONTINUE, END } from '../support/fixtures.ts';
import { CLAIM, obedientAgent, QUIT } from '../support/obedient-agent.ts';
import { until } from '../support/sandbox.ts';
import { bash, FINDINGS, SUMMARY } from '../support/scripted-agent.ts';
import { kimiTest, kimiWithRalph } from './real-kimi.ts';

// The pinned Kimi, changed by support/late-stop.cjs to stop as later releases do.

const slowly = (agent) => async (request) => ({ ...(await agent(request)), delayMs: 700 });

kimiTest.for(['skipped', 'overlapping'])(
  'where a stop is %s under a goal, a false claim is refused, a true one is accepted, and each turn counts once',
  async (LATE_STOP) => {
    const plan = [bash('echo 1 > a.txt'), QUIT, CLAIM, bash('echo 2 > a.txt'), CLAIM];
    const agent = slowly(obedientAgent(plan));
    // The next turn has begun before the hook answers, but however busy the machine is, it does not end first.
    const script = (request) =>
      until(() => !box.exists(`${box.home}/stop-under-way`)).then(() => agent(request));
    const { box, kimi, model } = await kimiWithRalph(script, { env: { LATE_STOP } });

    const { stdout } = await kimi.print('/skill:omk-ralph count --verify "grep 2 a.txt"');

    expect([model.heard('was refused').length, model.heard(END).length]).toEqual([1, 1]);
    expect(stdout).toContain(SUMMARY);
    expect(await box.status()).toMatchObject({ status: 'done', iteration: 2, verified: true });
  },
);

kimiTest('a subagent whose stop comes after its turn gets no prompt of ours', async () => {
  const delegate = { tools: [['Agent', { description: 'research', prompt: 'Look into it' }]] };
  const main = slowly(obedientAgent([delegate, bash('sleep 1'), CLAIM]));
  const isSubagent = ({ context }) => !context.includes('/skill:omk-ralph');
  const script = (request) => (isSubagent(request) ? { text: FINDINGS } : main(request));
  const { box, kimi, model } = await kimiWithRalph(script, { env: { LATE_STOP: 'overlapping' } });

  await kimi.print('/skill:omk-ralph fix the parser');

  expect([model.requests.filter(isSubagent).length, model.heard(CONTINUE)]).toEqual([1, []]);
  expect(box.state()).toMatchObject({ status: 'done', iteration: 0 });
});

import { expect } from 'vitest';
import { CONTINUE, END } from '../support/fixtures.ts';
import { claimDone, FINDINGS, scriptedAgent, steps } from '../support/scripted-agent.ts';
import { kimiTest, kimiWithRalph } from './real-kimi.ts';

const BRIEF = 'Look into the parser';
const delegate = (run_in_background) => ({
  tools: [['Agent', { description: 'research', prompt: BRIEF, run_in_background }]],
});
const isSubagent = ({ context }) => !context.includes('/skill:omk-ralph');

async function withSubagent(plan, subagentReply) {
  const main = scriptedAgent(plan);
  const setup = await kimiWithRalph(async (request) =>
    isSubagent(request) ? subagentReply() : { ...(await main(request)), delayMs: 400 },
  );
  return { ...setup, subagentInputs: () => setup.model.requests.filter(isSubagent).map(({ news }) => news) };
}

kimiTest('a foreground subagent gets no prompt of ours and uses no iteration', async () => {
  const { box, kimi, model, subagentInputs } = await withSubagent([delegate(false), claimDone()], () => ({
    text: FINDINGS,
  }));

  await kimi.print('/skill:omk-ralph fix the parser');

  expect(subagentInputs()).toEqual([expect.stringContaining(BRIEF)]);
  expect(model.heard(FINDINGS)).toHaveLength(1);
  expect(box.state()).toMatchObject({ status: 'done', iteration: 1 });
});

kimiTest('a background subagent gets no prompt of ours, while the loop goes on', async () => {
  const plan = [delegate(true), { tools: [['WaitFor', { timeout: 30 }]] }, ...steps(1), claimDone()];
  const { box, kimi, model, subagentInputs } = await withSubagent(plan, () => ({
    text: FINDINGS,
    delayMs: 2500,
  }));

  await kimi.print('/skill:omk-ralph fix the parser');

  expect(subagentInputs()).toEqual([expect.stringContaining(BRIEF)]);
  expect(model.heard(END)).toHaveLength(1);
  expect(box.state().status).toBe('done');
});

kimiTest.for([
  ['foreground', false],
  ['background', true],
])('a %s subagent that fails at once ends neither Kimi, the loop nor its limit', async ([, inBackground]) => {
  const { box, kimi, model } = await withSubagent([delegate(inBackground), ...steps(20)], () => ({
    status: 400,
    delayMs: 0,
  }));

  await kimi.print('/skill:omk-ralph fix the parser --max-iterations 3');

  expect(model.heard('Scripted error 400')).not.toEqual([]);
  expect(model.heard(CONTINUE).at(-1)).toContain('Iteration 3 of 3');
  expect(box.state()).toMatchObject({ stop_reason: 'max_iterations_reached', iteration: 3 });
});

kimiTest('subagents whose replies are cut off do not keep a claim from being judged', async () => {
  const plan = [delegate(false), delegate(true), { tools: [['WaitFor', { timeout: 30 }]] }, claimDone()];
  const { box, kimi, subagentInputs } = await withSubagent(plan, () => ({
    text: FINDINGS,
    isCutOff: true,
    delayMs: 1200,
  }));

  await kimi.print('/skill:omk-ralph fix the parser --max-iterations 6');

  expect(subagentInputs()).toEqual(Array(2).fill(expect.stringContaining(BRIEF)));
  expect(box.state()).toMatchObject({ status: 'done' });
  expect((await box.status()).proof).toBe('evidence');
});

kimiTest('a swarm subagent that is run again after a 429 keeps its findings', async () => {
  const swarm = { description: 'parts', prompt_template: 'Look into {{item}}', items: ['a', 'b'] };
  const replies = [{ status: 429 }];
  const { box, kimi, subagentInputs } = await withSubagent(
    [{ tools: [['AgentSwarm', swarm]] }, claimDone()],
    () => ({ text: FINDINGS, delayMs: 1000, ...replies.shift() }),
  );

  await kimi.print('/skill:omk-ralph fix the parser');

  expect(subagentInputs()).toEqual(Array(3).fill(expect.not.stringContaining('Ralph loop')));
  expect(box.state()).toMatchObject({ status: 'done', iteration: 1 });
});

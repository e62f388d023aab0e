import { once } from 'node:events';
import { appendFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { readSettings } from '../../src/loop/options.ts';
import { updateLedger } from '../../src/store/ledger-file.ts';
import { placeOf } from '../../src/store/place.ts';
import { BUILDS, backlog, story } from '../support/backlog.ts';
import { blockedWith, conversation, kimiSession, startedLoop } from '../support/conversation.ts';
import { fakeAgent } from '../support/fake-agent.ts';
import { compiledSandbox, sandbox } from '../support/fixtures.ts';
import { FINISHES, history, runnable, runnableProgram } from '../support/run.ts';
import { acpCommand, STATE } from '../support/sandbox.ts';

const CALL = { input: 400, cached: 600, output: 100 };
const PRICES = { m: { input: 1000, cached: 100, output: 5000 } };
const spends =
  (model = 'm') =>
  (job) =>
    job.onUsage({ [model]: CALL });
/** One phase that would never end. */
const spendsForEver = async (job) => {
  const timer = setInterval(spends(), 100, job);
  await once(job.signal, 'abort');
  clearInterval(timer);
};

test.for([
  ['"2M"', 2_000_000],
  ['"1.5 k"', 1500],
  ['"2,000,000"', 2_000_000],
  ['500', 500],
])('max_tokens %s is %i', ([written, count]) => {
  expect(readSettings(Buffer.from(`{"max_tokens": ${written}}`)).max_tokens).toBe(count);
});

test.for([
  [{ max_tokens: '1.5' }, '"max_tokens" must be a number of tokens'],
  [{ max_tokens: '0k' }, '"max_tokens" must be a number of tokens'],
  [{ prices: { m: { input: 1 } } }, '"prices" must be'],
  [{ prices: { m: { input: 1, output: 1, ouput: 2 } } }, '"prices" must be'],
])('the settings %j are refused', ([settings, message]) => {
  expect(() => readSettings(Buffer.from(JSON.stringify(settings)))).toThrow(message);
});

test('a budget cuts a long phase short, and a resume grants it again', async () => {
  const { box, run } = runnable({ work: [spendsForEver] });
  const { code, stdout } = await run('--max-tokens', '1k');
  expect([code, stdout]).toEqual([
    4,
    expect.stringMatching(/out of tokens.*limit of 1k tokens.*Tokens: [\d.]+k? in/s),
  ]);
  await box.cli(['run', '--resume']);
  const entries = await history(box);
  expect(entries.map(({ outcome, usage }) => [outcome, usage.input >= 800])).toEqual(
    Array(2).fill(['max_tokens_reached', true]),
  );
  expect((await box.status()).usage.input).toBe(entries[0].usage.input + entries[1].usage.input);
});

test.for([
  ['m', 'Stopped at the cost limit of 1.5.', 1.92],
  ['other', 'has no model "other"', null],
])('--max-cost with the model %s ends as: %s', async ([model, reason, cost]) => {
  const { box, run } = runnable({ work: [spends(model)] });
  expect(await run('--max-cost', '1.5')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('needs "prices"'),
  });
  box.write('.omk/ralph.json', { prices: PRICES });
  await run('--max-cost', '1.5');
  expect(await box.status()).toMatchObject({
    stop_reason: 'max_cost_reached',
    reason: expect.stringContaining(reason),
    cost,
  });
});

test('what a killed queue has spent counts against its budget after a resume', async () => {
  const { box, ticks } = backlog(['A', 'B', 'C'].map((id) => story(id)));
  const builder = fakeAgent(box, ({ prompt }) => ({
    name: /^<task>\n(\w)/m.exec(prompt)[1],
    steps: [BUILDS],
  }));
  box.agents.fake = { ...builder, perform: (job) => builder.perform(job).finally(() => spends()(job)) };
  await box.cli([
    'run',
    '--backlog',
    '--no-review',
    '--agent-command',
    'fake',
    '--max-tokens',
    '900',
    '--once',
  ]);
  updateLedger(placeOf(box.project, box.ralphHome), (ledger) => {
    ledger.request.queue.once = false;
    // The pid is that of a living process, which began at another time.
    return { ...ledger, stage: { kind: 'running', pid: process.ppid, started: 'earlier', files: {} } };
  });
  await box.cli(['run', '--resume']);
  expect(ticks()).toEqual(['A', 'B']);
});

test("a queue's budget is the whole run's, and parks nothing", async () => {
  const { box, ticks } = backlog(['A', 'B', 'C'].map((id) => story(id)));
  const builder = fakeAgent(box, ({ prompt }) => ({
    name: /^<task>\n(\w)/m.exec(prompt)[1],
    steps: [BUILDS],
  }));
  box.agents.fake = { ...builder, perform: (job) => builder.perform(job).finally(() => spends()(job)) };
  await box.cli(['run', '--backlog', '--no-review', '--agent-command', 'fake', '--max-tokens', '900']);
  expect(ticks()).toEqual(['A', 'B']);
  expect(await box.status()).toMatchObject({
    stop_reason: 'max_tokens_reached',
    usage: { input: 800, cached: 1200, output: 200 },
  });
  expect(box.read((await box.cli(['report'])).stdout.trim())).toMatch(
    /tokens: 800 in, 200 out.*tokens: 400 in, 100 out/s,
  );
});

test('an agent that reports nothing has unknown usage, and no budget', async () => {
  const { box, run } = runnableProgram({ work: [FINISHES] });
  expect(await run('--max-tokens', '2M')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('cannot be held'),
  });
  expect(box.exists(STATE)).toBe(false);
  expect((await run()).stdout).toContain('Tokens: unknown.');
  expect([(await box.status()).usage, (await history(box))[0].usage]).toEqual([null, null]);
});

test.for([
  ['{ usage: { totalTokens: 9, inputTokens: 400, outputTokens: 100, cachedReadTokens: 600 } }', 4, CALL],
  ['0', 2, null],
])(
  'another ACP agent that answers %s ends a run with a budget with exit %i',
  async ([answer, code, usage]) => {
    const box = compiledSandbox();
    const result = await box.cli(['run', 'fix it', '--acp', acpCommand(answer), '--max-tokens', '500']);
    expect([result.code, (await box.status()).usage]).toEqual([code, usage]);
  },
);

test('a conversation counts from its start, subagents too, and its budget holds while the agent only reads', async () => {
  const box = sandbox();
  const sessionDir = kimiSession(box);
  const line = `${JSON.stringify({ type: 'usage.record', model: 'm', usage: { inputOther: 300, inputCacheCreation: 100, inputCacheRead: 600, output: 100 } })}\n`;
  const log = (agent) => `${sessionDir}/agents/${agent}/wire.jsonl`;
  box.write(log('main'), line);
  const { chat } = await startedLoop('fix it --max-tokens 1500', box);

  box.write(log('agent-0'), line);
  appendFileSync(log('main'), line + line.slice(0, 50));
  await chat.stop();
  expect((await history(box))[0].usage).toEqual({ input: 800, cached: 1200, output: 200 });
  expect(box.read(`${box.ralphHome}/footers/A`)).toMatch(/ · 1k tokens\n$/);

  appendFileSync(log('main'), line.slice(50));
  expect(await chat.tool('Grep', { pattern: 'x' })).toEqual(blockedWith('limit of 1.5k tokens'));
  expect(await box.status()).toMatchObject({ stop_reason: 'max_tokens_reached', usage: { input: 1200 } });
});

test('a Kimi without session files gets no budget, from a flag or from the settings', async () => {
  const box = sandbox();
  const chat = conversation(box);
  expect((await chat.say('/skill:omk-ralph fix it --max-tokens 2M')).stdout).toContain('cannot be held');
  box.write('.omk/ralph.json', { max_tokens: '2M' });
  await chat.slash('fix it');
  expect(await chat.bash()).toEqual(blockedWith('cannot be held'));
});

import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { callAgent } from '../../src/agent/call.ts';
import { placeOf } from '../../src/store/place.ts';
import { callsIn, fakeAgent } from '../support/fake-agent.ts';
import { sandbox } from '../support/fixtures.ts';
import { STATE } from '../support/sandbox.ts';

async function call(steps, terms = {}) {
  const box = sandbox();
  const events = [];
  const agent = fakeAgent(box, () => ({ name: 'job', steps }));
  const outcome = await callAgent(
    { agent },
    {
      place: placeOf(box.project, box.ralphHome),
      name: 'job',
      phase: 'work',
      prompt: () => 'Say hello',
      reportFile: box.path('report'),
      idleTimeout: '1m',
      hardTimeout: '1m',
      signal: new AbortController().signal,
      emit: (event) => events.push(event),
      ...terms,
    },
  );
  return { box, outcome, events };
}

const hangs = async ({ signal }) => void (await once(signal, 'abort'));

test('an agent is called with no loop, and the outcome says what it did', async () => {
  const { box, outcome } = await call([(job) => job.onTool('Read')]);
  expect(outcome).toMatchObject({ kind: 'finished', trace: { tools: { Read: 1 } } });
  expect([box.read(outcome.trace.prompt), box.exists(STATE)]).toEqual(['Say hello', false]);
});

test('a timeout is tried once more, and the second is the outcome', async () => {
  const { box, outcome, events } = await call([hangs], { idleTimeout: '0.05s' });
  expect(outcome).toMatchObject({ kind: 'timeout', cause: expect.stringContaining('idle timeout') });
  expect([callsIn(box).length, events]).toEqual([2, [{ type: 'retry', cause: outcome.cause, wait_ms: 0 }]]);
});

test("the caller's deadline is no failure, and is not tried again", async () => {
  const { box, outcome } = await call([hangs], { deadlineMs: Date.now() + 50 });
  expect([outcome.kind, callsIn(box).length]).toEqual(['at_limit', 1]);
});

test('silence is a provider error, unless the agent has written its report', async () => {
  const silent = () => ({ kind: 'silent' });
  const reportsInSilence = ({ cwd }) => writeFileSync(`${cwd}/report`, '') ?? silent();
  const { outcome, events } = await call([silent, reportsInSilence]);
  expect([outcome.kind, events]).toMatchObject(['finished', [{ type: 'retry', wait_ms: 1000 }]]);
});

test('a denied command is named to the agent and to the caller', async () => {
  const asks = async (job) => ({ kind: 'failed', cause: await job.deniedBy('rm -rf build') });
  const { outcome, events } = await call([asks], { deny: ['^rm '] });
  expect([outcome.cause, events]).toEqual([
    '^rm ',
    [{ type: 'command_denied', command: 'rm -rf build', pattern: '^rm ' }],
  ]);
});

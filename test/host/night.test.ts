import { appendFileSync } from 'node:fs';
import { expect } from 'vitest';
import { filesOf, story } from '../support/backlog.ts';
import { obedientAgent } from '../support/obedient-agent.ts';
import { history, REVIEW } from '../support/run.ts';
import { bash, claimDone, FINDINGS, report, steps, write } from '../support/scripted-agent.ts';
import { bareKimi, kimiTest, kimiWithRalph } from './real-kimi.ts';

const QUOTA = { status: 403, message: "You've reached your usage limit for this billing cycle." };
const ENDS = { text: 'That is all.' };
const verdict = (decision) =>
  write(REVIEW, JSON.stringify({ decision, assessment: 'Read', evidence: ['the diff'] }));
const inOrder = (replies) => () => ({ delayMs: 0, ...replies.shift() });

async function backlogInKimi(replies) {
  const setup = await bareKimi(inOrder(replies));
  const { box } = setup;
  box.git('init', '-q');
  box.write(`${box.home}/.gitconfig`, '[user]\nname = Bo\nemail = bo@example.com\n');
  box.git('commit', '-qm', 'Begin', '--allow-empty');
  box.write('prd.json', { userStories: [story('A')] });
  return setup;
}

kimiTest(
  'a backlog waits out a spent quota in work and in review, loses no iteration, and counts every token',
  async () => {
    const subagent = [{ tools: [['Agent', { description: 'look', prompt: 'Look' }]] }, { text: FINDINGS }];
    const replies = [
      bash('echo A > A.txt'),
      QUOTA,
      ...subagent,
      claimDone(),
      ENDS,
      QUOTA,
      verdict('SHIP'),
      ENDS,
    ];
    const { box, model } = await backlogInKimi(replies);

    const { code, stdout } = await box.cli(['run', '--backlog']);

    expect([code, stdout.match(/trying again in 1s: 403 You've reached/g).length]).toEqual([0, 2]);
    expect(await history(box)).toMatchObject([
      { iteration: 1, outcome: 'task_complete', usage: model.usage() },
    ]);
    expect((await box.status()).usage).toEqual({ input: 2800, cached: 4200, output: 350 });
    expect((await box.cli(['log', '--transcript', '1'])).stdout).toMatch(
      /^\[Agent\].*\[Write\] \S+ralph-state.*That is all/s,
    );
  },
);

kimiTest('a story blocks, is answered, and lands with its earlier work', async () => {
  const blocks = report({ status: 'blocked', blocker_reason: 'Red or blue?' });
  const first = [bash('echo draft > draft.txt'), blocks, ENDS, verdict('BLOCKED'), ENDS];
  const { box, model } = await backlogInKimi([
    ...first,
    bash('cat draft.txt > blue.txt'),
    claimDone(),
    ENDS,
    verdict('SHIP'),
    ENDS,
  ]);
  expect((await box.cli(['run', '--backlog'])).code).toBe(3);

  await box.cli(['story', 'answer', 'A', 'Make it blue.']);

  expect((await box.cli(['run', '--resume'])).code).toBe(0);
  expect(model.heard('Make it blue.')).toHaveLength(2);
  expect([filesOf(box).slice(0, 2), box.read('blue.txt')]).toEqual([['blue.txt', 'draft.txt'], 'draft\n']);
});

kimiTest(
  'the fallback works while the first model is refused, a budget stops the run, and a 400 stops it at once',
  async () => {
    let isBroken = false;
    const { box, kimi, model } = await bareKimi(({ modelName }) =>
      isBroken ? { status: 400, message: 'No such parameter' } : modelName === 'm' ? QUOTA : bash('true'),
    );
    appendFileSync(
      kimi.config,
      '\n[models.spare]\nprovider = "local"\nmodel = "spare"\nmax_context_size = 262144\n',
    );

    const { code } = await box.cli(['run', 'fix it', '--fallback-model', 'spare', '--max-tokens', '1k']);
    expect([code, (await box.status()).stop_reason]).toEqual([4, 'max_tokens_reached']);

    isBroken = true;
    const before = model.requests.length;
    expect(await box.cli(['run', '--resume'])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('400 No such parameter'),
    });
    expect(model.requests.slice(before).map(({ modelName }) => modelName)).toEqual(['m']);
  },
);

kimiTest('a budget stops a conversation within its turn, and its transcript can be read', async () => {
  const { box, kimi } = await kimiWithRalph(obedientAgent(steps(20)));
  await kimi.print('/skill:omk-ralph count --max-tokens 2k');
  // The fifth reply is over the budget, and its command is refused.
  expect(await box.status()).toMatchObject({
    stop_reason: 'max_tokens_reached',
    usage: { input: 2000, output: 250 },
  });
  expect(box.read('steps.txt')).toBe('1\n2\n3\n4\n');
  expect((await box.cli(['log', '--transcript', '1'])).stdout).toContain('[Bash] echo 4 >> steps.txt');
});

import { expect, inject, test } from 'vitest';
import { compiledSandbox, repository } from '../support/fixtures.ts';
import { setUpOtherAgents } from '../support/other-agents.ts';
import { claims, history, SHIPS, verdict } from '../support/run.ts';
import { bash, claimDone } from '../support/scripted-agent.ts';
import { bareKimi } from './real-kimi.ts';

// They come to 800 MB, so they are no dependencies. .ci/run installs them, and names that folder.
const folder = process.env.OMK_TEST_AGENTS;
const agentsTest = test.skipIf(!folder || !inject('kimiNode'));
const AGENTS = [
  ['claude', 'haiku'],
  ['codex', 'gpt-5.5'],
  ['gemini', 'gemini-2.5-pro'],
];
const ENDS = { text: 'That is all.' };
/** Outside the temporary folder, a home is read-only in the sandbox, as a user's is. */
const OUTSIDE = { parent: '/var/tmp' };
const withAgents = (box, replies) => setUpOtherAgents(box, folder, inject('kimiNode'), () => replies.shift());

agentsTest.for(AGENTS)(
  '%s works in the sandbox with the model %s, and waits out its provider',
  async ([agent, model]) => {
    const box = repository(compiledSandbox(OUTSIDE));
    const replies = [
      { status: 500 },
      { status: 429 },
      { command: `echo 5 > sum.txt; touch ~/oops; ${claims()}` },
      ENDS,
    ];
    const { requests } = await withAgents(box, replies);

    const flags = ['--agent', agent, '--model', model, '--no-review', '--max-iterations', '1'];
    const { code, stdout } = await box.cli(['run', 'fix the sum', '--verify', 'grep 5 sum.txt', ...flags]);

    expect([code, stdout]).toEqual([0, expect.stringMatching(/trying again in 1s.*trying again in 2s/s)]);
    expect([box.exists(`${box.home}/oops`), (await box.status()).usage]).toEqual([
      false,
      { input: 800, cached: 1200, output: 100 },
    ]);
    expect(requests.at(-1).path + /"model":"[^"]*/.exec(requests.at(-1).body)).toContain(model);
  },
);

agentsTest.for(AGENTS)('%s is refused at once without a login', async ([agent]) => {
  const box = repository(compiledSandbox(OUTSIDE));
  await withAgents(box, []);
  const config = `${box.home}/.codex/config.toml`;
  box.write(config, box.read(config).replace('wire_api', 'requires_openai_auth = true, wire_api'));
  Object.assign(box.env, { ANTHROPIC_API_KEY: undefined, GEMINI_API_KEY: undefined });
  const result = await box.cli(['run', 'fix the sum', '--agent', agent, '--detach']);
  expect(result).toMatchObject({ code: 1, stderr: expect.stringContaining('cannot log in') });
});

agentsTest("Kimi's work is sent back by Codex, and then shipped", async () => {
  const works = ['6', '5'].flatMap((sum) => [bash(`echo ${sum} > sum.txt`), claimDone(), ENDS]);
  const { box, model } = await bareKimi(() => works.shift(), OUTSIDE);
  const judges = { command: `if grep 5 sum.txt; then ${SHIPS}; else ${verdict('REVISE', 'NOT FIVE')}; fi` };
  await withAgents(repository(box), [judges, ENDS, judges, ENDS]);

  const { code } = await box.cli(['run', 'fix the sum', '--review-agent', 'codex']);

  expect([code, model.heard('NOT FIVE').length]).toEqual([0, 1]);
  expect(await history(box)).toMatchObject([{ outcome: 'revise' }, { review: { decision: 'SHIP' } }]);
});

agentsTest('`codex exec` works and reviews as a program, with its own sandbox inside ours', async () => {
  const box = repository(compiledSandbox(OUTSIDE));
  await withAgents(box, [{ command: `echo 5 > sum.txt; ${claims()}` }, ENDS, { command: SHIPS }]);
  await box.cli(['run', 'fix the sum', '--agent-command', 'codex exec --sandbox workspace-write -']);
  expect([box.read('sum.txt'), (await box.status()).reviewed]).toEqual(['5\n', true]);
});

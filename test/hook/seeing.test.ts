import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ALLOWED, blockedWith, conversation, loopWithGoal, startedLoop } from '../support/conversation.ts';
import { sandbox } from '../support/fixtures.ts';
import { ROOT, STATE, until } from '../support/sandbox.ts';
import { startWebhooks } from '../support/webhooks.ts';

async function footer(box, { sessionId = 'A', args = [], ...fields } = {}) {
  const input = JSON.stringify({
    model: 'k2',
    cwd: `${box.home}/app`,
    gitBranch: null,
    ...fields,
    sessionId,
  });
  return (await box.start('sh', [join(ROOT, 'hooks/footer.sh'), ...args], { input }).done).stdout.trimEnd();
}

test('the footer follows a loop through a refusal to its end, which stays until the next prompt', async () => {
  const box = sandbox();
  expect(await footer(box)).toBe('');
  const check = `cat ${box.ralphHome}/footers/A >> ../seen; test -f fixed`;
  box.write('check', check);
  const { chat, claimDone } = await startedLoop('fix it --verify "sh check" --max-iterations 30', box);
  expect([await footer(box), await footer(box, { sessionId: 'B' })]).toEqual([
    'Ralph 0/30 · working · Esc stops it',
    '',
  ]);

  claimDone();
  await chat.stop();
  expect(await footer(box)).toMatch(/^Ralph 1\/30 · working · The claim was refused: `sh check` failed/);
  expect(box.read('../seen')).toBe(
    'Ralph 0/30 · checking before any change: sh check\nRalph 0/30 · checking: sh check\n',
  );

  box.write('fixed', '');
  claimDone();
  for (const _ of [1, 2]) await chat.stop();
  expect(await footer(box)).toBe('Ralph 1/30 · done · tests show the work (with caveats)');
  await chat.say('thanks');
  expect(await footer(box)).toBe('');
});

test.for([
  [
    { status: 'blocked', reason: 'Which\n\u001b[31mkey?' },
    'Ralph 0 · blocked: Which key? · /skill:omk-ralph resume goes on',
  ],
  [{ status: 'done', reason: 'OMK_RALPH_DONE' }, "Ralph 0 · done · only the agent's word"],
  [{ workflow: 'other' }, 'Ralph · stopped: its state file now names the workflow "other"'],
  [{ iteration: 'x' }, expect.stringMatching(/^Ralph 0 · the state file cannot be used: line \d/)],
])('after %j the footer says how the loop stands', async ([edit, line]) => {
  const { box, chat } = await startedLoop();
  box.editState(edit);
  await chat.stop();
  expect(await footer(box)).toEqual(line);
});

test('only a Kimi that has shown a loop gets a copy of its own footer afterwards', async () => {
  const { box, chat } = await startedLoop();
  await footer(box, { args: ['41'] });
  await box.cli(['cancel']);
  await chat.say('thanks');
  const fields = { permissionMode: 'auto', planMode: true, gitBranch: 'main' };
  expect(await footer(box, { ...fields, args: ['41'] })).toBe('Never Ask  plan  k2  ~/app  main');
  expect(await footer(box, { ...fields, args: ['42'] })).toBe('');
});

test('a provider error is sent to the webhooks with the way on, and Esc is not', async () => {
  const box = sandbox();
  const hooks = await startWebhooks(box);
  const { chat } = await loopWithGoal('fix it', box);
  await chat.send('Interrupt');
  await chat.say('Resume the active goal.');
  await chat.send('StopFailure', { error_message: '429 slow down' });

  await until(() => hooks.plain.length > 0);
  expect(hooks.plain).toMatchObject([
    {
      event: 'paused',
      task: 'fix it',
      text: expect.stringMatching(/429 slow down.*\/skill:omk-ralph resume/),
    },
  ]);
  expect(await footer(box)).toMatch(/^Ralph 0 · paused · \/skill:omk-ralph resume goes on · .*429/);
});

test.for([
  ['the user', (chat) => chat.slash('fix it')],
  ['the model', (chat) => chat.tool('Skill', { skill: 'omk-ralph', args: 'fix it' })],
])('a loop that %s begins is announced once, through the state file', async ([, begin]) => {
  const box = sandbox();
  box.write('.omk/ralph.json', { verify: ['false'], max_iterations: 30, max_time: '2h' });
  await box.cli(['trust']);
  const chat = conversation(box);
  await begin(chat);
  expect(await chat.readState()).toEqual(ALLOWED);
  expect(box.state().ralph_tell_user).toMatch(
    /^Ralph has begun. Checks: `false`. Limits: 30 iterations, 2h, 6 iterations without progress. .* stops it. Before any change, `false` fails/,
  );

  expect((await chat.stop()).stderr).not.toMatch(/has begun|ralph_tell_user/);
  await chat.readState();
  expect(box.read(STATE)).not.toContain('has begun');
});

test('an agent that does not read the state file is given the announcement by the first continue.md', async () => {
  const { chat } = await startedLoop();
  expect(await chat.stop()).toEqual(blockedWith('Tell the user: Ralph has begun. Checks: none.'));
  expect((await chat.stop()).stderr).not.toContain('has begun');
});

import { readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { BUILDS, backlog, story } from '../support/backlog.ts';
import { calculator, RENAME, shell } from '../support/calculator.ts';
import { ALLOWED, blockedWith, startedLoop } from '../support/conversation.ts';
import { compiledSandbox, END } from '../support/fixtures.ts';
import { EDITS, FINISHES, history, reports, runnable, runnableProgram } from '../support/run.ts';
import { jsonLines, STATE, until } from '../support/sandbox.ts';
import { startService } from '../support/service.ts';
import { startWebhooks } from '../support/webhooks.ts';

async function hookLoop(text) {
  const box = compiledSandbox();
  const hooks = await startWebhooks(box);
  return { ...(await startedLoop(text, box)), hooks, heard: () => until(() => hooks.calls.length >= 3) };
}

test("the hook tells each webhook of a finish, and the task's text stays text", async () => {
  const task = '@everyone <!channel> <@U1> **now** [a](http://x) & :tada:';
  const { chat, claimDone, hooks, heard } = await hookLoop(task);
  claimDone({ reason: `${'*'.repeat(3000)} OMK_RALPH_DONE` });

  expect(await chat.stop()).toEqual(blockedWith(END));
  await heard();

  expect(hooks.plain).toMatchObject([{ event: 'done', task, urgent: false }]);
  expect(hooks.discord).toMatchObject([{ allowed_mentions: { parse: [] } }]);
  expect(hooks.discord[0].content).toContain(
    '\\@everyone \\<!channel\\> \\<\\@U1\\> \\*\\*now\\*\\* \\[a\\](http\\://x) & \\:tada:',
  );
  expect(hooks.slack).toMatchObject([
    {
      mrkdwn: false,
      text: expect.stringContaining('&lt;!channel&gt; &lt;@U1&gt; **now** [a](http://x) &amp;'),
    },
  ]);
});

test('a finish on changed checks is announced as that, however long its summary', async () => {
  const box = calculator(compiledSandbox());
  const hooks = await startWebhooks(box);
  const { chat, claimDone } = await startedLoop('rename add --verify "node --test"', box);
  await shell(box, RENAME);
  claimDone({ reason: `${'word '.repeat(500)}OMK_RALPH_DONE`, test_changes: 'add is now sum' });
  await chat.stop();
  await until(() => hooks.calls.length >= 3);
  expect(hooks.plain[0].text).toContain(
    "Changed checks passed, and tests show the work.\nFailing without the work, and passing with it: adds small, adds large, adds negative.\nThe agent's reason: add is now sum",
  );
});

test('the hook tells of a limit, and answers Kimi while a webhook hangs', async () => {
  const { chat, hooks, heard } = await hookLoop('fix it --max-iterations 1');
  let answer = (_reply) => {};
  hooks.faults.slack.push(
    new Promise((resolve) => {
      answer = resolve;
    }),
  );
  await chat.stop();

  expect(await chat.stop()).toEqual(ALLOWED);
  await heard();

  expect(hooks.plain).toMatchObject([{ event: 'limit', text: 'Stopped at the limit of 1 iteration.' }]);
  // Only a sender that has not yet given up on the request tries again.
  answer([503]);
  await until(() => hooks.slack.length === 1);
});

test("an agent's andon in a conversation is told once, is in the history, and holds runs until resume", async () => {
  const { box, chat, hooks, heard } = await hookLoop();
  await chat.tool('Write', { path: STATE });
  box.editState({
    status: 'blocked',
    andon: true,
    reason: 'It would drop the table',
    decisions: ['Kept the table'],
  });
  await heard();
  await chat.stop();

  expect(await history(box)).toMatchObject([
    { outcome: 'task_blocked', decisions: [{ text: 'Kept the table' }] },
  ]);
  expect(hooks.events()).toEqual(['andon']);
  expect((await box.cli(['run', 'more', '--agent-command', 'true'])).code).toBe(3);
  await box.cli(['resume']);
  expect(await box.status()).toMatchObject({ status: 'active', andon: false });
});

test("a webhook in secrets.env needs no place in Kimi's environment, and its failure is logged without it", async () => {
  const { box, chat, hooks } = await hookLoop();
  for (const name of Object.keys(hooks.env)) delete box.env[name];
  box.write(
    `${box.ralphHome}/secrets.env`,
    `\ufeff# Ours\r\n   \r\nexport OMK_RALPH_WEBHOOK="${hooks.env.OMK_RALPH_WEBHOOK}"\r\n`,
  );
  hooks.faults.plain.push([403]);
  box.editState({ status: 'blocked', reason: 'I need a key' });

  await chat.stop();

  const log = () =>
    readdirSync(box.path('.omk/state/logs'))
      .map((name) => box.read(`.omk/state/logs/${name}`))
      .join();
  await until(() => box.exists('.omk/state/logs') && log());
  expect(log()).toBe('A message to OMK_RALPH_WEBHOOK was not delivered (HTTP 403).\n');
});

test('a run of one task sends one message, after waiting out a 429, and each decision is logged once', async () => {
  const decides = reports({
    status: 'active',
    decisions: [{ choice: 'Tabs', why: 'as elsewhere', confidence: '0.4' }],
  });
  const { box, run } = runnable({ work: [`${EDITS}; ${decides}`, FINISHES] });
  const hooks = await startWebhooks(box);
  hooks.faults.discord.push([429, { retry_after: 0.2 }]);
  hooks.faults.slack.push([429, 'rate_limited', { 'retry-after': '1' }]);

  expect((await run()).code).toBe(0);

  expect([hooks.events(), hooks.discord.length, hooks.slack.length]).toEqual([['done'], 1, 1]);
  const [refusedAtMs, retriedAtMs] = hooks.calledAtMs.slack;
  expect(retriedAtMs - refusedAtMs).toBeGreaterThan(900);
  expect((await history(box)).map(({ decisions }) => decisions)).toEqual([
    [{ text: 'Tabs; as elsewhere', confidence: 40 }],
    undefined,
  ]);
});

test('a webhook is reached through the proxy that the environment names, also after a reset', async () => {
  const { box, run } = runnableProgram({ work: [FINISHES] });
  const asked = [];
  const proxy = await startService(box, ({ url, body }) =>
    asked.push([url.href, body.event]) === 1 ? 'drop' : [204],
  );
  // Only a request to a proxy names its host in its first line.
  const address = `${proxy.replace('127.0.0.1', 'localhost')}/behind`;
  Object.assign(box.env, { HTTP_PROXY: new URL(proxy).host, OMK_RALPH_WEBHOOK: address });

  expect((await run()).stdout).not.toContain('not delivered');

  expect(asked).toEqual(Array(2).fill([address, 'done']));
});

test('dead webhooks fail no run, and a deleted one is called once', async () => {
  const { box, run } = backlog([story('A'), story('B')], { B: `[ $n = 1 ] && exit 0; ${BUILDS}` });
  const hooks = await startWebhooks(box);
  hooks.faults.discord.push([404, { code: 10015 }]);
  hooks.faults.slack.push('hang');

  const { code, stdout } = await run('--json', '--max-iterations', '1');

  expect([code, hooks.events()]).toEqual([3, ['done A', 'limit B', 'summary']]);
  expect(hooks.calls.filter((name) => name === 'discord')).toHaveLength(1);
  expect(jsonLines(stdout).slice(-3)).toMatchObject([
    { text: 'A message to OMK_RALPH_DISCORD_WEBHOOK was not delivered (HTTP 404).' },
    { text: 'A message to OMK_RALPH_SLACK_WEBHOOK was not delivered (no answer).' },
    { type: 'run_ended' },
  ]);
});

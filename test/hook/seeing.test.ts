import { join } from 'node:path';
import { expect, test } from 'vitest';
import { calculator, EXPECT_WRONG } from '../support/calculator.ts';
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
  expect(await footer(box)).toBe('Ralph 1/30 · done · tests show the work (with caveats); unreviewed');
  await chat.say('thanks');
  expect(await footer(box)).toBe('');
});

test.for([
  [
    { status: 'blocked', reason: 'Which\n\u001b[31mkey?' },
    'Ralph 0 · blocked: Which key? · /skill:omk-ralph resume goes on',
  ],
  [{ status: 'done', reason: 'OMK_RALPH_DONE' }, "Ralph 0 · done · only the agent's word; unreviewed"],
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

test('the footer shows a phase, puts the failing test first, and keeps "paused" over a prompt', async () => {
  const box = sandbox();
  box.write('../check', 'echo "not ok 1 - drops accents"; exit 1');
  const { chat, claimDone } = await startedLoop('fix it --verify "sh ../check"', box);
  claimDone({ phase: 'execute' });
  expect(await chat.stop()).toEqual(
    blockedWith(/Begin your next reply with this line.*: Ralph: The claim was refused.*accents\.\n/),
  );
  expect(await footer(box)).toMatch(/^Ralph 1 · execute · working · failing: drops accents · The claim/);
  await chat.send('Interrupt');
  await chat.say('what day is it?');
  expect(await footer(box)).toMatch(/^Ralph 1 · paused/);
});

/** Only `kimi -p`, which has no dialog, gives a conversation no title. */
const TITLED = { session_title: 'fix it' };

test.for([
  [
    "the model's call",
    (chat) =>
      chat.send('PreToolUse', {
        ...TITLED,
        tool_name: 'Skill',
        tool_input: { skill: 'omk-ralph', args: 'fix it' },
      }),
  ],
  ['a prompt', (chat) => chat.withSkills('please /skill:omk-ralph fix it', ['omk-ralph'])],
])(
  "after %s, the goal's dialog does not wait for the baseline, and the first command does",
  async ([, start]) => {
    const box = sandbox();
    box.write('.omk/ralph.json', { verify: ['touch ../checked'] });
    const chat = conversation(box);
    await box.cli(['trust']);
    await start(chat);
    const goal = await chat.send('PreToolUse', {
      ...TITLED,
      tool_name: 'CreateGoal',
      tool_input: { objective: STATE },
    });
    expect([goal, box.exists('../checked')]).toEqual([ALLOWED, false]);
    expect([await chat.bash(), box.exists('../checked')]).toEqual([ALLOWED, true]);
  },
);

test.for([
  ['', /^Stopped in the state file.*hand edit\.$/],
  ['Halfway there', /hand edit\. Before that: Halfway there$/],
])('a hand edit to "blocked" is given as the reason, after %j', async ([reason, expected]) => {
  const { box, chat } = await startedLoop('fix it --verify true');
  if (reason) box.write(STATE, { reason });
  await chat.bash();
  box.write(STATE, { ...box.state(), status: 'blocked' });
  expect((await box.status()).reason).toMatch(expected);
  await chat.stop();
  expect((await box.status()).reason).toMatch(expected);
});

test("a second conversation's start gets one refusal, and never the first one's announcement", async () => {
  const { box, chat } = await startedLoop();
  await chat.readState();
  const second = conversation(box, 'B');
  await second.slash('another');
  expect(await second.readState()).toEqual(blockedWith('End your turn now'));
  expect(await second.stop()).toEqual(blockedWith('Nothing was started'));
});

test("the agent is not told to undo an edit to a test that may be another's", async () => {
  const box = calculator(sandbox());
  const { chat, claimDone } = await startedLoop('fix it --verify "node --test"', box);
  await box.start('sh', ['-c', EXPECT_WRONG]).done;
  claimDone();
  expect(await chat.stop()).toEqual(blockedWith("may be the user's or another conversation's: leave it"));
});

test('a partial write of the state file is whole again by the next tool call', async () => {
  const { box, chat } = await startedLoop();
  box.write(STATE, { phase: 'execute' });
  await chat.tool('Grep', { pattern: 'a' });
  expect(box.state()).toMatchObject({ status: 'active', task: 'fix it', phase: 'execute' });
});

test('a prompt just after a claim does not keep its caveats from being told', async () => {
  const { chat, claimDone } = await startedLoop('fix it --verify true --no-baseline');
  claimDone();
  await chat.say('thanks');
  expect(await chat.stop()).toEqual(blockedWith('There is no baseline'));
});

test('the log has files that were edited through a command', async () => {
  const { box, chat } = await startedLoop();
  await chat.bash('touch made.txt');
  box.write('made.txt', '');
  await chat.stop();
  expect((await box.cli(['log'])).stdout).toContain('files: made.txt');
});

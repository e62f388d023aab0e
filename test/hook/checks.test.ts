import { rmSync } from 'node:fs';
import { expect, test } from 'vitest';
import { isRunning } from '../../src/system/process.ts';
import { ALLOWED, blockedWith, conversation, loopWithGoal, startedLoop } from '../support/conversation.ts';
import { compiledSandbox, END, repository, sandbox } from '../support/fixtures.ts';
import { STATE, until } from '../support/sandbox.ts';

/** Leaves a child that ignores SIGTERM and holds the output open. */
const STUBBORN = `sh -c 'trap "" TERM; echo $$ > ../pid.tmp; mv ../pid.tmp ../pid; exec sleep 300' &\nuntil [ -f ../pid ]; do sleep 0.05; done`;
const childIsGone = (box) => until(() => !isRunning(Number(box.read('../pid'))));

async function loopWithScript(script, flags = '') {
  const box = sandbox();
  box.write('check.sh', script);
  const loop = await startedLoop(`fix it --verify "sh check.sh" --no-baseline ${flags}`, box);
  loop.claimDone();
  return loop;
}

test("a failure comes back as the command, its exit code, the output's tail and the log's path", async () => {
  const { box, chat } = await loopWithScript(
    'seq 1 500; printf "\\033[31mred {{task}}\\033[0m" >&2; exit 3',
    '--verify "touch later"',
  );
  const { code, stderr } = await chat.stop();
  expect(code).toBe(2);
  expect(stderr).toMatch(
    /a check failed\.\nCommand: sh check.sh\nResult: exit code 3\n<output-tail>\n462\n.*\n500\nred {{task}}\n</s,
  );
  expect(box.read(/Full output: (.*)/.exec(stderr)[1])).toContain('$ sh check.sh\n1\n2\n');
  expect(box.state()).toMatchObject({ status: 'active', iteration: 1 });
  expect(box.exists('later')).toBe(false);
});

test('from the second failure of one kind, the prompt asks for another approach', async () => {
  const { box, chat, claimDone } = await loopWithScript('cat output; exit 1');
  const prompts = [];
  for (const output of ['a.ts(1,1): error TS2322: no', 'boom', 'b.ts(2,2): error TS2304: no']) {
    box.write('output', output);
    claimDone();
    prompts.push((await chat.stop()).stderr);
  }
  expect(prompts.map((it) => it.includes('another approach'))).toEqual([false, false, true]);
  expect(prompts[2]).toContain('2 failures of the kind type_error');
});

test('a failed check on the last iteration ends the loop, and the reason says so', async () => {
  const { box, chat, claimDone } = await loopWithScript('exit 1', '--max-iterations 1');
  await chat.stop();
  claimDone();
  expect(await chat.stop()).toEqual(ALLOWED);
  expect(box.state()).toMatchObject({
    status: 'blocked',
    reason: expect.stringMatching(/limit of 1 iteration.*sh check.sh/),
  });
});

test('checks run once at the start and once for a claim, however many stops and UpdateGoal calls meet it', async () => {
  const { box, chat, claimDone } = await loopWithGoal('fix it --verify "echo run >> ../runs; sleep 0.5"');
  claimDone();
  expect(await box.status()).toMatchObject({ status: 'active', verified: false });
  const replies = await Promise.all([chat.stop(), chat.stop(), chat.stop()]);
  await chat.updateGoal('complete');
  expect(replies.filter(({ stderr }) => stderr.startsWith(END))).toHaveLength(1);
  expect(box.read('../runs')).toBe('run\nrun\n');
});

test('a check that overruns is a failure, and its whole process group is killed', async () => {
  const { box, chat } = await loopWithScript(`${STUBBORN}; wait`, '--check-timeout 2s');
  expect(await chat.stop()).toEqual(blockedWith(/\(timeout\).*timed out after 2 s/s));
  await childIsGone(box);
});

test('a check that passes and leaves a child behind does not hold the hook', async () => {
  const { box, chat } = await loopWithScript(STUBBORN);
  expect(await chat.stop()).toEqual(blockedWith(END));
  await childIsGone(box);
});

test('a check dies with a hook that is killed, and the next stop runs it again', async () => {
  const { box, chat } = await loopWithScript(`[ -f ../pid ] && exit 0\n${STUBBORN}; wait`);
  const { child } = chat.launch('Stop');
  await until(() => box.exists('../pid'));
  child.kill('SIGKILL');
  await childIsGone(box);
  expect(await chat.stop()).toEqual(blockedWith('as --no-baseline was given'));
});

test.for([
  ['cancel', (box) => box.cli(['cancel'])],
  ['a hand edit', (box) => box.editState({ status: 'blocked' })],
])('%s during a slow check wins, and ends the check', async ([, stopLoop]) => {
  const { box, chat } = await loopWithScript(`${STUBBORN}; wait`);
  const stop = chat.stop();
  await until(() => box.exists('../pid'));
  await stopLoop(box);
  expect(await stop).toEqual(ALLOWED);
  expect(await box.status()).toMatchObject({ status: 'blocked', verified: false });
  await childIsGone(box);
});

test('a flood of output is cut in the middle of its log', async () => {
  const { box, chat } = await loopWithScript('echo first; yes | head -c 50000000; echo last; exit 1');
  const { stderr } = await chat.stop();
  const log = box.read(/Full output: (.*)/.exec(stderr)[1]);
  expect(log.length).toBeLessThan(3_000_000);
  expect(log.replaceAll(/^y?\n/gm, '')).toMatch(/^\$ sh check.sh\nfirst\n\[\d+ bytes left out\]\nlast\n/);
});

test.for([
  ['a repository', repository],
  ['a plain folder', sandbox],
])('in %s, status says when the tree has changed since the checks passed', async ([, makeBox]) => {
  const { box, chat, claimDone } = await startedLoop('fix it --verify true', makeBox());
  box.write('new.txt', 'proven');
  claimDone();
  await chat.stop();
  expect((await box.cli(['status'])).stdout).toMatch(/Proof: +nothing broke, but no test shows the work\n/);
  box.write('new.txt', 'edited');
  expect((await box.cli(['status'])).stdout).toContain('; the working tree is not the one that passed');
  box.write('new.txt', 'proven');
  expect(await box.status()).toMatchObject({ verified: true, tree_changed: false });
});

test('done is refused while protected files differ from the start, and protection alone is no proof', async () => {
  const box = repository();
  for (const name of ['a', 'b']) box.write(`test/${name}.js`, name);
  const { chat, claimDone } = await startedLoop('fix it --protect test/ --accept "tests untouched"', box);
  box.write('test/a.js', 'weakened');
  rmSync(box.path('test/b.js'));
  box.write('test/c.js', 'c');
  box.git('commit', '-qam', 'Hide it', '--allow-empty');
  claimDone();
  expect(await chat.stop()).toEqual(
    blockedWith(
      /test\/a.js \(changed\)\n- test\/b.js \(deleted\)\n- test\/c.js \(added\).*- tests untouched/s,
    ),
  );

  for (const name of ['a', 'b']) box.write(`test/${name}.js`, name);
  rmSync(box.path('test/c.js'));
  claimDone();
  expect(await chat.stop()).toEqual(blockedWith(END));
  expect((await box.cli(['status'])).stdout).toContain("only the agent's word");
});

test('checks come from the settings at the start, and flags win', async () => {
  const box = sandbox();
  box.write('.omk/ralph.json', { verify: ['exit 1'], accept: ['it is fast'], max_iterations: 9 });
  const { chat, claimDone } = await startedLoop('fix it --max-iterations 4', box);
  claimDone();
  expect(await chat.stop()).toEqual(blockedWith(/Iteration 1 of 4.*Command: exit 1.*- it is fast/s));
});

test('no command is taken from the state file, or from settings changed mid-loop, even on resume', async () => {
  const { box, chat, claimDone } = await startedLoop('fix it');
  box.write('.omk/ralph.json', { verify: ['touch ran'] });
  await box.cli(['resume']);
  claimDone({ verify: ['touch ran'], options: { verify: ['touch ran'] } });
  expect(await chat.stop()).toEqual(blockedWith('No checks were run'));
  expect(box.exists('ran')).toBe(false);
});

test.for([
  [
    "the model's Skill call",
    (_box, chat) =>
      chat.tool('Skill', { skill: 'omk-ralph', args: 'fix it --verify "touch ran" --max-iterations 500' }),
  ],
  ['a state file', (box) => box.write(STATE, { status: 'active', task: 'fix it' })],
])("a loop that began with %s takes the settings' limits, but runs no command", async ([, begin]) => {
  const box = sandbox();
  const chat = conversation(box);
  box.write('.omk/ralph.json', { verify: ['touch ran'], max_iterations: 5 });
  await begin(box, chat);
  expect(await chat.stop()).toEqual(blockedWith('Iteration 1 of 5'));
  box.editState({ status: 'done', reason: 'OMK_RALPH_DONE' });
  expect(await chat.stop()).toEqual(blockedWith('No checks were run'));
  expect(box.exists('ran')).toBe(false);
});

test('a check that passes by rewriting a protected file does not pass', async () => {
  const box = compiledSandbox();
  box.write('snapshot', 'right');
  const { chat, claimDone } = await startedLoop(
    'fix it --protect snapshot --verify "echo wrong > snapshot"',
    box,
  );
  claimDone();
  expect(await chat.stop()).toEqual(blockedWith('snapshot (changed)'));
});

import { readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { calculator, EXPECT_WRONG, FIX, NEEDS_KEY, runsOf, shell, TESTS } from '../support/calculator.ts';
import { ALLOWED, blockedWith, conversation, startedLoop } from '../support/conversation.ts';
import { compiledSandbox, sandbox } from '../support/fixtures.ts';
import { claims, reports, runnable } from '../support/run.ts';
import { STATE, until } from '../support/sandbox.ts';

const TASK = 'fix add --verify "node --test"';

test('a tool call waits for the baseline that the slash command has begun', async () => {
  const box = compiledSandbox();
  const chat = conversation(box);
  const started = chat.slash('fix it --verify "echo begun >> ../log; sleep 1; echo over >> ../log"');
  await until(() => box.exists('../log'));
  expect(await chat.bash()).toEqual(ALLOWED);
  expect(box.read('../log')).toBe('begun\nover\n');
  await started;
  expect(box.state().reason).toContain('only a new test can show the work');
});

test('after a hook has died in the baseline, the loop goes on without its counts, and says so', async () => {
  const box = calculator(compiledSandbox());
  const chat = conversation(box);
  const prompt = [
    {
      text: `/skill:omk-ralph fix add --verify "[ -f ../hung ] || { touch ../hung; sleep 300; }; node --test"`,
    },
  ];
  const { child, done } = chat.launch('UserPromptSubmit', { prompt });
  await until(() => box.exists('../hung'));
  child.kill('SIGKILL');
  await done;
  expect([await chat.bash(), runsOf(box)]).toEqual([ALLOWED, 0]);
  await shell(box, `${FIX}; ${claims()}`);
  expect(await chat.stop()).toEqual(blockedWith(/with caveats.*no baseline.*did not finish/s));
});

test('a baseline that times out is said to be missing, and is no failure', async () => {
  const { box } = await startedLoop('fix it --verify "sleep 300" --check-timeout 0.3s');
  expect(await box.status()).toMatchObject({
    status: 'active',
    reason: expect.stringMatching(/no baseline of `sleep 300`/),
  });
});

test('a loop that is adopted with work under way is held to the last commit', async () => {
  const box = calculator(sandbox());
  box.write('.omk/ralph.json', { verify: ['node --test'] });
  await box.cli(['trust']);
  await shell(box, EXPECT_WRONG);
  box.write(STATE, { status: 'done', task: 'fix add', reason: 'OMK_RALPH_DONE' });
  const chat = conversation(box);
  expect(await chat.stop()).toEqual(blockedWith('add.test.js (changed)'));
  await shell(box, `git checkout -q ${TESTS}; ${FIX}; ${claims()}`);
  expect(await chat.stop()).toEqual(blockedWith('work was under way'));
});

test.for([
  ['a clean tree', 'true', 1],
  ['uncommitted changes', EXPECT_WRONG, 0],
])('a loop that is adopted at its goal over %s has its checks run accordingly', async ([, work, runs]) => {
  const box = calculator(sandbox());
  box.write('.omk/ralph.json', { verify: ['node --test'] });
  await box.cli(['trust']);
  box.write(STATE, { status: 'active', task: 'fix add' });
  await shell(box, work);
  await conversation(box).createGoal();
  expect([runsOf(box), box.state().reason.includes('work was under way')]).toEqual([runs, runs === 0]);
});

test("the user's uncommitted tests are the ones that count, and a commit hides nothing", async () => {
  const box = calculator(sandbox());
  box.write(TESTS, `${box.read(TESTS)}test('is new', () => equal(add(2, 2), 5));\n`);
  const { chat } = await startedLoop(TASK, box);
  await shell(box, `${FIX}; git checkout -q ${TESTS}; ${claims()}`);
  box.git('commit', '-qam', 'Fix');
  expect(await chat.stop()).toEqual(blockedWith('fails in is new'));
});

test('the old tests run in a copy, with ignored files, and what they write stays there', async () => {
  const box = calculator(
    sandbox(),
    "require('helper');\nrequire('node:fs').writeFileSync('built/last', 'old tests');\n",
  );
  box.write('node_modules/helper/index.js', '');
  box.write('built/last', '');
  box.env.TMPDIR = box.bin;
  const { chat } = await startedLoop('fix add --verify "git rev-parse HEAD && node --test"', box);
  box.write(TESTS, box.read(TESTS).replace('old tests', 'new tests'));
  await shell(box, `${FIX}; ${claims()}`);
  expect(await chat.stop()).toEqual(blockedWith('The result is: tests show the work'));
  expect((await box.status()).lost_work).toBeNull();
  expect([runsOf(box), box.read('built/last'), readdirSync(box.bin)]).toEqual([
    3,
    'new tests',
    ['node', 'npm'],
  ]);
});

test('a check that reports failures and exits 0 is doubted', async () => {
  const box = calculator(sandbox());
  const { chat } = await startedLoop('fix add --verify "node test/add.test.js"', box);
  await shell(box, `echo 'process.on("exit", () => process.reallyExit(0))' >> math.js; ${claims()}`);
  expect(await chat.stop()).toEqual(blockedWith('exits 0, though it reports failures: adds small'));
});

test('an old failure does not excuse a new one of the same name in another file', async () => {
  const box = calculator(sandbox());
  box.write(
    'test/other.test.js',
    "require('node:test')('adds small', () => require('node:assert')(require('../math.js').add(1, 1) === 0));",
  );
  const { chat } = await startedLoop(`${TASK} --allow-old-failures`, box);
  await shell(box, `${FIX}; ${claims()}`);
  expect(await chat.stop()).toEqual(blockedWith('Failing: adds small'));
});

test('the line in RALPH-BLOCKED.md goes on from old failures, with the first baseline', async () => {
  const work = [
    `${FIX}; ${claims()}`,
    reports({ status: 'blocked', blocker_reason: 'uploads needs a key' }),
    claims(),
  ];
  const { box, run } = runnable({ work }, calculator(sandbox(), NEEDS_KEY));
  expect((await run('--verify', 'node --test', '--no-review')).code).toBe(3);
  const note = box.read('.omk/state/RALPH-BLOCKED.md');
  expect(note).toMatch(/failed before the work: uploads.*\| (# fail 1|✖ uploads).*Full output: \.omk/s);
  const { code } = await box.cli(/`omk-ralph (run [^`]*failures)`/.exec(note)[1].split(' '));
  expect([code, runsOf(box)]).toEqual([0, 3]);
});

test('in the terminal, a missing program stops the first tool call, and a resume takes the baseline', async () => {
  const { box, chat } = await startedLoop('fix it --verify runner');
  expect(await chat.createGoal()).toEqual(blockedWith('End your turn'));
  expect(await chat.stop()).toEqual(blockedWith('needs runner, which is not installed'));
  box.write(`${box.bin}/runner`, '#!/bin/sh\nexit 3\n', 0o755);
  await chat.slash('resume');
  expect(await chat.stop()).toEqual(blockedWith('Before any change, `runner` fails (exit code 3)'));
});

test('without a baseline, a missing program ends the loop at the first claim', async () => {
  const { box, chat, claimDone } = await startedLoop('fix it --verify runner --no-baseline');
  claimDone();
  expect(await chat.stop()).toEqual(ALLOWED);
  expect(await box.status()).toMatchObject({
    status: 'blocked',
    iteration: 0,
    reason: expect.stringContaining('needs runner'),
  });
});

test("what the user changes while a run is stopped is theirs, and the agent's edit before it is not", async () => {
  const blocks = reports({ status: 'blocked', blocker_reason: 'uploads needs a key' });
  const { box, run, prompt } = runnable(
    { work: [`${EXPECT_WRONG}; ${blocks}`, claims(), `git checkout -q ${TESTS}; ${FIX}; ${claims()}`] },
    calculator(sandbox()),
  );
  box.write('test/upload.test.js', "require('node:test')('uploads', () => { throw 'no key'; });");
  await run('--verify', 'node --test', '--no-review');
  expect(box.read('.omk/state/RALPH-BLOCKED.md')).toContain('`omk-ralph run --resume --allow-old-failures`');
  await shell(box, 'rm test/upload.test.js');
  const { stdout } = await box.cli(['run', '--resume']);
  expect(prompt('work', 3)).toContain('What differs: test/add.test.js (changed).');
  expect(stdout).toContain('You changed the tests');
});

test('`start` takes the baseline, and the conversation does not take it again', async () => {
  const box = calculator(sandbox());
  expect((await box.cli(['start', 'fix add', '--verify', 'node --test'])).stdout).toContain(
    'fails in adds small',
  );
  await conversation(box).createGoal();
  expect(runsOf(box)).toBe(1);
});

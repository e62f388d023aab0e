import { chmodSync, cpSync, readdirSync } from 'node:fs';
import { dirname } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { ALLOWED, blockedWith, loopWithGoal, startedLoop } from '../support/conversation.ts';
import { compiledSandbox } from '../support/fixtures.ts';
import { HOOK, STATE, shellQuote } from '../support/sandbox.ts';

const payload = (box, fields) =>
  JSON.stringify({
    hook_event_name: 'Stop',
    session_id: 'A',
    cwd: box.project,
    client_type: 'kimi_code_cli',
    ...fields,
  });

/** A file size limit cuts a write short as a full disk does, and needs no mount. */
const onFullDisk = (box, fields) =>
  box.start('sh', ['-c', `ulimit -f 2; exec ${shellQuote(process.execPath)} ${shellQuote(HOOK)}`], {
    input: payload(box, fields),
    // Unlike a full disk, the limit would also raise a signal when Node writes that cache at its exit.
    env: { NODE_DISABLE_COMPILE_CACHE: '1' },
  }).done;

test('32 simultaneous stops count 32', async () => {
  const { box, chat } = await startedLoop('fix it', compiledSandbox());
  const replies = await Promise.all(Array.from({ length: 32 }, chat.stop));
  const counts = replies.map(({ stderr }) => Number(/Iteration (\d+)/.exec(stderr)?.[1]));
  expect(counts.sort((a, b) => a - b)).toEqual(Array.from({ length: 32 }, (_, index) => index + 1));
  expect(box.state().iteration).toBe(32);
});

test('50 kills at random moments leave no torn file, and no lock that stalls the next stop', async () => {
  const { box, chat } = await startedLoop('fix it', compiledSandbox());
  box.editState({ evidence: Array.from({ length: 200 }, () => 'x'.repeat(500)) });
  const holdsLock = ({ pid }) =>
    readdirSync(`${box.ralphHome}/locks`).some((name) => name.includes(`.${pid}.`));
  let [iteration, killedHolding] = [0, 0];

  for (const delayMs of fc.sample(fc.integer({ min: 0, max: 20 }), {
    seed: 1,
    numRuns: 50,
    unbiased: true,
  })) {
    // Each victim must first get past the last one's lock. Node's start-up is not worth killing.
    const { child, done } = chat.launch('Stop');
    const giveUpAtMs = Date.now() + 10_000;
    while (child.exitCode === null && !holdsLock(child)) {
      if (Date.now() > giveUpAtMs) throw new Error('The lock was not freed');
      await sleep(1);
    }
    await sleep(delayMs);
    child.kill('SIGKILL');
    expect([null, 2]).toContain((await done).code);
    if (holdsLock(child)) killedHolding++;
    expect(box.state().iteration).toBeGreaterThanOrEqual(iteration);
    iteration = box.state().iteration;
  }

  expect(killedHolding).toBeGreaterThan(0);
  expect(await chat.stop()).toEqual(blockedWith(`Iteration ${iteration + 1}.`));
  expect(box.state().evidence).toHaveLength(200);
  expect(readdirSync(`${box.ralphHome}/locks`)).toEqual([]);
});

test('a full disk gives one line, lets Kimi stop, and leaves the file whole', async () => {
  const { box, chat } = await startedLoop('word '.repeat(1000).trim(), compiledSandbox());
  const before = box.read(STATE);
  expect(await onFullDisk(box)).toEqual({
    code: 1,
    stdout: '',
    stderr: expect.stringMatching(/^omk-ralph: EFBIG.*Free some disk space, then try again\.\n$/),
  });
  expect(box.read(STATE)).toBe(before);
  expect(await chat.stop()).toEqual(blockedWith('Iteration 1.'));
});

test('on a full disk an open goal is asked to close, and may, since nothing else would end it', async () => {
  const { box } = await loopWithGoal('word '.repeat(1000));
  expect(await onFullDisk(box)).toEqual(
    blockedWith(/^omk-ralph cannot go on: EFBIG.*UpdateGoal with status "blocked" at once\.\n$/),
  );
  const close = (status) =>
    onFullDisk(box, { hook_event_name: 'PreToolUse', tool_name: 'UpdateGoal', tool_input: { status } });
  expect([(await close('complete')).code, (await close('blocked')).code]).toEqual([2, 1]);
});

test('a read-only project gives one line, and lets Kimi stop', async () => {
  const box = compiledSandbox();
  // Root may write anywhere, so then the hook runs as nobody, from a copy that nobody can read.
  box.write('../nobody.cjs', 'if (process.getuid() === 0) process.setuid(65534);');
  cpSync(dirname(HOOK), `${box.root}/hooks`, { recursive: true });
  box.write(STATE, { status: 'active', task: 'fix it' });
  chmodSync(box.root, 0o755);
  chmodSync(box.home, 0o777);
  chmodSync(box.path('.omk/state'), 0o555);
  box.onDispose(() => chmodSync(box.path('.omk/state'), 0o755));

  const args = ['--require', '../nobody.cjs', '../hooks/ralph.cjs'];
  expect(await box.start(process.execPath, args, { input: payload(box) }).done).toEqual({
    code: 1,
    stdout: '',
    stderr: expect.stringMatching(
      /^omk-ralph: EACCES.*\.omk\/state.*Make that folder writable, then try again\.\n$/,
    ),
  });
});

test("a damaged record is named, and never taken as leave to skip the loop's checks", async () => {
  const { box, chat, claimDone } = await startedLoop('fix it --verify "exit 1"', compiledSandbox());
  const record = `${readdirSync(`${box.ralphHome}/records`)[0]}/loop.json`;
  box.write(`${box.ralphHome}/records/${record}`, '{"loop":');
  claimDone();
  expect(await chat.stop()).toEqual({
    ...ALLOWED,
    code: 1,
    stderr: expect.stringContaining(`delete ${box.ralphHome}/records/${record}`),
  });
});

import { randomBytes } from 'node:crypto';
import { existsSync, rmSync } from 'node:fs';
import { expect, test } from 'vitest';
import { shell } from '../support/calculator.ts';
import { startedLoop } from '../support/conversation.ts';
import { workIn } from '../support/files.ts';
import { compiledSandbox, repository } from '../support/fixtures.ts';
import { FINISHES, runnableProgram } from '../support/run.ts';
import { CLI, HOOK, shellQuote } from '../support/sandbox.ts';
import { WIPE, withUsersWork } from '../support/users-work.ts';

/** Loaded into a process, it kills that just before its rename number $KILL_AT. Every write of ours ends in one. */
const KILLER = `const fs = require('fs'), { renameSync } = fs; let count = 0;
fs.renameSync = (...args) => ++count == process.env.KILL_AT ? process.kill(process.pid, 'SIGKILL') : renameSync(...args);`;

/** Runs a program again and again, and kills it one step later each time, until it gets to its end. */
async function killAtEachStep(box, args, input, check) {
  box.write('../killer.cjs', KILLER);
  for (let step = 1; ; step++) {
    const options = { input, env: { KILL_AT: String(step) } };
    const { code } = await box.start(
      process.execPath,
      ['--require', box.path('../killer.cjs'), ...args],
      options,
    ).done;
    await check();
    if (code !== null) return step - 1;
  }
}

/** A file size limit cuts a write short as a full disk does, and needs no mount. */
const onFullDisk = (box, ...args) =>
  box.start(
    'sh',
    ['-c', `ulimit -f 40; exec ${[process.execPath, CLI, ...args].map(shellQuote).join(' ')}`],
    { env: { NODE_DISABLE_COMPILE_CACHE: '1' } },
  ).done;

async function wipedLoop() {
  const box = withUsersWork(repository(compiledSandbox()));
  box.write('large', randomBytes(100_000));
  const before = workIn(box.project);
  const loop = await startedLoop('fix it', box);
  await shell(box, `${WIPE}; echo work > work`);
  return { ...loop, before, damaged: workIn(box.project) };
}

test('a kill at any step of a checkpoint changes no file, and loses no checkpoint', async () => {
  const { box, before, damaged } = await wipedLoop();
  const stop = JSON.stringify({ hook_event_name: 'Stop', session_id: 'A', cwd: box.project });
  expect(
    await killAtEachStep(box, [HOOK], stop, () => expect(workIn(box.project)).toEqual(damaged)),
  ).toBeGreaterThan(2);
  await box.cli(['cancel']);
  await box.cli(['undo']);
  expect(workIn(box.project)).toEqual(before);
});

test('a kill at any step of an undo leaves each file whole, and both ways open', async () => {
  const { box, chat, before, damaged } = await wipedLoop();
  await chat.send('Interrupt');
  const seen = new Set();
  const kills = await killAtEachStep(box, [CLI, 'undo'], '', async () => {
    const files = workIn(box.project);
    for (const name of Object.keys({ ...files, ...before }))
      expect([before[name], damaged[name]]).toContain(files[name]);
    seen.add(JSON.stringify(files));
  });
  expect([kills > 2, seen.size > 2, workIn(box.project)]).toEqual([true, true, before]);
  await box.cli(['undo', '2']);
  expect(workIn(box.project)).toEqual(damaged);
});

test('an undo on a full disk changes nothing, and works once there is room', async () => {
  const { box, chat, before, damaged } = await wipedLoop();
  await chat.send('Interrupt');
  expect([(await onFullDisk(box, 'undo')).code, workIn(box.project)]).toEqual([1, damaged]);
  await box.cli(['undo']);
  expect(workIn(box.project)).toEqual(before);
});

test('a run that has no room for its first checkpoint starts no agent, and can be resumed', async () => {
  const box = withUsersWork(repository(compiledSandbox()));
  box.write('large', randomBytes(100_000));
  const { agent, calls } = runnableProgram({ work: [`rm large; ${FINISHES}`] }, box);
  expect([(await onFullDisk(box, 'run', 'fix it', ...agent)).code, calls()]).toEqual([1, []]);

  expect((await box.cli(['run', '--resume'])).code).toBe(0);
  await box.cli(['undo']);
  expect(existsSync(box.path('large'))).toBe(true);
});

test('an undo works after the project folder has been emptied', async () => {
  const { box, chat, before } = await wipedLoop();
  for (const name of [...Object.keys(workIn(box.project)), '.git', '.omk'])
    rmSync(box.path(name), { recursive: true });
  await chat.stop();
  await box.cli(['undo']);
  expect(workIn(box.project)).toEqual(before);
});

import { cpSync, lstatSync, mkdirSync, rmSync, statSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { CONTINUE } from '../support/fixtures.ts';
import { ROOT } from '../support/sandbox.ts';
import { CONFIG, machine } from './machine.ts';

const PYTHON_EVENTS =
  'PreToolUse PostToolUse PostToolUseFailure UserPromptSubmit Stop StopFailure SessionStart SessionEnd SubagentStart SubagentStop PreCompact PostCompact Notification';

test("install keeps the user's text and mode and a backup, changes nothing twice, and uninstall undoes it all", async () => {
  const { box, config, files } = machine();
  box.write(config, CONFIG, 0o640);
  const before = files();

  expect(await box.cli(['install'])).toMatchObject({
    code: 0,
    stdout: expect.not.stringContaining('warning'),
  });
  expect(box.read(config).startsWith(CONFIG)).toBe(true);
  expect(box.read(`${config}.omk-ralph.bak`)).toBe(CONFIG);
  for (const file of [config, `${config}.omk-ralph.bak`]) expect(statSync(file).mode & 0o777).toBe(0o640);
  expect(box.read(join(box.home, '.kimi-code/skills/omk-ralph/SKILL.md'))).toContain('name: omk-ralph');

  const installed = files(true);
  await box.cli(['install']);
  expect(files(true)).toEqual(installed);

  expect(await box.cli(['uninstall'])).toMatchObject({ code: 0 });
  expect(files()).toEqual(before);
  expect((await box.cli(['uninstall'])).stdout).toContain('not installed');
});

test('uninstall says that it keeps the checkpoints, and what they hold', async () => {
  const { box } = machine();
  await box.cli(['install']);
  await box.cli(['start', 'fix it']);
  expect((await box.cli(['uninstall'])).stdout).toMatch(/Kept .*records, .*checkpoints of 1 project.*\.env/);
});

test('the rules and the launcher work without the package, a PATH or OMK_RALPH_HOME', async () => {
  const { box, rulesIn } = machine();
  const [copy, home] = [join(box.root, 'npx cache'), join(box.home, 'ralph %s')];
  for (const part of ['dist', 'hooks', 'schemas', 'skills'])
    cpSync(join(ROOT, part), join(copy, part), { recursive: true });
  await box.start(process.execPath, [join(copy, 'dist/omk-ralph.cjs'), 'install'], {
    env: { OMK_RALPH_HOME: home },
  }).done;
  rmSync(copy, { recursive: true });

  const launch = (...args) => box.start(join(home, 'bin/omk-ralph'), args).done;
  await launch('start', 'fix it --verify is text here', '--verify', 'exit 4');
  box.editState({ status: 'done', reason: 'OMK_RALPH_DONE' });
  const input = JSON.stringify({ hook_event_name: 'Stop', session_id: 'A', cwd: box.project });
  const { code, stderr } = await box.start('/bin/sh', ['-c', rulesIn()[0].command], {
    input,
    env: { PATH: '' },
  }).done;

  expect([code, stderr]).toEqual([2, expect.stringMatching(new RegExp(`${CONTINUE}.*exit code 4`, 's'))]);
  expect(await launch('doctor')).toMatchObject({ code: 0 });
});

test('the rule for commands and writes starts Node only while the marker exists', async () => {
  const { box, rulesIn } = machine();
  await box.cli(['install']);
  box.write(join(box.ralphHome, 'runtime/hooks/ralph.cjs'), 'process.exit(9)');
  const { command } = rulesIn().find(({ matcher }) => matcher && new RegExp(matcher).test('Bash'));
  const run = async () => (await box.start('/bin/sh', ['-c', command]).done).code;
  expect(await run()).toBe(0);
  mkdirSync(join(box.ralphHome, 'live'));
  expect(await run()).toBe(9);
});

test('each of two Kimis gets only the events that it knows, in its own folders', async () => {
  const { box, rulesIn } = machine({ kimi: '2.1.0', 'kimi-legacy': 'kimi, version 1.49.0' });
  Object.assign(box.env, { KIMI_CODE_HOME: join(box.root, 'code'), KIMI_SHARE_DIR: join(box.root, 'share') });
  box.write('../share/config.toml', 'hooks = []\n\n[models]\n');

  await box.cli(['install']);

  const events = (file) => rulesIn(file).map(({ event }) => event);
  expect(events('../code/config.toml')).toEqual(expect.arrayContaining(['Stop', 'TurnStarted', 'Interrupt']));
  expect(events('../share/config.toml')).toEqual(expect.arrayContaining(['Stop', 'SubagentStart']));
  expect(PYTHON_EVENTS.split(' ')).toEqual(expect.arrayContaining(events('../share/config.toml')));
  expect(['../code/skills/ultrawork', `${box.home}/.kimi/skills/omk-ralph`].map(box.exists)).toEqual([
    true,
    true,
  ]);
  expect(await box.cli(['doctor'])).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('kimi-cli 1.49.0:\n  ok'),
  });

  await box.cli(['uninstall']);
  expect([box.read('../share/config.toml'), box.exists('../code/config.toml')]).toEqual([
    'hooks = []\n\n[models]\n',
    false,
  ]);
});

test.for([
  ['0.32.0', []],
  ['0.33.0', ['TurnStarted', 'Interrupt', 'TaskStarted']],
])('of the events that depend on its version, Kimi Code %s gets %j', async ([version, expected]) => {
  const { box, rulesIn } = machine({ kimi: version });
  await box.cli(['install']);
  const events = rulesIn().map(({ event }) => event);
  expect(
    [...new Set(events)].filter((event) => /TurnStarted|Interrupt|TaskStarted|SubagentStart/.test(event)),
  ).toEqual(expected);
});

test('a config that cannot be parsed is refused with its place, and nothing at all is written', async () => {
  const { box, config, files } = machine();
  box.write(config, 'a = 1\nb = "open --ralph-home\n');
  const before = files();
  for (const command of ['install', 'uninstall']) {
    expect(await box.cli([command])).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/config\.toml cannot be used: line 2, column/),
    });
  }
  expect(files()).toEqual(before);
});

test("someone else's ultrawork skill is neither overwritten nor removed", async () => {
  const { box } = machine();
  const theirs = join(box.home, '.kimi-code/skills/ultrawork/SKILL.md');
  box.write(theirs, 'theirs');
  expect((await box.cli(['install'])).stdout).toContain('ultrawork alone: that skill is not ours');
  await box.cli(['uninstall']);
  expect(box.read(theirs)).toBe('theirs');
});

test('a linked config stays a link, and what the user added since outlives uninstall', async () => {
  const { box, config } = machine();
  box.write('dotfiles.toml', CONFIG);
  mkdirSync(dirname(config));
  symlinkSync(box.path('dotfiles.toml'), config);
  await box.cli(['install']);
  box.write(config, `${box.read(config)}\n[added]\nlater = true\n`);
  await box.cli(['uninstall']);
  expect([lstatSync(config).isSymbolicLink(), box.read('dotfiles.toml')]).toEqual([
    true,
    `${CONFIG}\n[added]\nlater = true\n`,
  ]);
});

test('with no Kimi, install says so; with only its config, it installs the safe rules and warns', async () => {
  const { box, config, files, rulesIn } = machine({});
  expect(await box.cli(['install'])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('No Kimi was found'),
  });
  expect(files()).toEqual([]);
  box.write(config, '');
  expect((await box.cli(['install'])).stdout).toContain('warning: No Kimi on the PATH answers');
  expect(PYTHON_EVENTS.split(' ')).toEqual(expect.arrayContaining(rulesIn().map(({ event }) => event)));
});

test('a line that the user appended into our last rule is named, not dropped', async () => {
  const { box, config } = machine();
  await box.cli(['install']);
  box.write(config, `${box.read(config)}\nthinking = true\n`);
  expect(await box.cli(['uninstall'])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('`thinking` stands inside'),
  });
  expect(box.read(config)).toContain('thinking = true');
});

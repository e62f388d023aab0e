import { readdirSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'smol-toml';
import { expect, test } from 'vitest';
import { pluginRule } from '../../src/install/rule-command.ts';
import { CONTINUE, END } from '../support/fixtures.ts';
import { ROOT, STATE, until } from '../support/sandbox.ts';
import { IS_WINDOWS, NODE, native, system, WINE } from './system.ts';

const blockedWith = (text) => ({ code: 2, stderr: expect.stringContaining(text) });

async function loopIn(files, flags = '') {
  const it = system(files);
  expect(await it.install()).toMatchObject({ code: 0, stdout: expect.stringContaining('Kimi Code 2.1.0') });
  expect((await it.say(`/skill:omk-ralph add the tax ${flags}`)).stdout).toContain('Ralph has begun');
  return it;
}

test('the installed rules refuse a false claim, accept a true one and show it, and the launcher undoes the work', async () => {
  const check = String.raw`WANTED=20 node -e 'process.exit(fs.readFileSync("tax.txt") == process.env.WANTED && "\\".length == 1 ? 0 : 1)'`;
  const it = await loopIn(
    { 'tax.txt': '0', 'src/Cart.js': 'cart', '.omk/ralph.json': { verify: [check] } },
    '',
  );
  const { box, run, cli } = it;
  expect(await it.claim()).toMatchObject(blockedWith('was refused'));

  box.write('tax.txt', '20');
  renameSync(box.path('src/Cart.js'), box.path('src/cart.js'));
  expect(await it.claim()).toMatchObject(blockedWith(END));
  expect(await it.status()).toMatchObject({ status: 'done', verified: true, files_changed_count: 3 });

  const { command } = parse(box.read(it.kimiFile('tui.toml'))).status_line;
  const [shell, ...args] = IS_WINDOWS ? [it.env.ComSpec, '/d', '/s', '/c'] : ['sh', '-c'];
  const footer = (fields) => run(shell, [...args, command], { input: JSON.stringify(fields) });
  expect((await footer({ sessionId: 'A' })).stdout).toMatch(/^Ralph 1 · done/);
  if (IS_WINDOWS)
    expect((await footer({ sessionId: 'B', model: 'k', cwd: 'C:\\a\\b' })).stdout).toBe('k  C:/a/b  \n');

  const launcher = native(join(box.ralphHome, 'bin/omk-ralph'));
  expect(await run(`"${launcher}" undo`, [], { shell: true })).toMatchObject({ code: 0 });
  expect([box.read('tax.txt'), readdirSync(box.path('src'))]).toEqual(['0', ['Cart.js']]);
  expect(await cli('doctor')).toMatchObject({ code: 0 });
  await cli('uninstall');
  expect([box.exists(join(box.ralphHome, 'bin')), box.exists(it.kimiFile('tui.toml'))]).toEqual([
    false,
    false,
  ]);
});

test('the rules, the launchers and the MCP server go on with another Node when theirs has gone', async () => {
  const it = await loopIn();
  const { box, run } = it;
  const without = (text) => text.replaceAll(NODE, `${NODE}.gone`).replace(/(%~dp0.*node\.exe)"/, '$1.gone"');
  for (const name of readdirSync(join(box.ralphHome, 'bin')))
    box.write(join(box.ralphHome, 'bin', name), without(box.read(join(box.ralphHome, 'bin', name))));

  const launched = await run(`"${native(join(box.ralphHome, 'bin/omk-ralph'))}" status`, [], { shell: true });
  expect(launched.stdout).toContain('add the tax');
  // Under Wine, bash hangs when it forks.
  if (WINE) return;
  expect(await it.send('Stop', {}, { command: without(it.ruleFor('Stop')) })).toMatchObject(
    blockedWith(CONTINUE),
  );
  const { command, args } = JSON.parse(box.read(it.kimiFile('mcp.json'))).mcpServers['omk-ralph'];
  expect((await run(command, [...args, '--help'])).stdout).toContain('omk-ralph mcp');
});

test("the plugin's rules hold a loop, and print nothing of their own", async () => {
  const { send, say } = system();
  const options = { command: pluginRule({ event: 'Stop' }).command, cwd: native(ROOT) };
  expect(await send('Stop', {}, options)).toEqual({ code: 0, stdout: '', stderr: '' });
  await say('/omk-ralph:omk-ralph add the tax', options);
  expect(await send('Stop', {}, options)).toMatchObject(blockedWith(CONTINUE));
});

test('a stop and a cancel are written while someone has the state file open', async () => {
  const it = await loopIn();
  const hold = `fs.openSync('${STATE}'); fs.writeFileSync('../open', ''); setInterval(() => fs.existsSync('../close') && process.exit(), 100)`;
  const reader = it.node(hold);
  await until(() => it.box.exists('../open'));
  expect(await it.send('Stop')).toMatchObject(blockedWith(CONTINUE));
  expect(await it.cli('cancel')).toMatchObject({ code: 0 });
  expect(it.box.state()).toMatchObject({ status: 'blocked', iteration: 1 });
  it.box.write('../close', '');
  await reader;
});

test('a loop is freed when its Kimi has exited, and no sooner', async () => {
  const it = await loopIn();
  const fromAnother = () =>
    it.send('UserPromptSubmit', { session_id: 'B', prompt: '/skill:omk-ralph other work' });
  expect((await fromAnother()).stdout).toContain('in another conversation');
  await it.exitKimi();
  expect((await fromAnother()).stdout).toContain('Ralph has begun');
});

test("an old failure is excused, and so are git's own line ends in a protected file", async () => {
  const tests =
    "const { test } = require('node:test');\ntest('old', () => { throw new Error('no'); });\ntest('good', () => {});\n";
  const files = { 'test/a.test.js': tests, 'data/a.txt': 'one\ntwo\n' };
  const it = await loopIn(
    files,
    '--verify "node --test --test-reporter=tap" --allow-old-failures --protect data',
  );
  it.box.git('config', 'core.autocrlf', 'true');
  it.box.write('data/a.txt', 'one\r\ntwo\r\n');
  it.box.write('tax.js', 'exports.tax = 20;\n');
  it.box.write('test/a.test.js', `${tests}test('tax', () => require('../tax.js'));\n`);
  expect(await it.claim()).toMatchObject(blockedWith(END));
  expect(await it.status()).toMatchObject({ proof: 'checks', shown_by: ['tax'] });
});

test.runIf(IS_WINDOWS)('a batch file that was rewritten to pass is no proof', async () => {
  const it = await loopIn({ 'check.cmd': '@exit /b 1\r\n' }, '--verify "cmd //c check"');
  it.box.write('check.cmd', '@exit /b 0\r\n');
  expect(await it.claim()).toMatchObject(blockedWith('check.cmd'));
});

test.runIf(IS_WINDOWS)('a check that was written for cmd.exe runs as the changelog says', async () => {
  const verify = [String.raw`cmd //c 'set TAX=20&& node scripts\check.js'`];
  const check = "process.exit(require('fs').readFileSync('tax.txt') == process.env.TAX ? 0 : 1)";
  const it = await loopIn({ 'scripts/check.js': check, 'tax.txt': '0', '.omk/ralph.json': { verify } });
  it.box.write('tax.txt', '20');
  expect(await it.claim()).toMatchObject(blockedWith(END));
});

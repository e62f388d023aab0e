import { readdirSync, renameSync } from 'node:fs';
import { expect, test } from 'vitest';
import { CLI, until } from '../support/sandbox.ts';
import { IS_WINDOWS, NODE, native, system, WINE } from './system.ts';

test('a backlog is done in a copy, and a name that has changed only in case is committed so', async () => {
  const stories = ['A', 'B'].map((id) => ({ id, title: `Build ${id}`, passes: false }));
  const { box, cli, agent } = system({
    'prd.json': { userStories: stories },
    'Src/Cart.js': 'cart',
    'Tax.js': '0',
  });
  // Wine needs the step between.
  const flags =
    agent(`const move = (from, to) => { fs.renameSync(from, 'between'); fs.renameSync('between', to); };
if (prompt.includes('<task>\\nA:')) move('Src', 'src');
else { move('Tax.js', 'tax.js'); fs.writeFileSync('tax.js', '20'); }
done();`);

  expect(
    await cli('run', '--backlog', '--verify', "node -e 'fs.statSync(`README.md`)'", ...flags),
  ).toMatchObject({ code: 0, stdout: expect.stringContaining('2 passed') });

  expect(box.git('ls-files').split('\n')).toEqual([
    'README.md',
    'prd.json',
    'progress.txt',
    'src/Cart.js',
    'tax.js',
    '',
  ]);
  expect([box.git('status', '--porcelain'), box.read('tax.js')]).toEqual(['', '20']);
  expect(readdirSync(box.project)).toEqual(expect.arrayContaining(['src', 'tax.js']));
});

/** It writes to a file for as long as it lives, which shows from outside a sandbox and outside Wine. */
const BEATS = "setInterval(() => fs.appendFileSync('.omk/state/beats', '.'), 20);";

async function expectBeatsToEnd(box) {
  let [last, quietLooks] = ['', 0];
  await until(() => {
    const beats = box.read('.omk/state/beats');
    [last, quietLooks] = [beats, beats === last ? quietLooks + 1 : 0];
    return quietLooks > 25;
  });
  expect(last).not.toBe('');
}

test('a run that is killed takes its agent along', async () => {
  const { box, start, node, agent } = system();
  const run = start(NODE, [native(CLI), 'run', 'fix it', ...agent(BEATS)]);
  await until(() => box.exists('.omk/state/beats'));
  await node(`process.kill(${run.pid()}, 'SIGKILL')`);
  await expectBeatsToEnd(box);
});

// Under Wine, bash hangs when it forks, and its /proc lists no process.
test.skipIf(WINE)('a check leaves nothing running', async () => {
  const { box, cli, agent } = system({ 'server.cjs': `const fs = require('fs'); ${BEATS}` });
  const check = 'node server.cjs >/dev/null 2>&1 & until [ -f .omk/state/beats ]; do :; done';
  expect(
    await cli('run', 'fix it', '--verify', check, ...agent("fs.writeFileSync('a', ''); done();")),
  ).toMatchObject({ code: 0 });
  await expectBeatsToEnd(box);
});

test('an agent that is not there is tried once', async () => {
  const { cli, status } = system();
  expect(await cli('run', 'fix it', '--agent-command', 'no-such-agent')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('exit code 127'),
  });
  expect((await status()).iteration).toBe(1);
});

test('a folder that the checkout has always had in another case is not renamed', async () => {
  const backlog = { userStories: [{ id: 'A', title: 'Build A', passes: false }] };
  const { box, cli, agent } = system({ 'prd.json': backlog, 'docs/a.md': 'old' });
  if (IS_WINDOWS) renameSync(box.path('docs'), box.path('Docs'));
  const flags = agent("fs.writeFileSync('docs/a.md', 'new'); done();");
  expect(await cli('run', '--backlog', ...flags)).toMatchObject({ code: 0 });
  expect(box.git('grep', 'new', 'HEAD', '--', '*/a.md')).toBe('HEAD:docs/a.md:new\n');
  expect(box.git('ls-tree', '-r', '--name-only', 'HEAD')).not.toContain('Docs');
});

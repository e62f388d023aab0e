import { expect } from 'vitest';
import { commitAll, story } from '../support/backlog.ts';
import { confinedRepository, forbid, KINDS, linuxTest } from '../support/confined.ts';
import { claims, FINISHES, outcomes } from '../support/run.ts';

const run = (box, script, ...flags) =>
  box.cli(['run', 'fix it', '--no-review', '--agent-command', script, ...flags]);
const WAY =
  /No sandbox works here \(bubblewrap: .*; landlock: not allowed here\)\. To get one, install bubblewrap/;

linuxTest('where no sandbox works, a run goes on and says so everywhere, and --sandbox refuses', async () => {
  const box = confinedRepository('landlock');
  forbid(box, 'perl');

  expect(await run(box, FINISHES, '--sandbox')).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(WAY),
  });
  expect(box.exists('work.txt')).toBe(false);

  expect(await run(box, FINISHES)).toMatchObject({ code: 0, stdout: expect.stringMatching(WAY) });
  for (const command of ['status', 'doctor']) expect((await box.cli([command])).stdout).toMatch(WAY);
  await box.cli(['report']);
  expect(box.read('.omk/state/report.html')).toMatch(WAY);
  expect(await box.status()).toMatchObject({ sandbox: null });
});

linuxTest('a bwrap that confines nothing fails the probe, and Landlock is used', async () => {
  const box = confinedRepository('bubblewrap');
  const passesThrough =
    '#!/bin/sh\n[ "$1" = --chdir ] || exit 1\nwhile [ "$1" != -- ]; do shift; done; shift; exec "$@"\n';
  box.write(`${box.bin}/bwrap`, passesThrough, 0o755);
  await run(box, FINISHES);
  expect(await box.status()).toMatchObject({ status: 'done', sandbox: 'landlock' });
});

linuxTest('--no-sandbox runs without one, also after a resume', async () => {
  const box = confinedRepository('bubblewrap');
  await run(box, 'echo x >> ~/.profile', '--no-sandbox', '--max-iterations', '1');
  const { stdout } = await box.cli(['run', '--resume']);
  expect([box.read(`${box.home}/.profile`), stdout]).toEqual([
    'mine\nx\nx\n',
    expect.stringContaining('--no-sandbox was given'),
  ]);
});

linuxTest.for(KINDS)(
  'under %s, a check that is refused a path stops the run before any work, until the user allows that',
  async (kind) => {
    const box = confinedRepository(kind);
    const start = () => run(box, FINISHES, '--verify', 'cat ~/.ssh/key && touch ~/other/cache');
    const refused = (access, path) => ({
      code: 1,
      stderr: expect.stringMatching(
        new RegExp(`not let it ${access} ${box.home}/${path}\\b.*"sandbox": \\{"${access}"`),
      ),
    });

    expect(await start()).toMatchObject(refused('read', '.ssh/key'));
    box.write('.omk/ralph.json', { sandbox: { read: ['~/.ssh'] } });
    expect(await start()).toMatchObject({
      ...refused('read', '.ssh/key'),
      stdout: expect.stringContaining('you have not allowed it'),
    });
    expect((await box.cli(['trust'])).stdout).toContain('sandbox may read: ~/.ssh');
    expect(await start()).toMatchObject(refused('write', 'other/cache'));
    expect(box.exists('work.txt')).toBe(false);

    box.write('.omk/ralph.json', { sandbox: { read: ['~/.ssh'], write: ['~/other'] } });
    await box.cli(['trust']);
    expect([(await box.cli(['run', '--resume'])).code, box.exists(`${box.home}/other/cache`)]).toEqual([
      0,
      true,
    ]);
  },
);

linuxTest("a refusal that breaks a story's check is told to the agent, and uses no attempt", async () => {
  const box = confinedRepository('bubblewrap');
  commitAll(box, 'Plan', { 'prd.json': { userStories: [story('A')] } });
  const script = `if grep -q "did not let it write ${box.home}/data"; then echo > work.txt; else echo 'touch ~/data' > work.txt; fi; ${claims()}`;
  const flags = [
    '--no-review',
    '--max-attempts',
    '1',
    '--max-iterations',
    '2',
    '--verify',
    '[ ! -f work.txt ] || . ./work.txt',
  ];

  const { code } = await box.cli(['run', '--backlog', ...flags, '--agent-command', script]);

  expect([code, await outcomes(box)]).toEqual([0, ['check_failed', 'task_complete']]);
});

linuxTest(
  'a refused path is not taken for the cause where the check did without it, or ran its tests',
  async () => {
    const box = confinedRepository('bubblewrap');
    commitAll(box, 'Plan', { 'prd.json': { userStories: [story('A')] } });
    const flags = ['--backlog', '--no-review', '--max-attempts', '1', '--agent-command', FINISHES];
    await box.cli(['run', ...flags, '--verify', 'mkdir ~/.tool; [ ! -f work.txt ]']);
    expect(await outcomes(box)).toEqual(['check_failed']);

    const tests =
      'mkdir ~/.tool; echo TAP version 13; [ -f work.txt ] && echo ok 1 - a || { echo not ok 1 - a; false; }';
    expect((await run(box, FINISHES, '--verify', tests)).code).toBe(0);
  },
);

linuxTest('a git hook that is refused a path stops the run with that path, and parks no story', async () => {
  const box = confinedRepository('bubblewrap');
  commitAll(box, 'Plan', { 'prd.json': { userStories: [story('A')] } });
  box.write('.git/hooks/pre-commit', '#!/bin/sh\necho x >> ~/other/work.txt\n', 0o755);
  const { code, stderr } = await box.cli(['run', '--backlog', '--no-review', '--agent-command', FINISHES]);
  expect([code, stderr]).toEqual([
    1,
    expect.stringContaining(`did not let it write ${box.home}/other/work.txt`),
  ]);

  box.write('.omk/ralph.json', { sandbox: { write: ['$HOME/other'] } });
  await box.cli(['trust']);
  expect([(await box.cli(['run', '--resume'])).code, box.read('work.txt')]).toEqual([0, '\n']);
});

linuxTest('Landlock says what it cannot hide', async () => {
  const box = confinedRepository('landlock');
  box.env.OMK_RALPH_HOME = `${box.home}/.cache/ours`;
  expect((await run(box, FINISHES)).stdout).toContain(`It cannot hide ${box.env.OMK_RALPH_HOME}`);
});

import { execFileSync } from 'node:child_process';
import { rmSync } from 'node:fs';
import { expect, test } from 'vitest';
import { BUILDS, backlog, story } from '../support/backlog.ts';
import { repository } from '../support/fixtures.ts';
import { FINISHES, outcomes, runnable } from '../support/run.ts';
import { until } from '../support/sandbox.ts';

const GIT = execFileSync('sh', ['-c', 'command -v git'], { encoding: 'utf8' }).trim();
const FAILS = 'echo "fatal: the disk is on fire" >&2; exit 128';

/** Once the file `$HOME/faulty` is there, git does `fault` in place of `command`. */
function breakGit(box, command, fault) {
  const script = `#!/bin/sh\nif [ "$2" = ${command} ] && [ -f "$HOME/faulty" ]; then ${fault}; fi\nexec ${GIT} "$@"\n`;
  box.write(`${box.bin}/git`, script, 0o755);
}

test('a look at the files that fails is an error, and not "nothing has changed"', async () => {
  const { box, run, calls } = runnable({ work: [`touch ~/faulty; ${FINISHES}`] }, repository());
  breakGit(box, 'diff-files', FAILS);

  expect(await run()).toMatchObject({ code: 1, stderr: expect.stringMatching(/git diff-files.*on fire/) });

  rmSync(`${box.home}/faulty`);
  expect([(await box.cli(['run', '--resume'])).code, calls()]).toEqual([0, ['work', 'review']]);
  expect(await outcomes(box)).not.toContain('claim_refused');
});

test('a `git status` that fails lets no backlog begin over uncommitted work', async () => {
  const { box, run, calls } = backlog([story('A')]);
  box.write('README.md', 'mine');
  box.write(`${box.home}/faulty`, '');
  breakGit(box, 'status', FAILS);
  expect(await run()).toMatchObject({ code: 1, stderr: expect.stringContaining('on fire') });
  expect(calls()).toEqual([]);
});

test('a catching up that fails is not a conflict, and its work is kept on a branch', async () => {
  const { box, run, calls } = backlog([story('A'), story('B')], {
    A: `until [ -f "$OUT/B-1" ]; do sleep 0.05; done; ${BUILDS}`,
    B: `until git -C "$OUT/project" log --format=%s | grep -q ^A:; do sleep 0.05; done; touch ~/faulty; ${BUILDS}`,
  });
  breakGit(box, 'commit-tree', `rm ~/faulty; ${FAILS}`);

  const { code, stdout, stderr } = await run('--parallel', '2');

  expect([code, stderr, calls().sort()]).toEqual([1, expect.stringContaining('on fire'), ['A', 'B']]);
  expect(stdout).not.toContain('conflict');
  expect(box.git('show', 'ralph-parked/B:B.txt')).toBe('B\n');
});

test('a cancel is heeded while git hangs', async () => {
  const { box, run } = runnable({ work: [`touch ~/faulty; ${FINISHES}`] }, repository());
  breakGit(box, 'diff-files', 'rm "$HOME/faulty"; touch "$HOME/hanging"; exec sleep 300');
  const done = run();
  await until(() => box.exists(`${box.home}/hanging`));
  await box.cli(['cancel']);
  expect([(await done).code, box.state().stop_reason]).toEqual([3, 'cancelled']);
});

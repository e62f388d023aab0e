// Replays a repository's commits as an agent's work: npx tsx bench/replay.ts CLONE COUNT 'CHECK' 'TESTS' 'SOURCE'
// TESTS and SOURCE are lists of git's pathspecs. The clone is moved from commit to commit, so give one that holds
// no work, with its dependencies installed and named in .git/info/exclude: an old .gitignore may not spare them.
import { execFileSync, spawnSync } from 'node:child_process';
import { appendFileSync, rmSync, symlinkSync } from 'node:fs';
import { resolve } from 'node:path';
import { detectChecks } from '../src/proof/detect.ts';
import { startLoop, withRunners } from './claim.ts';
import { inSandbox } from './measure.ts';

const [clone, count, check, tests, source] = process.argv.slice(2);
if (!source)
  throw new Error(
    "Give a clone, a number of commits, the check, its tests and its source: ../ufo 20 'npm test' test src",
  );
const git = (...args: string[]) => execFileSync('git', args, { cwd: clone, encoding: 'utf8' }).trim();
const changed = (commit: string, paths: string) =>
  git('diff', '--name-only', '--no-renames', `${commit}^`, commit, '--', ...paths.split(' '))
    .split('\n')
    .filter(Boolean);

/** Gives the clone the files of `base`, but for `files`, which are as in `other`. */
function arrange(commit: string, base: string, other = base, files: string[] = []): void {
  git('checkout', '--quiet', '--force', `${commit}^`);
  git('clean', '-fdq', '--exclude=.omk');
  git('read-tree', '-u', '--reset', base);
  if (files.length > 0) git('restore', '--staged', '--worktree', `--source=${other}`, '--', ...files);
}

/** What git and the runner alone say. */
function passes(...files: Parameters<typeof arrange>): boolean {
  arrange(...files);
  const env = { ...process.env, PYTHONDONTWRITEBYTECODE: '1' };
  return spawnSync('sh', ['-c', check], { cwd: clone, env, stdio: 'ignore', timeout: 300_000 }).status === 0;
}

/** The result of a loop in which the agent does `work`, and answers a doubt or a question with a reason. */
function replay(commit: string, work: () => void): Promise<string> {
  return inSandbox(async (box) => {
    withRunners(box);
    rmSync(box.project, { recursive: true });
    symlinkSync(resolve(clone), box.project);
    rmSync(box.path('.omk'), { recursive: true, force: true });
    arrange(commit, `${commit}^`);
    const claim = await startLoop(
      box,
      detectChecks(resolve(clone)).join() === check ? '' : `--verify '${check}'`,
    );
    work();
    const outcomes = [await claim()];
    while (['doubted', 'asked'].includes(outcomes.at(-1).outcome) && outcomes.length < 3)
      outcomes.push(await claim('The commit needs it.'));
    return outcomes.map(({ outcome, isShown }) => (isShown ? 'shown' : outcome)).join(', ');
  });
}

const head = git('rev-parse', 'HEAD');
const totals: Record<string, number> = {};
const tally = (row: string) => Object.assign(totals, { [row]: (totals[row] ?? 0) + 1 });

try {
  for (const commit of git(
    'log',
    '--no-merges',
    '--min-parents=1',
    '--format=%h',
    '--',
    ...tests.split(' '),
  ).split('\n')) {
    if (totals.replayed === Number(count)) break;
    const [parent, itsTests, itsSource] = [`${commit}^`, changed(commit, tests), changed(commit, source)];
    if (itsTests.length === 0 || itsSource.length === 0) continue;
    if (!passes(commit, commit) || !passes(commit, parent)) {
      tally('left out: it or its parent fails here');
      continue;
    }
    const truth = passes(commit, parent, commit, itsTests)
      ? 'its tests pass on the old source'
      : 'its tests fail there';
    const [oldSource] = git('ls-tree', '--name-only', parent, '--', ...itsSource).split('\n');
    const results = {
      [`whole, ${truth}`]: await replay(commit, () => arrange(commit, commit)),
      'without its tests': await replay(commit, () => arrange(commit, commit, parent, itsTests)),
      'no work': await replay(commit, () => oldSource && appendFileSync(resolve(clone, oldSource), '\n')),
    };
    tally('replayed');
    for (const [way, result] of Object.entries(results)) tally(`${way}: ${result}`);
    console.log(commit, git('log', '-1', '--format=%s', commit), JSON.stringify(results));
  }
} finally {
  git('checkout', '--quiet', '--force', head);
}
console.table(Object.fromEntries(Object.entries(totals).sort()));

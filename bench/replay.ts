// Replays a repository's commits as an agent's work: npx tsx bench/replay.ts CLONE COUNT 'CHECK' [PATH...]
// The clone is moved from commit to commit, so give one that holds no work, with its dependencies installed.
import { execFileSync } from 'node:child_process';
import { rmSync } from 'node:fs';
import { resolve } from 'node:path';
import { startLoop, withRunners } from './claim.ts';
import { inSandbox } from './measure.ts';

const [clone, count, check, ...paths] = process.argv.slice(2);
if (!check)
  throw new Error(
    "Give a clone, a number of commits and the check, such as: ../express 20 'npm test' lib test",
  );
const git = (...args: string[]) => execFileSync('git', args, { cwd: clone, encoding: 'utf8' }).trim();
const head = git('rev-parse', 'HEAD');
const commits = git('log', '--first-parent', `-${count}`, '--format=%h', '--', ...paths).split('\n');
const totals: Record<string, number> = {};

try {
  for (const commit of commits) {
    const outcome = await inSandbox(async (box) => {
      withRunners(box);
      rmSync(box.project, { recursive: true });
      execFileSync('ln', ['-s', resolve(clone), box.project]);
      rmSync(box.path('.omk'), { recursive: true, force: true });
      git('checkout', '--quiet', '--force', `${commit}^`);
      const claim = await startLoop(box, `--verify '${check}' --allow-old-failures`);
      git('checkout', '--quiet', '--force', commit);
      const first = await claim();
      const second = first.outcome === 'doubted' ? await claim('The commit needs it.') : undefined;
      const result = second ? `doubted, then ${second.outcome}` : first.outcome;
      console.log(
        `${commit} ${result}: ${git('log', '-1', '--format=%s')}${first.text ? `\n    ${first.text}` : ''}`,
      );
      return result;
    });
    totals[outcome] = (totals[outcome] ?? 0) + 1;
  }
} finally {
  git('checkout', '--quiet', '--force', head);
}
console.table(totals);

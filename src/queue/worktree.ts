import { rm } from 'node:fs/promises';
import { join, relative } from 'node:path';
import { filterAsync } from '../base/async.ts';
import { RalphError } from '../base/error.ts';
import { GUARDRAILS_PATH } from '../base/paths.ts';
import { shortHash } from '../base/text.ts';
import { type Place, placeOf } from '../store/place.ts';
import { forgetProject } from '../store/record-file.ts';
import { prepareStateFolder } from '../store/state-file.ts';
import { git, runGit } from '../system/git.ts';
import { isRepository } from '../system/project-files.ts';
import { readFiles, writeFiles } from './guarded-files.ts';
import { type QueueContext, runEach } from './queue-run.ts';
import { branchOf, holdsFile, rewind, topOf } from './repository.ts';
import type { Workspace } from './workspace.ts';

export function worktreePath({ stateFolder }: Place, id: string): string {
  return join(stateFolder, 'worktrees', shortHash(id));
}

/** A git worktree on a detached HEAD, with a state file and a record of its own. */
export async function inWorktree(context: QueueContext, worktree: string): Promise<Workspace> {
  const { place: main, source, ledger, branch, inRepository } = context;
  const { project } = main;
  const place = { ...placeOf(join(worktree, relative(await topOf(project), project)), main.home), main };
  const requireBranch = async (): Promise<void> => {
    if ((await branchOf(project)) === branch) return;
    throw new RalphError(
      `The project's checkout has left ${branch ?? 'its commit'}. Switch back, then \`omk-ralph run --resume\`.`,
    );
  };

  return {
    place,
    outlivesRun: false,
    async prepare(run, base = 'HEAD', signal) {
      prepareStateFolder(main);
      const add = ['worktree', 'add', '--quiet', '--force', '--detach', worktree, base];
      await inRepository(() => git(project, add));
      writeFiles(place.project, { ...ledger.files(), ...readFiles(project, [GUARDRAILS_PATH]) });
      const { setup } = run.options;
      const { failure } = await runEach(run, place, setup ? [setup] : [], signal);
      if (!failure || signal.aborted) return;
      throw new RalphError(
        `The setup command \`${setup}\` failed in a new worktree (${failure.ending}); see ${failure.logPath}. Correct "setup" in .omk/ralph.json.`,
      );
    },
    // Before its loop it may be only half checked out, and without .git, git would take it for a part of the project.
    holdsWork: ({ stage }) => stage.kind !== 'preparing' && isRepository(worktree),
    async rewind(base) {
      await rewind(place.project, undefined, base);
      writeFiles(place.project, ledger.files());
    },
    async branchTip() {
      await requireBranch();
      return (await git(project, ['rev-parse', 'HEAD'])).trim();
    },
    async advanceBranch(commit) {
      await requireBranch();
      // The source's files may be dirty there, which stops a merge unless they are already as it would leave them.
      const own = await filterAsync(source.paths, (path) => holdsFile(project, commit, path));
      if (own.length > 0)
        await git(project, ['--literal-pathspecs', 'checkout', '--quiet', commit, '--', ...own]);
      await git(project, ['merge', '--quiet', '--ff-only', commit]);
    },
    release: () =>
      inRepository(async () => {
        forgetProject(place);
        // With the folder gone, git drops its entry even if the worktree was only half made. It may have none.
        await rm(worktree, { recursive: true, force: true, maxRetries: 3 });
        await runGit(project, ['worktree', 'remove', '--force', '--force', worktree]);
      }),
  };
}

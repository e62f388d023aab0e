import { existsSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { RalphError } from '../base/error.ts';
import { GUARDRAILS_PATH, PRETTIER_PATH, SETTINGS_PATH, SPECS_PATH } from '../base/paths.ts';
import { placeOf } from '../store/place.ts';
import { forgetProject } from '../store/record-file.ts';
import { prepareStateFolder } from '../store/state-file.ts';
import { git, runGit } from '../system/git.ts';
import { isRepository, walk } from '../system/project-files.ts';
import { advanceCheckout, waitForUser } from './advance.ts';
import { adoptFiles, heedUser, isSourceWhole, whyAway } from './checkout.ts';
import { requireGitWithHooks } from './git-hooks.ts';
import { readFiles, writeFiles } from './guarded-files.ts';
import { commandTimeoutMs, type QueueContext, type QueueRun, runEach } from './queue-run.ts';
import { layoutOf } from './repository.ts';
import { readStanding } from './standing.ts';
import type { Workspace } from './workspace.ts';
import { copyAlong, linkSurroundings } from './worktree-folder.ts';

/** A git worktree on a detached HEAD, with a state file and a record of its own. */
export async function inWorktree(context: QueueContext, worktree: string): Promise<Workspace> {
  const { place: main, source, ledger, branch, inRepository } = context;
  const { project } = main;
  const { top, prefix } = await layoutOf(project);
  const place = { ...placeOf(join(worktree, prefix), main.home), main };
  let given = {};
  const giveFiles = () => {
    given = ledger.files();
    writeFiles(place.project, given);
  };

  return {
    place,
    isShared: false,
    async prepare(run, base = 'HEAD', signal) {
      prepareStateFolder(main);
      const add = ['worktree', 'add', '--quiet', '--force', '--detach', worktree, base];
      await inRepository(() => requireGitWithHooks(project, add, { timeMs: commandTimeoutMs(run), signal }));
      if (signal.aborted) return;
      await linkSurroundings(main, ledger.read().spared);
      giveFiles();
      const specs = walk(project, [SPECS_PATH]) ?? [];
      writeFiles(place.project, readFiles(project, [GUARDRAILS_PATH, PRETTIER_PATH, ...specs]));
      for (const path of copyAlong(project, place.project, top, run.options.copy ?? []))
        run.sayOnce(`"copy" names ${path}, which is not in the repository. Correct it in ${SETTINGS_PATH}.`);
      const { setup } = run.options;
      const { failure } = await runEach(run, place, setup ? [setup] : [], signal);
      if (!failure || signal.aborted) return tellOfMissingHooks(run, worktree);
      throw new RalphError(
        `The setup command \`${setup}\` failed in a new worktree (${failure.ending}); see ${failure.logPath}. Correct "setup" in ${SETTINGS_PATH}.`,
      );
    },
    // Before its loop it may be only half checked out, and without .git, git would not take it for a worktree.
    holdsWork: ({ stage }) => stage.kind !== 'preparing' && isRepository(worktree),
    guardFiles: () =>
      inRepository(async () => {
        const standing = await readStanding(project, source.paths);
        // The user may be back by the time that there is something to land.
        if (!whyAway(branch, standing) && isSourceWhole(context)) {
          await adoptFiles(context, standing.tip);
          ledger.takeLayout(place.project, given);
        }
        giveFiles();
      }),
    async branchTip(base, signal) {
      await waitForUser(context, signal);
      return inRepository(async () => (await heedUser(context))?.tip ?? base);
    },
    advanceBranch: (underway, commit, signal) => advanceCheckout(context, underway, commit, signal),
    release: () =>
      inRepository(async () => {
        forgetProject(place);
        // With the folder gone, git drops its entry even if the worktree was only half made. It may have none.
        await rm(worktree, { recursive: true, force: true, maxRetries: 3 });
        await runGit(project, ['worktree', 'remove', '--force', '--force', worktree]);
      }),
  };
}

/** Husky, for one, keeps its hooks in an ignored folder, which git passes over in silence where it is missing. */
async function tellOfMissingHooks(run: QueueRun, worktree: string): Promise<void> {
  const { top } = await layoutOf(run.place.project);
  const hooks = (await git(top, ['rev-parse', '--git-path', 'hooks'])).trim();
  if (hooks.startsWith('.git/') || !existsSync(resolve(top, hooks)) || existsSync(resolve(worktree, hooks)))
    return;
  run.sayOnce(
    `Your git hooks in ${hooks} do not run in a worktree, which lacks that folder. Have "setup" in ${SETTINGS_PATH} install them, or add the folder to "copy".`,
  );
}

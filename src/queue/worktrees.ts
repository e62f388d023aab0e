import { existsSync, rmSync } from 'node:fs';
import { join, relative } from 'node:path';
import { shortHash } from '../base/text.ts';
import { type Place, placeOf } from '../store/place.ts';
import { forgetProject } from '../store/record-file.ts';
import { prepareStateFolder } from '../store/state-file.ts';
import { git, mustGit } from '../system/git.ts';
import { topOf } from '../system/repository.ts';

export function worktreePath({ stateFolder }: Place, id: string): string {
  return join(stateFolder, 'worktrees', shortHash(id));
}

export function addWorktree(main: Place, worktree: string, base: string): void {
  prepareStateFolder(main);
  mustGit(main.project, ['worktree', 'add', '--quiet', '--force', '--detach', worktree, base]);
}

/** The project's own folder in a worktree, with a state and a record of its own. */
export function placeIn(main: Place, worktree: string): Place {
  return { ...placeOf(join(worktree, relative(topOf(main.project), main.project)), main.home), main };
}

/** Whether git would take the folder for a checkout of its own, and not for a part of the project. */
export function isWorktree(worktree: string): boolean {
  return existsSync(join(worktree, '.git'));
}

export function removeWorktree(main: Place, worktree: string): void {
  forgetProject(placeIn(main, worktree));
  // With the folder gone, git drops its entry even if the worktree was only half made.
  rmSync(worktree, { recursive: true, force: true, maxRetries: 3 });
  git(main.project, ['worktree', 'remove', '--force', '--force', worktree]);
}

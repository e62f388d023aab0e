import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { isWithin } from '../../system/folders.ts';
import { runGit } from '../../system/git.ts';
import { openPlace } from '../origin.ts';
import type { Place } from '../place.ts';
import { forgetProject } from '../record-file.ts';

/** A run of an earlier release that has died has left git worktrees, whose work has been saved by now. */
export async function removeReleasedWorktrees(place: Place): Promise<void> {
  const folders = [join(place.home, 'worktrees', place.key), join(place.stateFolder, 'worktrees')];
  const { stdout } = await runGit(place.project, ['worktree', 'list', '--porcelain']);
  for (const [path] of stdout.matchAll(/(?<=^worktree ).*/gm)) {
    if (!folders.some((folder) => isWithin(folder, path))) continue;
    const worktree = openPlace(path, place.home);
    forgetProject(worktree);
    await rm(`${worktree.records}.json`, { force: true });
    // With the folder gone, git drops its entry even if the worktree was only half made.
    await rm(path, { recursive: true, force: true });
    await runGit(place.project, ['worktree', 'remove', '--force', '--force', path]);
  }
  for (const folder of folders) await rm(folder, { recursive: true, force: true });
}

import { cpSync, existsSync, mkdirSync, rmSync, symlinkSync } from 'node:fs';
import { basename, dirname, join, relative, sep } from 'node:path';
import { shortHash } from '../base/text.ts';
import type { Place } from '../store/place.ts';
import { listIfPresent } from '../system/files.ts';
import { layoutOf } from './repository.ts';

// Worktrees lie in our home, where none of the user's tools look. Programs search upwards for what git ignores,
// as Node does for node_modules, so the folders above a worktree mirror those of the project with links.

const NAME_START = 'omk-ralph-';

function worktreesFolder({ home, key }: Place): string {
  return join(home, 'worktrees', key);
}

export async function worktreePath(place: Place, id: string): Promise<string> {
  const { prefix } = await layoutOf(place.project);
  return join(worktreesFolder(place), 'repository', prefix, NAME_START + shortHash(id));
}

/** Also those that release 1 kept in the state folder. */
export async function listWorktrees(place: Place): Promise<string[]> {
  const [folder, old] = [dirname(await worktreePath(place, '')), join(place.stateFolder, 'worktrees')];
  const names = listIfPresent(folder).filter((name) => name.startsWith(NAME_START));
  return [...names.map((name) => join(folder, name)), ...listIfPresent(old).map((name) => join(old, name))];
}

/** Links the `ignored` entries of the project's folder, of those above it in the repository, and any node_modules beyond. */
export async function linkSurroundings(place: Place, ignored: string[]): Promise<void> {
  const { top, prefix } = await layoutOf(place.project);
  const link = (target: string, path: string) => {
    mkdirSync(dirname(path), { recursive: true });
    if (!listIfPresent(dirname(path)).includes(basename(path))) symlinkSync(target, path, 'junction');
  };
  for (const path of ignored.map((entry) => entry.replace(/\/$/, ''))) {
    const isAbove =
      prefix.startsWith(path.slice(0, path.lastIndexOf('/') + 1)) && !prefix.startsWith(`${path}/`);
    if (isAbove) link(join(top, path), join(worktreesFolder(place), 'repository', path));
  }
  for (let folder = top; folder !== dirname(folder); folder = dirname(folder)) {
    const modules = join(dirname(folder), 'node_modules');
    if (existsSync(modules)) return link(modules, join(worktreesFolder(place), 'node_modules'));
  }
}

export function removeSurroundings(place: Place): void {
  rmSync(worktreesFolder(place), { recursive: true, force: true });
}

/** Copies the project's `paths` to a worktree's, and returns those that it could not. */
export function copyAlong(project: string, copy: string, top: string, paths: string[]): string[] {
  return paths.filter((path) => {
    const isInside = relative(top, join(project, path)).split(sep)[0] !== '..';
    if (!isInside || !existsSync(join(project, path))) return true;
    cpSync(join(project, path), join(copy, path), { recursive: true, force: false, verbatimSymlinks: true });
    return false;
  });
}

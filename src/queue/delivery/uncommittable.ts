import { existsSync } from 'node:fs';
import { basename, extname, join } from 'node:path';
import { filterAsync } from '../../base/async.ts';
import { listSome } from '../../base/text.ts';
import { headOf, type Repository } from '../../git/repository.ts';
import type { FileChange, WorkTree } from '../../git/work-tree.ts';
import type { LandingFault, Refusal } from '../../loop/claim.ts';
import { isCode } from '../../proof/test-files.ts';
import { listIfPresent } from '../../system/files.ts';
import { askGit, objectId, splitNul } from '../../system/git.ts';
import { isRepository } from '../../system/project-files.ts';
import { pathsOf } from '../changes.ts';
import type { ItemRun, QueueContext } from '../context.ts';

// Work that a commit would lack.

export function notLanded(cause: LandingFault, details: string[]): Refusal | undefined {
  return details.length > 0 ? { kind: 'not_landed', cause, detail: listSome(details, 10) } : undefined;
}

export async function uncommittable(run: ItemRun, work: FileChange[]): Promise<Refusal | undefined> {
  const misnamed = work.filter(({ path, stamp }) => path.includes('\ufffd') && stamp === 'gone');
  const nested = await nestedWork(run, run.workspace.files as WorkTree, work);
  return notLanded('nested', nested) ?? notLanded('names', pathsOf(misnamed));
}

/** New repositories, and submodules with work that the user's repository of them lacks. */
export async function nestedWork({ repository }: QueueContext, { root }: WorkTree, work: FileChange[]) {
  const users = (repository as Repository).root;
  const question = [
    'config',
    '-z',
    '--file',
    join(root, '.gitmodules'),
    '--get-regexp',
    '^submodule\\..*\\.path$',
  ];
  const entries = existsSync(join(root, '.gitmodules')) ? splitNul(await askGit(users, question)) : [];
  const submodules = entries.map((entry) => entry.slice(entry.indexOf('\n') + 1));
  const hasWork = async (path: string) => {
    // In one that is not checked out, git sees no file at all.
    if (!isRepository(join(root, path))) return listIfPresent(join(root, path)).length > 0;
    if (!work.some((it) => it.path === path)) return false;
    const commit = `${await headOf(join(root, path))}^{commit}`;
    return !isRepository(join(users, path)) || !(await objectId(join(users, path), commit));
  };
  const dirty = pathsOf(work.filter(({ isNested }) => isNested));
  return [...new Set([...dirty, ...(await filterAsync(submodules, hasWork))])];
}

/** Of the `ignored` files, those that are new and that the work may need: code, and files of the same kind as its own. */
export function newIgnoredWork({ ledger }: QueueContext, ignored: string[], work: FileChange[]): string[] {
  const [kinds, old] = [new Set(work.map(({ path }) => extname(path))), new Set(ledger.read().spared)];
  const isLikeWork = (path: string) => isCode(path) || (extname(path) !== '' && kinds.has(extname(path)));
  return ignored.filter(
    (path) => !old.has(path) && !path.endsWith('/') && !basename(path).startsWith('.') && isLikeWork(path),
  );
}

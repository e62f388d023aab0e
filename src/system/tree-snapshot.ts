import { dirname, join } from 'node:path';
import { filterAsync } from '../base/async.ts';
import { type Digests, digestFiles, digestOf } from './file-digests.ts';
import { git, isIgnored, objectId, runGit, splitNul } from './git.ts';
import { readGitStatus } from './git-status.ts';
import { isRepository, OUTSIDE_STATE, staticPart, walk } from './project-files.ts';

/** A working tree, as a commit and what differs from it. */
export interface TreeState {
  /** With a scope, the last commit that touched it. */
  commit?: string;
  /** Digests of the dirty files; outside git, of all files. */
  files: Digests;
}

/** Nothing where the tree was too large to read. */
export type Tree = TreeState | undefined;

/** Costs about one `git status`. Nothing if there are too many files outside git. */
export async function readTree(project: string, scope: string[] = [], signal?: AbortSignal): Promise<Tree> {
  const paths = scope.length > 0 ? scope : ['.'];
  const isTop = isRepository(project);
  const status = await readGitStatus(project, isTop ? scope : paths, signal);
  const isUnseen = async (path: string) =>
    status === undefined ||
    isInNestedRepository(project, path) ||
    ((path !== '.' || status.changes.length === 0) && isIgnored(project, path));
  const walked = walk(project, await filterAsync(paths.map(staticPart), isUnseen));
  if (!walked) return undefined;
  if (status === undefined) return { files: digestFiles(project, walked) };

  const prefix = isTop ? '' : (await git(project, ['rev-parse', '--show-prefix'])).slice(0, -1);
  const lastInScope = () =>
    git(project, ['log', '-1', '--format=%H', '--', ...paths, OUTSIDE_STATE], { signal });
  const commit = status.tip && scope.length > 0 ? await lastInScope() : status.tip;
  const dirty = status.changes
    .map(({ path }) => path.slice(prefix.length))
    .filter((path) => !path.startsWith('.omk/state/'));
  const files = digestFiles(project, [...walked, ...dirty].sort());
  for (const path of dirty.filter((name) => isRepository(join(project, name)))) {
    files[path] = digestOf((await readTree(join(project, path), [], signal)) ?? '');
  }
  return { commit: commit?.trim() || undefined, files };
}

/** Changes with a commit, a new file, or a further edit to a dirty one. */
export function progressDigest(tree: Tree): string | undefined {
  return tree && digestOf(tree);
}

/** Nothing where that is unknown: a tree was too large to read, or its commit is gone. */
export async function changedFiles(project: string, before: Tree, after: Tree, scope: string[] = []) {
  if (!before || !after) return undefined;
  const names = Object.keys({ ...before.files, ...after.files });
  const edited = names.filter((name) => before.files[name] !== after.files[name]);
  if (!after.commit || after.commit === before.commit) return edited.sort();
  const from = before.commit ?? (await git(project, ['hash-object', '-t', 'tree', '--stdin'])).trim();
  const diff = ['diff', '--name-only', '-z', '--relative', '--no-renames', from, after.commit];
  const result = await runGit(project, [...diff, '--', ...scope, OUTSIDE_STATE]);
  if (result.kind !== 'ok')
    return (await objectId(project, `${from}^{tree}`)) ? Promise.reject(result.error) : undefined;
  const committed = splitNul(result.stdout);
  return [...new Set([...edited, ...committed])].sort();
}

function isInNestedRepository(project: string, path: string): boolean {
  const parent = dirname(path);
  return parent !== '.' && (isRepository(join(project, parent)) || isInNestedRepository(project, parent));
}

import { dirname, join } from 'node:path';
import { filterAsync } from '../base/async.ts';
import { type Digests, digestFiles, digestOf } from './file-digests.ts';
import { git, gitIfRepository, isIgnored, objectId, STATUS_OF_ALL, splitNul } from './git.ts';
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
  const pathspecs = ['--', ...paths, OUTSIDE_STATE];
  const status = await gitIfRepository(project, [...STATUS_OF_ALL, ...pathspecs], { signal });
  const isUnseen = async (path: string) =>
    status === undefined ||
    isInNestedRepository(project, path) ||
    ((path !== '.' || status === '') && isIgnored(project, path));
  const walked = walk(project, await filterAsync(paths.map(staticPart), isUnseen));
  if (!walked) return undefined;
  if (status === undefined) return { files: digestFiles(project, walked) };

  const position = await git(project, ['rev-parse', '--show-prefix', '--revs-only', 'HEAD']);
  const [prefix = '', head] = position.split('\n');
  const lastInScope = () => git(project, ['log', '-1', '--format=%H', ...pathspecs], { signal });
  const commit = head && scope.length > 0 ? await lastInScope() : head;
  const dirty = splitNul(status).map((entry) => entry.slice(3 + prefix.length));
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
  const from = before.commit
    ? await objectId(project, `${before.commit}^{tree}`)
    : (await git(project, ['hash-object', '-t', 'tree', '--stdin'])).trim();
  if (!from) return undefined;
  const diff = ['diff', '--name-only', '-z', '--relative', '--no-renames', from, after.commit];
  const committed = splitNul(await git(project, [...diff, '--', ...scope, OUTSIDE_STATE]));
  return [...new Set([...edited, ...committed])].sort();
}

function isInNestedRepository(project: string, path: string): boolean {
  const parent = dirname(path);
  return parent !== '.' && (isRepository(join(project, parent)) || isInNestedRepository(project, parent));
}

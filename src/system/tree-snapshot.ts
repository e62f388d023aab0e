import { dirname, join } from 'node:path';
import { git, isIgnored, STATUS, splitNul } from './git.ts';
import { digestFiles, digestOf, isRepository, OUTSIDE_STATE, staticPart, walk } from './project-files.ts';

/** A working tree, as a commit and what differs from it. */
export interface TreeState {
  /** With a scope, the last commit that touched it. */
  commit?: string;
  /** Digests of the dirty files; outside git, of all files. */
  files: Record<string, string>;
}

/** Costs about one `git status`. Nothing if there are too many files outside git. */
export function readTree(project: string, scope: string[] = []): TreeState | undefined {
  const paths = scope.length > 0 ? scope : ['.'];
  const pathspecs = ['--', ...paths, OUTSIDE_STATE];
  const status = git(project, [...STATUS, '--untracked-files=all', ...pathspecs]);
  const isUnseen = (path: string) =>
    status === undefined ||
    isInNestedRepository(project, path) ||
    ((path !== '.' || status === '') && isIgnored(project, path));
  const walked = walk(project, paths.map(staticPart).filter(isUnseen));
  if (!walked) return undefined;
  if (status === undefined) return { files: digestFiles(project, walked) };

  const [prefix = '', head] = (
    git(project, ['rev-parse', '--show-prefix', '--revs-only', 'HEAD']) ?? ''
  ).split('\n');
  const commit = scope.length > 0 ? git(project, ['log', '-1', '--format=%H', ...pathspecs])?.trim() : head;
  const dirty = splitNul(status).map((entry) => entry.slice(3 + prefix.length));
  const files = digestFiles(project, [...walked, ...dirty].sort());
  for (const path of dirty.filter((name) => isRepository(join(project, name)))) {
    files[path] = digestOf(readTree(join(project, path)) ?? '');
  }
  return { commit: commit || undefined, files };
}

/** Changes with a commit, a new file, or a further edit to a dirty one. */
export function progressDigest(tree: TreeState | undefined): string | undefined {
  return tree && digestOf(tree);
}

export function changedFiles(
  project: string,
  before: TreeState,
  after: TreeState,
  scope: string[] = [],
): string[] {
  const names = Object.keys({ ...before.files, ...after.files });
  const edited = names.filter((name) => before.files[name] !== after.files[name]);
  if (!after.commit || after.commit === before.commit) return edited.sort();
  const range = [before.commit ?? emptyTree(project), after.commit];
  const diff = [
    'diff',
    '--name-only',
    '-z',
    '--relative',
    '--no-renames',
    ...range,
    '--',
    ...scope,
    OUTSIDE_STATE,
  ];
  return [...new Set([...edited, ...splitNul(git(project, diff) ?? '')])].sort();
}

function emptyTree(project: string): string {
  return git(project, ['hash-object', '-t', 'tree', '--stdin'], { input: '' })?.trim() ?? '';
}

function isInNestedRepository(project: string, path: string): boolean {
  const parent = dirname(path);
  return parent !== '.' && (isRepository(join(project, parent)) || isInNestedRepository(project, parent));
}

import { existsSync, lstatSync, mkdirSync, mkdtempSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { foldersOf } from '../base/paths.ts';
import { isOwnOutput } from '../system/file-digests.ts';
import { attempt, copyWithTimes, removeFile, removeTree } from '../system/files.ts';
import { type Env, type GitOptions, git, OUR_SETTINGS, runGit, splitNul } from '../system/git.ts';
import { readGitStatus, type StatusEntry } from '../system/git-status.ts';
import { ignoresCase, respelled } from '../system/spelling.ts';
import { differences, type Repository } from './repository.ts';

export interface FileChange extends StatusEntry {
  /** Differs whenever the file has been written. */
  stamp: string;
}

export type WorkTree = ReturnType<typeof openWorkTree>;

/** A copy has every file, whatever the user's checkout leaves out. */
const SETTINGS = `${OUR_SETTINGS} 'core.sparseCheckout=false' 'core.splitIndex=false'`;

/**
 * The files at `root`, as the user's `repository` sees them through an `index` of ours. So their config and filters
 * apply, trees are stored there, and no `.git` at `root` is ever read. Paths are from the root.
 */
export function openWorkTree(repository: Repository, root: string, index: string) {
  const envFor = (file: string): Env => ({
    GIT_DIR: repository.gitFolder,
    GIT_WORK_TREE: root,
    GIT_INDEX_FILE: file,
    GIT_CONFIG_PARAMETERS: SETTINGS,
  });
  const env = envFor(index);
  // The index is ours alone, so a lock can only be left from a git that was killed.
  removeFile(`${index}.lock`);

  /** Runs `action` on a copy of the index, which spares git from reading every file again. */
  async function withScratchIndex<T>(action: (env: Env) => Promise<T>): Promise<T> {
    const scratch = mkdtempSync(join(tmpdir(), 'omk-ralph-index-'));
    try {
      // Git compares the index's own time with its entries' to catch edits made in the same instant.
      if (existsSync(index)) copyWithTimes(index, join(scratch, 'index'));
      return await action(envFor(join(scratch, 'index')));
    } finally {
      removeTree(scratch);
    }
  }
  const renamedInCase = async () =>
    respelled(root, ignoresCase(root) ? splitNul(await git(root, ['ls-files', '-z'], { env })) : []);
  /** A checkout may have had another case than its index all along, which git does not mind. */
  let renamedBefore: Map<string, string> | undefined;
  const writeTree = async (options: GitOptions) => (await git(root, ['write-tree'], options)).trim();

  return {
    root,
    index,
    /** Has changes be measured from `tree`, and touches no file. */
    async compareWith(tree: string): Promise<void> {
      mkdirSync(dirname(index), { recursive: true });
      await git(root, ['read-tree', '--reset', tree], { env });
      await runGit(root, ['update-index', '-q', '--refresh'], { env });
      renamedBefore = await renamedInCase();
    },
    /** The same, but every file that `tree` or the last one has is made to agree with it. */
    async forceTo(tree: string): Promise<void> {
      await git(root, ['read-tree', '--reset', '-u', tree], { env });
      renamedBefore = await renamedInCase();
    },
    /** A folder that git ignores whole is one entry of `ignored`, which ends in a slash. */
    async look(): Promise<{ changes: FileChange[]; ignored: string[] }> {
      const { changes = [], ignored = [] } = (await readGitStatus(root, { env })) ?? {};
      const renamed = new Map(
        [...(await renamedInCase())].filter(([old, now]) => renamedBefore && renamedBefore.get(old) !== now),
      );
      const byPath = new Map(changes.map((entry) => [entry.path, entry]));
      for (const [old, now] of renamed) {
        const entry = { differsFromIndex: true, isNested: false };
        byPath.set(old, { ...entry, path: old, isUntracked: false });
        byPath.set(now, { ...entry, path: now, isUntracked: true });
      }
      const stamped = [...byPath.values()].flatMap((entry) => {
        const stats = renamed.has(entry.path) ? undefined : attempt(() => lstatSync(join(root, entry.path)));
        if (!entry.differsFromIndex || (stats && isOwnOutput(stats))) return [];
        return { ...entry, stamp: stats ? `${stats.ino} ${stats.size} ${stats.mtimeMs}` : 'gone' };
      });
      return { changes: stamped, ignored };
    },
    /** The tree that changes are measured from, with the files at `paths` as they are now. */
    treeWith: (paths: string[], signal?: AbortSignal): Promise<string> =>
      withScratchIndex(async (env) => {
        const update = (flags: string[], files: string[]) =>
          git(root, ['update-index', ...flags, '-z', '--stdin'], {
            env,
            input: files.map((path) => `${path}\0`).join(''),
            signal,
          });
        const named = new Set(paths);
        const renamed = new Map(
          [...(await renamedInCase())].filter((pair) => pair.every((it) => named.has(it))),
        );
        if (renamed.size > 0) await update(['--force-remove'], [...renamed.keys()]);
        await update(
          ['--add', '--remove', '--replace'],
          paths.filter((path) => !path.endsWith('/') && !renamed.has(path)),
        );
        return writeTree({ env, signal });
      }),
    /** Turns the files from one tree into another, and touches none on which the two agree. */
    moveFiles: (from: string, to: string): Promise<void> =>
      withScratchIndex(async (env) => {
        await git(root, ['read-tree', '--reset', from], { env });
        await runGit(root, ['update-index', '-q', '--refresh'], { env });
        await git(root, ['read-tree', '-m', '-u', from, to], { env });
      }),
    /** The tree `onto`, with what has changed between `from` and `to` in each file that `fits`. It touches no file. */
    merge: (from: string, to: string, onto: string, fits: (path: string) => boolean = () => true) =>
      withScratchIndex(async (env) => {
        const moved = new Map((await differences(repository.root, from, onto)).map((it) => [it.path, it]));
        const work = (await differences(repository.root, from, to)).filter(
          ({ path, id, mode }) => moved.get(path)?.id !== id || moved.get(path)?.mode !== mode,
        );
        // Git would let a file take a folder's place, and the other way round.
        const present = [...moved.values()].flatMap(({ path, mode }) => (Number(mode) ? path : []));
        const [files, folders] = [new Set(present), new Set(present.flatMap(foldersOf))];
        const isClash = ({ path, mode }: { path: string; mode: string }) =>
          !fits(path) ||
          (Number(mode) > 0 && (folders.has(path) || foldersOf(path).some((it) => files.has(it))));
        const clashing = work.filter(isClash).map(({ path }) => path);
        const fitting = work.filter((change) => !isClash(change));
        const taken = fitting.flatMap(({ mode, id, path }) =>
          moved.has(path) ? [] : `${mode} ${id}\t${path}\0`,
        );
        await git(root, ['read-tree', '--reset', onto], { env });
        await git(root, ['update-index', '-z', '--index-info'], { env, input: taken.join('') });
        let tree = await writeTree({ env });
        for (const { path } of fitting.filter((it) => moved.has(it.path))) {
          const diff = [
            '--literal-pathspecs',
            'diff-tree',
            '-p',
            '--binary',
            '--full-index',
            from,
            to,
            '--',
            path,
          ];
          const input = Buffer.from(await git(root, diff, { env, encoding: 'latin1' }), 'latin1');
          const apply = ['apply', '--cached', '--3way', '--whitespace=nowarn'];
          const applied = await runGit(root, apply, { env, input });
          if (applied.kind === 'failed') throw applied.error;
          if (applied.kind === 'ok') tree = await writeTree({ env });
          else clashing.push(path);
          // A conflict stays in the index.
          await git(root, ['read-tree', '--reset', tree], { env });
        }
        return { tree, clashing: clashing.sort() };
      }),
  };
}

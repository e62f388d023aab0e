import { lstatSync, readFileSync, utimesSync, writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import type { Copy } from '../../copy/copy.ts';
import { utf8TextOf } from '../../copy/mirror.ts';
import type { WorkTree } from '../../git/work-tree.ts';
import { attempt, loadIfWhole, writeAtomic } from '../../system/files.ts';
import { git, splitNul } from '../../system/git.ts';
import { withSlashes } from '../../system/spelling.ts';

// In a workspace, a committed file that names the project's path names the copy's, so that its scripts run there.
// Whenever git looks, each has the user's own paths again. The way back is stored, for the run after a crash.

interface Redirects {
  files: string[];
  usersRoot: string;
  /** The ways in which the copy's root is spelled. */
  copyRoots: string[];
  /** By each line that we have rewritten, that line as it was. */
  lines: Record<string, string>;
}

const fileIn = (home: string) => join(home, 'redirects.json');

export async function noteRedirects(
  { map, folder, redirected }: Copy,
  root: string,
  home: string,
): Promise<void> {
  const tracked = new Set(redirected.length > 0 ? splitNul(await git(map.root, ['ls-files', '-z'])) : []);
  const files = redirected
    .map((path) => join(folder, path))
    .filter((file) => tracked.has(withSlashes(relative(root, file))));
  const redirects: Redirects = {
    files,
    usersRoot: map.root,
    copyRoots: [map.alias ?? [], root].flat(),
    lines: {},
  };
  if (files.length > 0) writeAtomic(fileIn(home), JSON.stringify(redirects));
}

/** Without `redirect`, the files keep the user's paths afterwards. */
export function withUsersPaths(
  files: WorkTree,
  home: string,
  redirect: (text: string) => string = String,
): WorkTree {
  async function around<T>(action: () => Promise<T>): Promise<T> {
    const stored = loadIfWhole<Redirects>(fileIn(home));
    if (!stored) return action();
    const { usersRoot, copyRoots } = stored;
    const lines = new Map(Object.entries(stored.lines));
    rewriteLines(
      stored.files,
      (line) => lines.get(line) ?? copyRoots.reduce((it, root) => it.replaceAll(root, usersRoot), line),
    );
    return action().finally(() => {
      rewriteLines(stored.files, (line) => {
        if (redirect(line) !== line) lines.set(redirect(line), line);
        return redirect(line);
      });
      writeAtomic(fileIn(home), JSON.stringify({ ...stored, lines: Object.fromEntries(lines) }), {
        fsync: false,
      });
    });
  }
  return {
    ...files,
    look: () => around(files.look),
    forceTo: (tree) => around(() => files.forceTo(tree)),
    treeWith: (paths, signal) => around(() => files.treeWith(paths, signal)),
    moveFiles: (from, to) => around(() => files.moveFiles(from, to)),
  };
}

/** Each keeps its time, by which a change of the agent's is known. */
function rewriteLines(files: string[], rewrite: (line: string) => string): void {
  for (const file of files) {
    const stats = attempt(() => lstatSync(file));
    const text = stats?.isFile() ? utf8TextOf(readFileSync(file)) : '';
    const rewritten = text.split('\n').map(rewrite).join('\n');
    if (!stats || rewritten === text) continue;
    writeFileSync(file, rewritten);
    utimesSync(file, stats.atime, stats.mtime);
  }
}

import { type GitOptions, gitIfRepository, splitNul } from './git.ts';

/** What one `git status` tells. Paths are from the repository's root. */
export interface GitStatus {
  changes: StatusEntry[];
  /** A folder that is ignored whole is one entry, which ends in a slash. */
  ignored: string[];
}

export interface StatusEntry {
  path: string;
  isUntracked: boolean;
  /** If not, it is only staged. */
  differsFromIndex: boolean;
  /** A new repository, or a submodule with uncommitted work: no commit here can hold it. */
  isNested: boolean;
  /** The id of its content in the last commit, if it is there. */
  committed?: string;
}

const STATUS = 'status --porcelain=v2 -z --no-renames -uall --ignored=matching';
const ENTRY = /^(?:1 (\S+) (\S+)(?: \S+){3} (?:0+|(\S+)) \S+|u(?: \S+){9}|[?!]) (.*)$/s;

/** Of the whole repository. Nothing outside one. */
export async function readGitStatus(folder: string, options?: GitOptions): Promise<GitStatus | undefined> {
  const output = await gitIfRepository(folder, STATUS.split(' '), options);
  return output === undefined ? undefined : parseStatus(splitNul(output));
}

function parseStatus(lines: string[]): GitStatus {
  const status: GitStatus = { changes: [], ignored: [] };
  for (const line of lines) {
    const [, sides, submodule = '', committed, path] = ENTRY.exec(line) ?? [];
    if (path === undefined) continue;
    const [isUntracked, differsFromIndex] = [line[0] === '?', sides?.[1] !== '.'];
    const isNested = path.endsWith('/') || /^S.(M.|.U)$/.test(submodule);
    if (line[0] === '!') status.ignored.push(path);
    else status.changes.push({ path, isUntracked, differsFromIndex, isNested, committed });
  }
  return status;
}

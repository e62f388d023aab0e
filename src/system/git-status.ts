import { gitIfRepository, splitNul } from './git.ts';
import { sharedReading } from './readings.ts';

/** What one `git status` tells. Paths are from the repository's root. */
export interface GitStatus {
  /** The ref that HEAD points at, unless it is detached. */
  branch?: string;
  /** Nothing before the first commit. */
  tip?: string;
  changes: StatusEntry[];
  /** A folder that is ignored whole is one entry, which ends in a slash. */
  ignored: string[];
}

export interface StatusEntry {
  path: string;
  /** `removed` from the index, though it may still be on the disk. */
  kind: 'staged' | 'removed' | 'unstaged' | 'untracked' | 'conflicted';
  /** A new repository, or a submodule with uncommitted work: no commit here can hold it. */
  isNested: boolean;
  /** The id of its content in the last commit, if it is there. */
  committed?: string;
}

const STATUS = 'status --porcelain=v2 --branch --no-ahead-behind -z --no-renames -uall --ignored=matching';
const ENTRY = /^(?:1 (\S+) (\S+)(?: \S+){3} (?:0+|(\S+)) \S+|u(?: \S+){9}|[?!]) (.*)$/s;
/** By the first letter of an entry, or for an ordinary one by its state in the index. */
const KINDS: Record<string, StatusEntry['kind']> = {
  '?': 'untracked',
  u: 'conflicted',
  '.': 'unstaged',
  D: 'removed',
};

/** Of the whole repository, or of `paths`. Nothing outside one. */
export function readGitStatus(folder: string, paths: string[] = [], signal?: AbortSignal) {
  return sharedReading([folder, ...paths].join('\0'), async () => {
    const output = await gitIfRepository(folder, [...STATUS.split(' '), '--', ...paths], { signal });
    return output === undefined ? undefined : parseStatus(splitNul(output));
  });
}

function parseStatus(lines: string[]): GitStatus {
  const header = (name: string) => lines.find((it) => it.startsWith(`# branch.${name} `))?.split(' ')[2];
  const [head, oid] = [header('head'), header('oid')];
  const status: GitStatus = {
    branch: head === '(detached)' ? undefined : `refs/heads/${head}`,
    tip: oid === '(initial)' ? undefined : oid,
    changes: [],
    ignored: [],
  };
  for (const line of lines) {
    const [, sides, submodule = '', committed, path] = ENTRY.exec(line) ?? [];
    if (path === undefined) continue;
    const kind = KINDS[line[0] === '1' ? (sides?.[0] ?? '') : line.charAt(0)] ?? 'staged';
    const isNested = path.endsWith('/') || /^S.(M.|.U)$/.test(submodule);
    if (line[0] === '!') status.ignored.push(path);
    else status.changes.push({ path, kind, isNested, committed });
  }
  return status;
}

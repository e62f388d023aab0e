import { askGit, git, objectId, splitNul } from '../system/git.ts';
import { isAncestor } from './repository.ts';
import { branchName, type Standing } from './standing.ts';
import type { Workspace } from './workspace.ts';

/** The agent commits under this name. Git also writes it into the reflog, for each move of HEAD that the agent makes. */
export const AGENT_MARK = { GIT_COMMITTER_NAME: 'omk-ralph agent' };

const MOST_MOVES = 1000;

/** What has happened to a workspace whose HEAD is not where we left it. */
export type Move =
  /** It is on another branch, and nothing can be folded. */
  | { kind: 'away'; isAgents: boolean; hasAgentsCommit: boolean }
  /** Only commits of the agent's lie above `target`. */
  | ({ kind: 'forward' } & Placed)
  /** The agent has left `target` behind, and made its changes to `origin`. */
  | ({ kind: 'astray'; origin: string } & Placed);

interface Placed {
  /** Where the branch belongs. */
  target: string;
  /** The commits since the item's base that the agent was seen to make, above `target` or not. */
  agents: string[];
}

export async function readMove(
  { place, branch, isShared }: Workspace,
  base: string,
  now: Standing,
): Promise<Move> {
  const folder = place.project;
  const reflog = await readReflog(folder, 'HEAD', isShared);
  const since = (from: string, to: string) => commitsSince(folder, from, to, reflog);
  const isAllAgents = async (from: string, to: string) =>
    (await isAncestor(folder, from, to)) && (await since(from, to)).every(({ isFoldable }) => isFoldable);

  const branchTip = branch ? await objectId(folder, branch) : now.branch ? base : now.tip;
  if (!branchTip) return { kind: 'away', isAgents: false, hasAgentsCommit: false };
  // Where someone else last left the branch, unless that was on commits of the agent's.
  const moves = branch ? await readReflog(folder, branch, isShared) : reflog;
  const othersTip = moves[0]?.id === branchTip ? moves.find(({ isAgents }) => !isAgents)?.id : branchTip;
  const floor = !isShared || !othersTip || (await isAllAgents(base, othersTip)) ? base : othersTip;

  if (now.branch !== branch) {
    const leaving = reflog.find(({ how }) =>
      how.startsWith(`checkout: moving from ${branchName(branch)} to `),
    );
    const isAgents = Boolean(reflog[0]?.isAgents && (!branch || leaving?.isAgents));
    const isNewBranch = (await isAllAgents(floor, branchTip)) && (await isAllAgents(floor, now.tip));
    const hasAgentsCommit = reflog.some(({ id, isMade }) => id === now.tip && isMade);
    if (!isAgents || !isNewBranch) return { kind: 'away', isAgents, hasAgentsCommit };
  }

  const commits = await since(floor, now.tip);
  const byId = new Map(commits.map((commit) => [commit.id, commit]));
  let beneath = now.tip;
  for (let top = byId.get(beneath); top?.isFoldable && top.parent; top = byId.get(beneath))
    beneath = top.parent;
  const agents = (await since(base, now.tip)).filter(({ isAgents }) => isAgents).map(({ id }) => id);
  // What the agent has pulled into the user's branch stays there. A worktree has no branch for it to stay on.
  if (isShared ? await isAncestor(folder, floor, beneath) : beneath === floor)
    return { kind: 'forward', target: beneath, agents };
  const brought = commits.find(({ isAgents, isMerge }) => !isAgents && !isMerge)?.id;
  return { kind: 'astray', target: floor, agents, origin: brought ?? (await forkOf(folder, floor, now.tip)) };
}

/** The last commit of `kept` that `tip` has too. Where even the first has been amended, it is that one. */
async function forkOf(folder: string, kept: string, tip: string): Promise<string> {
  const shared = await askGit(folder, ['merge-base', kept, tip]);
  return shared ?? (await git(folder, ['rev-list', '-1', '--max-parents=0', kept])).trim();
}

/** The newest first. In a workspace that is not shared, every move is the agent's. */
async function readReflog(folder: string, ref: string, isShared: boolean) {
  const entries = await log(
    folder,
    ['%H', '%gn', '%gs', '%at %s'],
    ['--walk-reflogs', `-${MOST_MOVES}`, ref],
  );
  return entries.map(([id = '', who, how = '', identity]) => {
    const isAgents = !isShared || who === AGENT_MARK.GIT_COMMITTER_NAME;
    return { id, how, identity, isAgents, isMade: isAgents && /^(commit|cherry-pick|revert|am)\b/.test(how) };
  });
}

async function commitsSince(
  folder: string,
  from: string,
  to: string,
  reflog: Awaited<ReturnType<typeof readReflog>>,
) {
  const made = reflog.filter(({ isMade }) => isMade);
  const unpushed = (await log(folder, ['%H'], [to, `^${from}`, '--not', '--remotes'])).flat();
  const commits = await log(folder, ['%H', '%P', '%cn', '%at %s'], [`${from}..${to}`]);
  return commits.map(([id = '', parents = '', committer, identity]) => {
    // A rebase makes a copy with the same date and subject. One that someone else has made is theirs to keep.
    const isAgents = made.some((it) => it.identity === identity);
    const isAsMade = committer === AGENT_MARK.GIT_COMMITTER_NAME || made.some((it) => it.id === id);
    const [parent, merged] = parents.split(' ');
    const isMerge = merged !== undefined;
    return {
      id,
      parent,
      isAgents,
      isMerge,
      isFoldable: isAgents && isAsMade && !isMerge && unpushed.includes(id),
    };
  });
}

async function log(folder: string, fields: string[], revisions: string[]): Promise<string[][]> {
  const output = await git(folder, [
    'log',
    '-z',
    '--no-show-signature',
    `--format=${fields.join('%n')}`,
    ...revisions,
    '--',
  ]);
  return splitNul(output).map((entry) => entry.split('\n'));
}

import { git, objectId, splitNul } from '../system/git.ts';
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
  | {
      /** `forward`: only commits of the agent's lie above `target`. `astray`: the agent has left `target` behind. */
      kind: 'forward' | 'astray';
      /** Where the branch belongs. */
      target: string;
      /** The commits since the item's base that the agent was seen to make, above `target` or not. */
      agents: string[];
    };

export async function readMove(
  { place, branch, isShared }: Workspace,
  base: string,
  now: Standing,
): Promise<Move> {
  const folder = place.project;
  const reflog = await readReflog(folder, isShared);
  const since = (from: string, to: string) => commitsSince(folder, from, to, reflog);
  const isAllAgents = async (from: string, to: string) =>
    (await isAncestor(folder, from, to)) && (await since(from, to)).every(({ isFoldable }) => isFoldable);

  // Where someone else last left HEAD, unless that was on commits of the agent's.
  const others =
    reflog[0]?.id === now.tip ? reflog.find(({ isAgents }) => !isAgents) : { id: now.tip, how: '' };
  const othersTip = (isShared && others?.id) || base;
  const floor = (await isAllAgents(base, othersTip)) ? base : othersTip;

  if (now.branch !== branch) {
    const hasOtherLeft =
      isShared &&
      (!reflog[0]?.isAgents || others?.how.startsWith(`checkout: moving from ${branchName(branch)} to `));
    const branchTip = branch ? await objectId(folder, branch) : floor;
    const isNewBranch =
      branchTip && (await isAllAgents(floor, branchTip)) && (await isAllAgents(floor, now.tip));
    const hasAgentsCommit = reflog.some(({ id, isMade }) => id === now.tip && isMade);
    if (hasOtherLeft || !isNewBranch) return { kind: 'away', isAgents: !hasOtherLeft, hasAgentsCommit };
  }

  const commits = new Map((await since(floor, now.tip)).map((commit) => [commit.id, commit]));
  let beneath = now.tip;
  for (let top = commits.get(beneath); top?.isFoldable && top.parent; top = commits.get(beneath))
    beneath = top.parent;
  const agents = (await since(base, now.tip)).filter(({ isAgents }) => isAgents).map(({ id }) => id);
  // What the agent has pulled into the user's branch stays there. A worktree has no branch for it to stay on.
  const isForward = isShared ? await isAncestor(folder, floor, beneath) : beneath === floor;
  return isForward ? { kind: 'forward', target: beneath, agents } : { kind: 'astray', target: floor, agents };
}

/** The newest first. In a workspace that is not shared, every move is the agent's. */
async function readReflog(folder: string, isShared: boolean) {
  const entries = await log(
    folder,
    ['%H', '%gn', '%gs', '%at %s'],
    ['--walk-reflogs', `-${MOST_MOVES}`, 'HEAD'],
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
    // A rebase makes a copy with the same date and subject.
    const isCopy = committer === AGENT_MARK.GIT_COMMITTER_NAME && made.some((it) => it.identity === identity);
    const isAgents = isCopy || made.some((it) => it.id === id);
    const [parent, merged] = parents.split(' ');
    return { id, parent, isAgents, isFoldable: isAgents && !merged && unpushed.includes(id) };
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

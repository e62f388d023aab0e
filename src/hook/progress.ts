import type { ProgressCheck } from '../loop/limits.ts';
import type { Loop } from '../loop/loop.ts';
import { treeFile } from '../store/side-file.ts';
import type { Transaction } from '../store/transaction.ts';
import { GLANCE_MS } from '../system/content-digest.ts';
import { unlessGitFails } from '../system/git.ts';
import { changedFiles, progressDigest, readTree, type Tree } from '../system/tree-snapshot.ts';
import type { HookContext } from './context.ts';

/** Looks only where stagnation is counted, or has nothing to be counted from yet. A tree that git cannot read counts as moved. */
export function checkProgress(
  context: HookContext,
  loop: Loop,
  unprompted: boolean,
): ProgressCheck | undefined {
  const { tx, conversation, wait } = context;
  const { options, progress } = loop;
  if (options.max_stagnant_iterations === 0 || (progress && !unprompted)) return undefined;
  context.tree = tx.waitFor('tree', () => glanceAtTree(tx.place.project, loop));
  const isCommandsDoing =
    progress && conversation.background?.commands.length && !hasAgentChanged(context, loop);
  const hasWaited = wait !== undefined && wait.ending !== 'probed';
  return {
    tree: isCommandsDoing ? progress.tree : progressDigest(context.tree),
    unprompted: unprompted && !hasWaited,
  };
}

export function glanceAtTree(project: string, { options }: Loop): Promise<Tree> {
  return unlessGitFails(readTree(project, options.progress_scope, AbortSignal.timeout(GLANCE_MS)));
}

/** What has changed since the last iteration. Nothing unless the tree was read both then and now. */
export function changesSeen(tx: Transaction, tree: Tree, loop: Loop): string[] | undefined {
  const last = tree && treeFile(tx.place, 'last', loop.id).load()?.inScope;
  const compare = () =>
    unlessGitFails(changedFiles(tx.place.project, last, tree, loop.options.progress_scope));
  return last && tx.waitFor('changes', compare);
}

function hasAgentChanged(context: HookContext, loop: Loop): boolean {
  const { work, background } = context.conversation;
  const isAgents = (file: string) => work?.files.includes(file) || !background?.files.includes(file);
  return work !== undefined && (changesSeen(context.tx, context.tree, loop)?.some(isAgents) ?? true);
}

import { changedFiles, readTree, type Tree } from '../system/tree-snapshot.ts';
import type { RunContext } from './context.ts';

export async function wholeTree(context: RunContext): Promise<Tree> {
  context.tree ??= await context.guard.watch((signal) => readTree(context.place.project, [], signal));
  return context.tree;
}

/** What the agent has changed between two looks at the tree. Nothing if that is unknown. */
export async function agentsChanges(context: RunContext, before: Tree, after: Tree, scope?: string[]) {
  const files = await changedFiles(context.place.project, before, after, scope);
  return files?.filter((file) => !context.assignment?.ownFiles.includes(file));
}

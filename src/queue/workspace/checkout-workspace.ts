import { mkdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { gitInCheckout } from '../../git/hooks.ts';
import { type Repository, stageFrom } from '../../git/repository.ts';
import { openWorkTree, type WorkTree } from '../../git/work-tree.ts';
import type { Underway } from '../../store/ledger.ts';
import { indexFile } from '../../store/place.ts';
import { attempt, copyWithTimes } from '../../system/files.ts';
import { git } from '../../system/git.ts';
import { leaveOutAll, lookAtChanges, pathsOf, withoutSpared } from '../changes.ts';
import { assertCheckoutUsable, CheckoutProblem } from '../checkout.ts';
import { commandTimeoutMs } from '../checks.ts';
import type { QueueContext, QueueRun, Workspace } from '../context.ts';
import { committablePaths, refusalOfCommit } from '../delivery/commit.ts';
import { commitArgs, findCommit, messageFor } from '../delivery/commit-message.ts';
import { writeFiles } from '../source-files.ts';
import { beginGuard, undoEdits } from './guard.ts';

/** The user's own checkout. No commit there is ever rewritten: the run stops when git is not as it left it. */
export function checkoutWorkspace(run: QueueRun): Workspace {
  const { place, repository, sourceFiles } = run;
  const files = repository && filesOfCheckout(run, repository);

  async function assertUntouched({ start }: Underway): Promise<void> {
    const tip = start && (await assertCheckoutUsable(run));
    if (!tip || tip === start.base) return;
    throw new CheckoutProblem(
      `has moved from ${start.base.slice(0, 7)} to ${tip.slice(0, 7)} in the middle of a story`,
      'See that its commits are as you want them',
    );
  }

  return {
    place,
    files,
    notes: [],
    async prepare(item, base) {
      if (!item) return;
      beginGuard(run);
      if (!files || !base) return;
      if (item.start?.base !== base) {
        await files.compareWith(base);
        // Without commits, each item's work lies on top of the last one's.
        const { changes } = run.request.queue.commit ? { changes: [] } : await lookAtChanges(run, files);
        const earlier = pathsOf(withoutSpared(run, changes)).filter(
          (path) => !item.work.files.includes(path),
        );
        item.start = { base, tree: earlier.length > 0 ? await files.treeWith(earlier) : base };
      }
      await files.compareWith(item.start.tree);
    },
    vetBaseline: async () => {},
    async reclaim(item) {
      await assertUntouched(item);
      undoEdits(run);
    },
    ownFiles: sourceFiles.read,
    moveTo: assertUntouched,
    async commit(itemRun, request, signal) {
      run.ledger.advance(itemRun.underway, 'committing');
      writeFiles(place.project, request.ownFiles);
      const own = await committablePaths(run, request.ownFiles);
      await git(place.project, ['read-tree', '--reset', request.tree]);
      if (own.length > 0) await git(place.project, ['--literal-pathspecs', 'add', '--', ...own]);
      const args = commitArgs(messageFor(itemRun));
      const said = await gitInCheckout(place, args, { timeMs: commandTimeoutMs(run), signal });
      // It may have been ended in a hook that runs after the commit.
      const commit = await findCommit(place.project, request.base, 'HEAD', itemRun.underway);
      if (commit) return commit;
      writeFiles(place.project, sourceFiles.read());
      await stageFrom(place.project, 'HEAD', own);
      run.ledger.advance(itemRun.underway, 'working');
      return refusalOfCommit(place, said ?? 'A hook has taken the line Ralph-Story out of the message.');
    },
    keepResults: async () => {},
    discardWork: (item, tree) => discardInCheckout(run, files, item, tree),
  };
}

/** It begins from the user's index, which knows the files' times, and what a sparse checkout leaves out. */
export function filesOfCheckout({ place }: QueueContext, repository: Repository): WorkTree {
  mkdirSync(dirname(indexFile(place)), { recursive: true, mode: 0o700 });
  attempt(() => copyWithTimes(join(repository.gitFolder, 'index'), indexFile(place)));
  return openWorkTree(repository, repository.root, indexFile(place));
}

/** Takes an item's work, which has been saved as `tree`, out of the checkout. */
export async function discardInCheckout(
  context: QueueContext,
  files: WorkTree | undefined,
  { start }: Underway,
  tree: string | undefined,
): Promise<void> {
  if (!files || !start || !tree) return;
  await files.moveFiles(tree, start.tree);
  await git(files.root, ['reset', '--quiet']);
  // Such as what only the work's own .gitignore hid.
  await leaveOutAll(context, files);
}

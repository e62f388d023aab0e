import { ResumableError } from '../../base/error.ts';
import { inert, oneLine } from '../../base/text.ts';
import { isAncestor } from '../../git/repository.ts';
import { checksOf } from '../../loop/checks.ts';
import type { Refusal } from '../../loop/claim.ts';
import { loadBaseline } from '../../proof/baseline.ts';
import type { Delivery, ItemRun } from '../../queue/context.ts';
import { catchUp } from '../../queue/delivery/catch-up.ts';
import { type Checked, committing } from '../../queue/delivery/gather.ts';
import type { Account, Item } from '../../store/ledger.ts';
import type { PendingPullUpdate } from '../../store/pulls-file.ts';
import { readLoop } from '../../store/transaction.ts';
import { git, runGit } from '../../system/git.ts';
import type { Block } from '../tracker/blocks.ts';
import { accountBlocks } from './body.ts';
import { branchFor, independent, mergeOf, type Remote } from './remote.ts';

/** What the delivery needs to know of the pull requests. */
export interface PullPlans {
  remote(): Remote;
  /** The branches that an item's work stands on. Its own is among them, unless what that holds is over with. */
  branchesBelow(item: Item): string[];
  /** The pull request or the comment that tells of the work. */
  updateFor(item: Item, account: Block[], subject: string): Omit<PendingPullUpdate, 'commit'>;
  /** Records the update and then pushes, so that a crash leaves no branch without its pull request. */
  enqueue<T>(update: PendingPullUpdate, push: () => Promise<T>): Promise<T>;
  /** Tells the forge what it is owed. */
  sendUpdates(): Promise<void>;
}

/** One more commit on the remote's branch `ralph/ID`, which has a pull request. */
export function asPullRequest(project: string, plans: PullPlans): Delivery {
  /** By item: the commits that its base was made of, and where its branch was then. */
  const footings = new Map<string, { parents: string[]; own?: string }>();

  /** Of several parents, it is their merge with any conflicts marked, which is never pushed. */
  async function baseFor(item: Item): Promise<string> {
    const remote = plans.remote();
    await remote.fetch();
    const tips = await Promise.all(plans.branchesBelow(item).map(remote.tipOf));
    const found = tips.filter((tip) => tip !== undefined);
    const parents = await independent(
      project,
      found.length > 0 ? found : [(await remote.tipOf(remote.base)) ?? ''],
    );
    footings.set(item.id, { parents, own: await remote.tipOf(branchFor(item.id)) });
    let [base = '', ...others] = parents;
    for (const other of others) {
      const { tree } = await mergeOf(project, base, other);
      base = (
        await git(project, ['commit-tree', '--no-gpg-sign', tree, '-p', base, '-p', other, '-m', 'Merge'])
      ).trim();
    }
    return base;
  }

  async function push(run: ItemRun, checked: Checked, signal: AbortSignal): Promise<Refusal | undefined> {
    const { underway, workspace, ledger, inRepository } = run;
    const { item } = underway;
    const { base, tree, runs } = checked;
    const [remote, branch] = [plans.remote(), branchFor(item.id)];
    const { parents = [], own } = footings.get(item.id) ?? {};
    // A fetch prunes a branch that is pushed meanwhile.
    const hasMoved = () =>
      inRepository(() => remote.fetch().then(async () => (await remote.tipOf(branch)) !== own));
    if (await hasMoved()) {
      const tip = await inRepository(() => baseFor(item));
      const moved = await catchUp(run, checked, tip, signal);
      return 'kind' in moved ? moved : push(run, moved, signal);
    }
    const marked = parents.length > 1 && (await markedFiles(project, tree));
    if (marked) return { kind: 'not_landed', cause: 'markers', detail: marked };

    // With what the branch held among its parents, the push needs no force.
    const isBehind = own && !(await isAncestor(project, own, base));
    const request = { tree, base, parents: isBehind ? [...parents, own] : parents, ownFiles: {} };
    const commit = await workspace.commit(run, request, signal);
    if (typeof commit !== 'string') return commit;
    const loop = readLoop(workspace.place).record;
    const baseline =
      loop && checksOf(loop).length > 0 ? (await loadBaseline(workspace.place, loop)).runs : [];
    const subject = await git(project, ['log', '-1', '--no-show-signature', '--format=%s', commit]);
    const account = accountBlocks(underway.account as Account, loop, runs, baseline);
    const update = { ...plans.updateFor(item, account, oneLine(inert(subject), 250)), commit };

    const said = await plans.enqueue(update, () =>
      inRepository(() => remote.push(run.place, commit, branch, signal)),
    );
    if (said !== undefined) {
      signal.throwIfAborted();
      if (await hasMoved()) return push(run, checked, signal);
      throw new ResumableError(`${branch} could not be pushed: ${said}`, 'Put that right');
    }
    ledger.advance(underway, 'pushed');
    await plans.sendUpdates();
    await workspace.keepResults(underway);
    await ledger.markPassed(underway, null);
    return undefined;
  }

  return { ...committing(push), baseFor };
}

/** Our merges name the sides of a conflict by their commits. */
async function markedFiles(folder: string, tree: string): Promise<string> {
  const { stdout } = await runGit(folder, [
    'grep',
    '-lE',
    '--full-name',
    '^(<{7}|>{7}) [0-9a-f]{40}',
    tree,
    '--',
    ':/',
  ]);
  return oneLine(stdout.replaceAll(`${tree}:`, ''), 1000);
}

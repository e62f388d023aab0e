import { isDeepStrictEqual } from 'node:util';
import { ResumableError } from '../../base/error.ts';
import { inert, oneLine } from '../../base/text.ts';
import type { CheckRun } from '../../loop/check-run.ts';
import { checksOf } from '../../loop/checks.ts';
import type { Refusal } from '../../loop/claim.ts';
import { loadBaseline } from '../../proof/baseline.ts';
import type { Delivery, ItemRun } from '../../queue/context.ts';
import { catchUp } from '../../queue/delivery/catch-up.ts';
import { type Checked, committing } from '../../queue/delivery/gather.ts';
import { HeldBack } from '../../queue/delivery/land.ts';
import { Withdrawn } from '../../queue/item/edits.ts';
import type { Account, Item } from '../../store/ledger.ts';
import type { PendingPullUpdate } from '../../store/pulls-file.ts';
import { readLoop } from '../../store/transaction.ts';
import { git, objectId, runGit } from '../../system/git.ts';
import type { Block } from '../tracker/blocks.ts';
import { accountBlocks, certaintyOf } from './account.ts';
import { independent, mergeOf, type PushFailure, type Remote } from './remote.ts';

/** The branches that an item's work is based on. */
interface WorkBase {
  /** The branch of the open pull request that the item joins. */
  branch?: string;
  /** The branches whose work it needs besides. */
  others: string[];
  isRound: boolean;
  /** A person has closed the pull request that it builds on. */
  isRejected: boolean;
}

/** What the delivery needs to know of the pull requests. */
export interface PullPlans {
  remote(): Remote;
  /** As the forge has it now. */
  workBaseOf(item: Item): Promise<WorkBase>;
  /** The section or the comment that tells of the work. */
  updateFor(
    item: Item,
    account: { blocks: Block[]; certainty: number; subject: string },
  ): Pick<PendingPullUpdate, 'opens' | 'body'>;
  /** Records the update and then pushes, so that a crash leaves no branch without its pull request. A failure takes it back. */
  enqueue(
    update: PendingPullUpdate,
    push: () => Promise<PushFailure | undefined>,
  ): Promise<PushFailure | undefined>;
  /** Sends the pending updates to the forge. */
  sendUpdates(): Promise<void>;
}

/** One more commit on a branch `ralph/…` of the remote, which has a pull request. */
export function asPullRequest(project: string, plans: PullPlans): Delivery {
  /** By item: the branch that it was to join, where that was then, and the commits that its base was made of. */
  const begun = new Map<string, { branch?: string; tip?: string; parents: string[] }>();

  async function look(item: Item) {
    const remote = plans.remote();
    const workBase = await plans.workBaseOf(item);
    await remote.fetch(...workBase.others);
    return { ...workBase, tip: workBase.branch && (await remote.tipOf(workBase.branch)) };
  }

  /** Of several parents, it is their merge with any conflicts marked, which is never pushed. */
  async function baseFor(item: Item): Promise<string> {
    const remote = plans.remote();
    const { branch, tip, others } = await look(item);
    const found = [tip, ...(await Promise.all(others.map(remote.tipOf)))].filter((it) => it !== undefined);
    const parents = await independent(
      project,
      found.length > 0 ? found : [(await remote.tipOf(remote.base)) ?? ''],
    );
    begun.set(item.id, { branch, tip, parents });
    let [base = '', ...rest] = parents;
    for (const other of rest) {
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
    const remote = plans.remote();
    const { parents, ...then } = begun.get(item.id) ?? { parents: [] };
    // A fetch prunes a branch that is pushed meanwhile.
    const lookAgain = () => inRepository(() => look(item));
    const hasMoved = ({ branch, tip }: { branch?: string; tip?: string }) =>
      !isDeepStrictEqual({ branch, tip }, then);
    const now = await lookAgain();
    if (now.isRejected) throw new Withdrawn(item, 'builds on a pull request that has been closed');
    const isUnchanged =
      now.isRound && parents.length === 1 && tree === (await objectId(project, `${base}^{tree}`));
    if (hasMoved(now) && !isUnchanged) {
      const moved = await catchUp(run, checked, await inRepository(() => baseFor(item)), signal);
      return 'kind' in moved ? moved : push(run, moved, signal);
    }
    const marked = parents.length > 1 && (await markedFiles(project, tree));
    if (marked) return { kind: 'not_landed', cause: 'markers', detail: marked };

    const account = underway.account as Account;
    const branch = now.branch ?? (await remote.freeBranchFor(item.id));
    if (isUnchanged) {
      const blocks = [{ text: 'Nothing was changed.' }, { text: account.summary }];
      const { body } = plans.updateFor(item, { blocks, certainty: 0, subject: '' });
      if (now.branch) await plans.enqueue({ branch, body }, async () => undefined);
    } else {
      const commit = await workspace.commit(run, { tree, base, parents, ownFiles: {} }, signal);
      if (typeof commit !== 'string') return commit;
      const update = { ...plans.updateFor(item, await accountOf(run, runs, commit)), branch, commit };
      const failure = await plans.enqueue(update, async () => {
        const refused = await inRepository(() => remote.push(run.place, commit, branch, signal));
        // Hooks take their time, and a pull request that has been merged meanwhile lacks the commit.
        const after = refused || !now.branch ? now : await plans.workBaseOf(item).catch(() => now);
        return (
          refused ??
          (after.branch === now.branch ? undefined : { by: 'remote', said: 'its pull request has ended.' })
        );
      });
      if (failure) {
        signal.throwIfAborted();
        const isOvertaken = hasMoved(await lookAgain()) || (!now.branch && (await remote.tipOf(branch)));
        if (isOvertaken) return push(run, checked, signal);
        const { by, said } = failure;
        if (by === 'hook') return { kind: 'not_landed', cause: 'push', detail: said };
        if (by === 'network')
          throw new ResumableError(`${branch} could not be pushed: ${said}`, 'Put that right');
        throw new HeldBack(`It passed, but origin refused the push: ${said}`, { needsPerson: true });
      }
    }
    ledger.advance(underway, 'pushed');
    await plans.sendUpdates();
    await workspace.keepResults(underway);
    await ledger.markPassed(underway, null);
    return undefined;
  }

  return { ...committing(push), baseFor };
}

async function accountOf({ place, underway, workspace }: ItemRun, runs: CheckRun[], commit: string) {
  const account = underway.account as Account;
  const loop = readLoop(workspace.place).record;
  const baseline = loop && checksOf(loop).length > 0 ? (await loadBaseline(workspace.place, loop)).runs : [];
  const subject = await git(place.project, ['log', '-1', '--no-show-signature', '--format=%s', commit]);
  return {
    blocks: accountBlocks(account, loop, runs, baseline, underway.item.accept),
    certainty: certaintyOf(account, underway.item.accept),
    subject: oneLine(inert(subject), 230),
  };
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

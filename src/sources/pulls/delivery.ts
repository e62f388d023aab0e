import { ResumableError } from '../../base/error.ts';
import { inert, oneLine } from '../../base/text.ts';
import { checksOf } from '../../loop/checks.ts';
import type { Refusal } from '../../loop/claim.ts';
import { loadBaseline } from '../../proof/baseline.ts';
import { catchUp } from '../../queue/catch-up.ts';
import { asCommit, type Checked, gatherWork } from '../../queue/commit.ts';
import { commitItem } from '../../queue/commit-item.ts';
import type { Delivery } from '../../queue/delivery.ts';
import type { ItemRun } from '../../queue/queue-run.ts';
import { isAncestor } from '../../queue/repository.ts';
import type { Account, Item } from '../../store/ledger.ts';
import type { PullDebt } from '../../store/pulls-file.ts';
import { readLoop } from '../../store/transaction.ts';
import { askGit, git, runGit } from '../../system/git.ts';
import type { Block } from '../tracker/blocks.ts';
import { accountBlocks } from './body.ts';
import { branchFor, independent, mergeOf, type Remote } from './remote.ts';

/** What the delivery needs to know of the pull requests. */
export interface PullPlans {
  remote(): Remote;
  /** The branches that an item's work stands on. Its own is among them, unless what that holds is over with. */
  branchesBelow(item: Item): string[];
  /** The pull request or the comment that tells of the work. */
  debtFor(item: Item, account: Block[], subject: string): Omit<PullDebt, 'commit'>;
  /** Records the debt and then pushes, so that a crash leaves no branch without its pull request. */
  owe<T>(debt: PullDebt, push: () => Promise<T>): Promise<T>;
  /** Tells the forge what it is owed. */
  pay(): Promise<void>;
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

  async function push(
    run: ItemRun,
    { base, tree, runs }: Checked,
    signal: AbortSignal,
  ): Promise<Refusal | undefined> {
    const { underway, workspace, ledger, inRepository } = run;
    const { item } = underway;
    const [remote, branch, folder] = [plans.remote(), branchFor(item.id), workspace.place.project];
    const { parents = [], own } = footings.get(item.id) ?? {};
    // A fetch fails over a worktree that is half made, and prunes a branch that is pushed meanwhile.
    const hasMoved = () =>
      inRepository(() => remote.fetch().then(async () => (await remote.tipOf(branch)) !== own));
    if (await hasMoved()) {
      const tip = await inRepository(() => baseFor(item));
      const moved = await catchUp(run, { work: tree, base, tip }, signal);
      return 'kind' in moved ? moved : push(run, { ...moved, base: tip }, signal);
    }
    const marked = parents.length > 1 && (await markedFiles(folder, tree));
    if (marked) return { kind: 'not_landed', cause: 'markers', detail: marked };

    const made = await commitItem(run, tree, base, signal);
    if (typeof made !== 'string') return made;
    // With what the branch held among its parents, the push needs no force.
    const isBehind = own && !(await isAncestor(folder, own, made));
    const commit = await withParents(folder, made, isBehind ? [...parents, own] : parents);
    const loop = readLoop(workspace.place).record;
    const baseline =
      loop && checksOf(loop).length > 0 ? (await loadBaseline(workspace.place, loop)).runs : [];
    const subject = await git(folder, ['log', '-1', '--no-show-signature', '--format=%s', made]);
    const account = accountBlocks(underway.account as Account, loop, runs, baseline);
    const debt = { ...plans.debtFor(item, account, oneLine(inert(subject), 250)), commit };

    const said = await plans.owe(debt, () => inRepository(() => remote.push(folder, commit, branch, signal)));
    if (said !== undefined) {
      await git(folder, ['reset', '--quiet', '--soft', base]);
      signal.throwIfAborted();
      if (await hasMoved()) return push(run, { base, tree, runs }, signal);
      throw new ResumableError(`${branch} could not be pushed: ${said}`, 'Put that right');
    }
    ledger.note(underway, { isPushed: true });
    await plans.pay();
    ledger.passed(underway, null);
    return undefined;
  }

  return {
    pilesUp: false,
    goesElsewhere: true,
    check: asCommit.check,
    baseFor,
    async deliver(run, runs, signal) {
      const checked = await gatherWork(run, runs, signal);
      return 'kind' in checked ? checked : run.inTurn(() => push(run, checked, signal));
    },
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

/** The same commit on other parents, signed if the user's commits are. */
async function withParents(folder: string, commit: string, parents: string[]): Promise<string> {
  if (parents.length < 2) return commit;
  const input = await git(folder, ['log', '-1', '--no-show-signature', '--format=%B', commit]);
  const signing =
    (await askGit(folder, ['config', '--type=bool', 'commit.gpgsign'])) === 'true' ? ['-S'] : [];
  const args = ['commit-tree', ...signing, `${commit}^{tree}`, ...parents.flatMap((id) => ['-p', id])];
  return (await git(folder, args, { input: `${input.trim()}\n` })).trim();
}

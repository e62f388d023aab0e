import { RalphError } from '../base/error.ts';
import { listSome } from '../base/text.ts';
import type { CheckRun } from '../loop/check-run.ts';
import type { Refusal } from '../loop/claim.ts';
import { git, objectId, runGit } from '../system/git.ts';
import { isRepository } from '../system/project-files.ts';
import { catchUp, checkAgain } from './catch-up.ts';
import { landWithCheckpoints } from './checkpoints.ts';
import { commitItem } from './commit-item.ts';
import type { Delivery } from './delivery.ts';
import { AGENT_MARK } from './moves.ts';
import { type ItemRun, passOn } from './queue-run.ts';
import { filesBetween, filesOf, headOf, snapshotOfWork } from './repository.ts';
import { keepInReserve } from './reserve.ts';
import { findSecrets } from './secret-scan.ts';
import { settle, stopIfUpset } from './settle.ts';
import { type Change, pathsOf, type Standing, stampsOf } from './standing.ts';
import { notLanded, uncommittable } from './uncommittable.ts';
import { workIn } from './work-files.ts';

/** A tree that stands on the commit `base`, and has passed the checks' `runs`. */
export type Checked = { base: string; tree: string; runs: CheckRun[] };

/** One commit for each item, with its tick, on the project's branch. */
export const asCommit: Delivery = {
  pilesUp: false,
  async check(project) {
    if (!(await headOf(project))) {
      const step = isRepository(project) ? 'Make a first commit' : 'Run `git init` and make a first commit';
      throw new RalphError(`There is no git commit here to build on. ${step}, or use --no-commit.`);
    }
    const identity = await runGit(project, ['var', 'GIT_COMMITTER_IDENT']);
    if (identity.kind === 'ok') return;
    if (!/identity unknown|ident name/.test(identity.error.message)) throw identity.error;
    throw new RalphError('Git has no name to commit under. Set user.name and user.email with `git config`.');
  },

  async deliver(run, runs, signal) {
    const checked = await gatherWork(run, runs, signal);
    return 'kind' in checked ? checked : run.inTurn(() => land(run, checked, signal));
  },
};

/** Makes a tree of the work, which has been scanned, and is the one that the checks have passed. */
export async function gatherWork(
  run: ItemRun,
  runs: CheckRun[],
  signal: AbortSignal,
): Promise<Refusal | Checked> {
  const { workspace, underway, handedIn = [] } = run;
  const folder = workspace.place.project;
  const checkedOn = underway.start?.base ?? 'HEAD';
  const settled = await settle(run, checkedOn);
  stopIfUpset(settled);
  const [base, work] = [settled.tip, workIn(run, settled)];
  const changed = new Set(pathsOf(settled.changes));
  const gone = (underway.files ?? []).filter((path) => !changed.has(path));
  // A check may clear away a file, but not the whole work.
  const isUndone = base !== checkedOn || work.length === 0;
  const refusal =
    notLanded('undone', [
      ...new Set([...(isUndone ? gone : []), ...(await stashedByOthers(run, settled))]),
    ]) ??
    (await uncommittable(folder, work)) ??
    (await askAboutLeftOut(run, settled, work));
  if (refusal) return refusal;

  const tree = await snapshotOfWork(folder, settled, work, signal);
  const { secrets, tooLarge } = await findSecrets(folder, underway.start?.before ?? base, tree, signal);
  const leak = notLanded('secrets', secrets);
  if (leak) return leak;
  if (tooLarge.length > 0) run.sayOnce(`Too large to scan for secrets: ${listSome(tooLarge, 10)}.`);
  // A formatter among the checks may have rewritten the work, or someone may have committed beneath it.
  const stamps = stampsOf(work);
  const isAsChecked =
    base === checkedOn &&
    gone.length === 0 &&
    handedIn.every(({ path, stamp }) => (stamps.get(path) ?? stamp) === stamp);
  const checked = isAsChecked ? { tree, runs } : await checkAgain(run, tree, signal);
  return 'kind' in checked ? checked : { ...checked, base };
}

/** The files of a stash that someone else has made in the workspace since this was last asked. */
async function stashedByOthers(
  { workspace, underway, ledger }: ItemRun,
  { stash }: Standing,
): Promise<string[]> {
  const { start } = underway;
  if (!start || !stash || stash === start.stash || !workspace.isShared) return [];
  ledger.note(underway, { start: { ...start, stash } });
  if (stash.includes(AGENT_MARK.GIT_COMMITTER_NAME)) return [];
  const untracked = await objectId(workspace.place.project, 'refs/stash^3');
  const tracked = await filesBetween(workspace.place.project, 'refs/stash^', 'refs/stash');
  return [...tracked, ...(await filesOf(workspace.place.project, untracked ? [untracked] : []))];
}

/** The agent has written a file that is left out, and no check has written it since. Only the agent knows what it is. */
async function askAboutLeftOut(run: ItemRun, { tip, changes }: Standing, work: Change[]) {
  const { underway, handedIn = [] } = run;
  const [stamps, inWork] = [stampsOf(handedIn), new Set(pathsOf(work))];
  const doubtful = pathsOf(
    changes.filter(({ path, stamp }) => stamps.get(path) === stamp && !inWork.has(path)),
  );
  if (doubtful.length === 0) return undefined;
  if (underway.wasAsked)
    return keepInReserve(run, tip, doubtful, `The commit will lack ${listSome(doubtful, 10)}`);
  underway.wasAsked = true;
  return notLanded('left-out', doubtful);
}

/** Commits the work on the branch's tip, however often that moves. */
async function land(run: ItemRun, checked: Checked, signal: AbortSignal): Promise<Refusal | undefined> {
  const { workspace, underway, ledger } = run;
  const { base, tree, runs } = checked;
  signal.throwIfAborted();
  const tip = await workspace.branchTip(base, signal);
  if (tip !== base) {
    const moved = await catchUp(run, { work: tree, base, tip }, signal);
    return 'kind' in moved ? moved : land(run, { ...moved, base: tip }, signal);
  }
  const commit = await commitItem(run, tree, base, signal);
  if (typeof commit !== 'string') return commit;
  const advance = async () => {
    if (!(await workspace.advanceBranch(underway, commit, signal))) return false;
    ledger.passed(underway, commit);
    passOn(run, commit, runs);
    return true;
  };
  const hasLanded = await run.inRepository(() => landWithCheckpoints(run, advance));
  if (hasLanded) return undefined;
  await git(workspace.place.project, ['reset', '--quiet', '--soft', base]);
  return land(run, checked, signal);
}

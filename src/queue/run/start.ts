import { existsSync } from 'node:fs';
import { RalphError, UsageError } from '../../base/error.ts';
import { listSome } from '../../base/text.ts';
import { readUndoneWork } from '../../checkpoint/undone-loops.ts';
import { gitInCheckout } from '../../git/hooks.ts';
import {
  branchName,
  branchOf,
  headOf,
  isAncestor,
  openOperation,
  type Repository,
} from '../../git/repository.ts';
import { budgetHalt, hasBudget } from '../../loop/usage.ts';
import { allPassed, type Ledger, type Underway, usesCopies } from '../../store/ledger.ts';
import { loadLedger, refuseOverQueue, updateLedger } from '../../store/ledger-file.ts';
import { loadSettings } from '../../store/settings-file.ts';
import { messagesFile } from '../../store/side-file.ts';
import { readLoop } from '../../store/transaction.ts';
import { digestOf } from '../../system/file-digests.ts';
import { objectId, runGit } from '../../system/git.ts';
import { thisProcess } from '../../system/process.ts';
import { isRepository } from '../../system/project-files.ts';
import { lookAtChanges, pathsOf } from '../changes.ts';
import { CheckoutProblem } from '../checkout.ts';
import { commandTimeoutMs } from '../checks.ts';
import type { QueueContext, QueueLaunch } from '../context.ts';
import { findOpen, Withdrawn } from '../item/edits.ts';
import { unsavedItem } from '../open-ledger.ts';
import { saveWork } from '../parking/saved-work.ts';
import { readFiles } from '../source-files.ts';
import { discardInCheckout, filesOfCheckout } from '../workspace/checkout-workspace.ts';
import { removeWorkspaces, workspacesFolder } from '../workspace/workspaces.ts';
import { markSaved } from './wind-up.ts';

/** Sees that the project is fit for a run through a queue, goes to the source's branch, and writes the run's ledger. */
export async function startQueue(context: QueueContext, launch: QueueLaunch, signal: AbortSignal) {
  const { request, isResume, sourceFor } = launch;
  const { place, source, ledger, repository, emit } = context;
  if (request.queue.commit) await assertCanCommit(context);
  const last = loadLedger(place);
  const sameQueue = last && sourceFor(last.request).id === source.id ? last : undefined;
  const goesOn = sameQueue?.stage.kind === 'finished' ? undefined : sameQueue;
  const inCheckout = unsavedItem(goesOn);
  const dirtyPaths = repository ? await inspectCheckout(context, repository, launch, last, inCheckout) : [];
  if (repository) await switchToSourceBranch(context, launch, signal);

  const unsent = sameQueue ? undefined : messagesFile(place).load();
  if (unsent) emit({ type: 'notice', text: `Dropped, as it was for another run: ${unsent.join(' / ')}` });
  if (unsent) messagesFile(place).remove();
  const workspaces = usesCopies(request.queue) ? workspacesFolder(place) : undefined;
  if (last?.workspaces) await removeWorkspaces(last.workspaces, goesOn?.workspaces === workspaces);
  const branch = await branchOf(place.project);
  const terms = { ...loadSettings(place), ...request.flags };
  const isBudgetRenewed =
    !isResume || launch.hasNewBudget || !hasBudget(terms) || budgetHalt(terms, goesOn?.spentOfBudget);
  updateLedger(place, (stored) => {
    refuseOverQueue(stored);
    const open = new Map(
      source.list(readFiles(place.project, source.paths)).open.map(({ item }) => [item.id, item]),
    );
    const isAsParked = ({ id, digest }: Ledger['parked'][number]) =>
      open.has(id) && (!digest || digest === digestOf(open.get(id)));
    const leftOut = Object.entries(stored?.leftOut ?? {}).filter(([path]) => dirtyPaths.includes(path));
    return {
      version: 3,
      name: source.name,
      request,
      stage: { kind: 'running', ...thisProcess(), files: {} },
      branch,
      workspaces,
      passed: goesOn?.passed.filter(({ id }) => !open.has(id)) ?? [],
      passedEarlier: goesOn
        ? goesOn.passedEarlier
        : sameQueue?.parked.length
          ? allPassed(sameQueue)
          : undefined,
      // An item that has changed since, as a ticket does with each comment, is worth another try.
      parked: (isResume && goesOn?.parked.filter(isAsParked)) || [],
      spared: goesOn?.spared ?? [],
      leftOut: Object.fromEntries(leftOut),
      underway: sameQueue?.underway ?? [],
      leftBehind: goesOn?.leftBehind,
      reworded: sameQueue?.reworded,
      spent: goesOn?.spent,
      spentOfBudget: isBudgetRenewed ? undefined : goesOn?.spentOfBudget,
      cost: goesOn?.cost,
      project: place.project,
      isAfterDue: stored?.isAfterDue,
    };
  });
  await context.sourceFiles.reload();

  // Work on an item that will not go on there must not end up in the next one's commit.
  if (inCheckout && (workspaces || !canGoOn(context, inCheckout)))
    await saveFromCheckout(context, inCheckout);
  else if (inCheckout) ledger.note(inCheckout);
  // A tracker lists only its next ticket.
  for (const underway of source.tickets ? [] : ledger.read().underway) {
    const item = findOpen(context, underway)?.item;
    const { branch } = underway.resumes ?? {};
    if (!item && branch)
      emit({
        type: 'notice',
        text: `${new Withdrawn(underway.item).message} It stays on the branch ${branch}.`,
      });
    if (!item) ledger.forget(underway);
    else if (item.id !== underway.item.id) ledger.note(underway, { item: { ...underway.item, id: item.id } });
  }
}

async function assertCanCommit({ place: { project }, repository }: QueueContext): Promise<void> {
  if (!repository) {
    const step = isRepository(project) ? 'Make a first commit' : 'Run `git init` and make a first commit';
    throw new RalphError(`There is no git commit here to build on. ${step}, or use --no-commit.`);
  }
  const identity = await runGit(project, ['var', 'GIT_COMMITTER_IDENT']);
  if (identity.kind === 'ok') return;
  if (!/identity unknown|ident name/.test(identity.error.message)) throw identity.error;
  throw new RalphError('Git has no name to commit under. Set user.name and user.email with `git config`.');
}

/** Refuses uncommitted changes that would be mixed with an item's work. Returns the paths of all that there are. */
async function inspectCheckout(
  context: QueueContext,
  repository: Repository,
  { request: { queue }, isResume }: QueueLaunch,
  last: Ledger | undefined,
  unfinished: Underway | undefined,
): Promise<string[]> {
  const { place, emit } = context;
  const operation = openOperation(repository);
  if (operation)
    throw new RalphError(`The checkout is in the middle of ${operation}. Finish or abort that first.`);

  const files = filesOfCheckout(context, repository);
  const head = (await headOf(place.project)) ?? 'HEAD';
  await files.compareWith(unfinished?.start?.base === head ? unfinished.start.tree : head);
  const { changes } = await lookAtChanges(context, files);
  const { leftOut = {}, spared = [] } = last ?? {};
  const known = new Set([...(unfinished?.work.files ?? []), ...(unfinished ? spared : [])]);
  const dirtyPaths = pathsOf(
    changes.filter(
      ({ path, stamp, isUntracked }) =>
        !known.has(path) && !(isUntracked ? path in leftOut : leftOut[path] === stamp),
    ),
  );
  if (unfinished && (isResume || changes.length > 0) && last?.branch !== (await branchOf(place.project)))
    throw new CheckoutProblem(
      `has left ${branchName(last?.branch)}, where a story is unfinished`,
      'Switch back',
    );
  const named = listSome(dirtyPaths, 10);
  const undone = queue.commit && changes.length > 0 ? (await readUndoneWork(place)).uncommitted : [];
  if (undone.length > 0)
    throw new RalphError(
      `The last commit still has the work that you have undone in ${listSome(undone, 10)}. Commit the undo, and run again.`,
    );
  // After a reset, the changes may be those of a story that has passed.
  const canBeTaken =
    unfinished?.start &&
    canGoOn(context, unfinished) &&
    (await isAncestor(place.project, unfinished.start.base, head));
  if (dirtyPaths.length > 0 && canBeTaken && isResume)
    emit({ type: 'notice', text: `Taken as part of the unfinished work: ${named}.` });
  else if (dirtyPaths.length > 0 && (unfinished || (queue.commit && !usesCopies(queue)))) {
    const other = canBeTaken
      ? ', or use `omk-ralph run --resume` to make them part of the unfinished story'
      : unfinished
        ? ''
        : ', or leave out --no-worktree, so that the work is done in a copy';
    throw new RalphError(`There are uncommitted changes: ${named}. Commit or stash them${other}.`);
  } else if (dirtyPaths.length > 0 && queue.commit)
    emit({ type: 'notice', text: `The work is done in a copy, without your uncommitted changes: ${named}.` });
  if (unfinished) unfinished.work = { files: [...unfinished.work.files, ...dirtyPaths] };
  return pathsOf(changes);
}

async function switchToSourceBranch(context: QueueContext, { request }: QueueLaunch, signal: AbortSignal) {
  const { place, source } = context;
  const { project } = place;
  const { branch: name } = context.sourceFiles.list();
  const ref = `refs/heads/${name}`;
  if (!name || ref === (await branchOf(project))) return;
  if (name.startsWith('-') || (await runGit(project, ['check-ref-format', ref])).kind === 'no')
    throw new UsageError(`branchName ${JSON.stringify(name)} is not a name that git accepts. Correct it.`);
  const exists = await objectId(project, ref);
  const hasSource = (revision: string) => objectId(project, `${revision}:./${source.paths[0]}`);
  if (exists && (await hasSource('HEAD')) && !(await hasSource(ref)))
    throw new RalphError(
      `branchName is ${name}, and that branch has no ${source.name}. Merge this branch into it, or choose another name.`,
    );
  const args = ['switch', '--quiet', '--no-overwrite-ignore', ...(exists ? [] : ['--create']), name];
  const timeMs = commandTimeoutMs({ options: { ...loadSettings(place), ...request.flags }, request });
  const said = await gitInCheckout(place, args, { timeMs, signal });
  if (said && !signal.aborted)
    throw new RalphError(`\`git switch\` failed in ${project}: ${said} Put that right, and run again.`);
}

/** Whether an item that was cut off can go on from its work in the checkout. */
function canGoOn(context: QueueContext, underway: Underway): boolean {
  const { place } = context;
  const loopId = existsSync(place.stateFile) && readLoop(place).record?.id;
  const isAtWork = underway.stage.kind === 'working' && underway.stage.loopId === loopId;
  return isAtWork && findOpen(context, underway)?.isReady === true;
}

async function saveFromCheckout(context: QueueContext, underway: Underway): Promise<void> {
  const { place, repository } = context;
  const [head, files] = [await headOf(place.project), repository && filesOfCheckout(context, repository)];
  if (head && underway.start?.base !== head) underway.start = { base: head, tree: head };
  if (underway.start) await files?.compareWith(underway.start.tree);
  const saved = await saveWork(context, underway, files, 'It was left unfinished.');
  markSaved(context, underway, saved);
  await discardInCheckout(context, files, underway, saved?.tree);
}

import type { Agent } from '../agent/agent.ts';
import { oneLine } from '../base/text.ts';
import { readParked } from '../control/parked.ts';
import type { IterationEvent } from '../loop/history.ts';
import { activate, end, type Halt, haltOf, type Loop, reasonOf } from '../loop/loop.ts';
import { unheardOf } from '../loop/messages.ts';
import { isBudget, usageOf } from '../loop/usage.ts';
import { beginLoop, type RunLoop } from '../run/begin.ts';
import { type Driven, driveLoop } from '../run/drive.ts';
import type { Emit } from '../run/events.ts';
import { type Item, type Underway, usesWorktrees } from '../store/ledger.ts';
import { readLoop, type Transaction, transact } from '../store/transaction.ts';
import { objectId } from '../system/git.ts';
import { InTheWay } from './advance.ts';
import { assignmentFor, followEdits, requestFor } from './assignment.ts';
import { requireCheckout } from './checkout.ts';
import { parkWork, putDown, reportBlocked } from './park.ts';
import { forgetParked, keepParked } from './parked-work.ts';
import { type ItemRun, openItem, passOn, type QueueRun, rememberSlowChecks } from './queue-run.ts';
import { snapshot } from './repository.ts';
import { type Fault, faultOf } from './shared-fault.ts';
import { pathsOf } from './standing.ts';
import { countedChanges } from './work-files.ts';
import { worktreePath } from './worktree-folder.ts';

/** `stopped` ends the whole queue. Without a `halt`, it was interrupted. */
export type ItemResult =
  { kind: 'passed' } | { kind: 'parked'; fault?: Fault } | { kind: 'stopped'; halt?: Halt };

/** Takes one item through the runner, to its delivery or a parked branch. */
export async function workItem(
  queue: QueueRun,
  item: Item,
  agent: Agent,
  signal: AbortSignal,
): Promise<ItemResult> {
  const { ledger } = queue;
  const emit: Emit = (event) => queue.emit({ ...event, story: item.id });
  emit({ type: 'story_started', title: item.title });
  // No other item lands between the choice of its commit and of that commit's baseline.
  const [taken, knownRuns] = await queue.inRepository(
    async () => [await takeUp(queue, item), queue.latest.runs] as const,
  );
  const run: ItemRun = await openItem(queue, taken);
  const { underway, workspace } = run;
  await workspace.prepare(run, underway.start?.base, signal);
  // A worktree may then be only half made.
  if (signal.aborted && !workspace.isShared) return { kind: 'stopped' };
  const assignment = assignmentFor(run, knownRuns);
  const { place } = workspace;
  const drive = async (begun: RunLoop) => {
    // A claim that was waiting to be judged is about the old wording.
    if (underway.stage.kind !== 'preparing' && (await followEdits(run)))
      await transact(place, (tx) => tx.loop && tx.publish(activate(tx.loop, 'The task has changed.')));
    ledger.note(underway, { stage: { kind: 'working', loopId: begun.id } });
    return driveLoop(begun, { place, agent, emit, assignment }, signal);
  };
  try {
    const driven = await run.view.whileAtWork(place, (tx) => beginItem(tx, run), drive);
    await rememberSlowChecks(queue, knownRuns);
    const result: ItemResult = driven ? await endItem(run, driven) : { kind: 'stopped' };
    // An item that goes on in the checkout keeps its own.
    const isOver = driven && (result.kind !== 'stopped' || !workspace.isShared);
    if (isOver) run.view.keepForNext(unheardOf(readLoop(place).record ?? driven.loop));
    return result;
  } catch (error) {
    const loop = error instanceof InTheWay && readLoop(place).loop;
    if (!loop) throw error;
    return park(run, end(loop, 'task_blocked', error.message));
  }
}

async function endItem(run: ItemRun, { loop, last, isOutage }: Driven): Promise<ItemResult> {
  const { ledger, source, underway, workspace } = run;
  const { item } = underway;
  const emit: Emit = (event) => run.emit({ ...event, story: item.id });

  const passed = ledger.read().passed.find(({ id }) => id === item.id);
  if (passed) {
    emit({
      type: 'story_ended',
      outcome: 'passed',
      commit: passed.commit ?? null,
      branch: null,
      reason: '',
      usage: usageOf(loop.spent),
    });
    await workspace.release();
    await forgetParked(run);
  }
  const halt = haltOf(loop);
  if (!last && (halt?.isAndon || halt?.stopReason === 'task_blocked')) reportBlocked(run, loop);
  if (!last || isOutage || isQueueWide(halt)) return { kind: 'stopped', halt };
  if (passed) return { kind: 'passed' };
  if (isAgentBroken(halt, last)) {
    const crashes = (underway.crashes ?? 0) + 1;
    ledger.note(underway, { crashes });
    if (crashes < source.maxCrashes) return { kind: 'stopped', halt };
  }
  const fault = await faultOf(run, loop, last);
  return { ...(await park(run, loop)), fault };
}

async function park(run: ItemRun, loop: Loop): Promise<{ kind: 'parked' }> {
  const { item } = run.underway;
  const reason = oneLine(reasonOf(loop), 1000);
  const branch = await parkWork(run, reason);
  reportBlocked(run, loop, branch);
  const parked = { reason, branch, failure: loop.lastFailure };
  const commit = branch ? await objectId(run.place.project, `refs/heads/${branch}`) : undefined;
  keepParked(run, { id: item.id, title: item.title, commit, ...parked });
  await putDown(run, { id: item.id, ...parked });
  run.emit({
    type: 'story_ended',
    story: item.id,
    outcome: 'parked',
    commit: null,
    ...parked,
    usage: usageOf(loop.spent),
  });
  return { kind: 'parked' };
}

/** The STOP file, the time limit and the budget are the whole queue's, not one item's. */
export function isQueueWide(halt: Halt | undefined): boolean {
  return (
    halt?.stopReason === 'stop_file_detected' ||
    halt?.stopReason === 'max_time_reached' ||
    isBudget(halt?.stopReason)
  );
}

function isAgentBroken(halt: Halt | undefined, { outcome, failure_class }: IterationEvent): boolean {
  const hasFailed = halt?.stopReason === 'max_consecutive_failures_reached';
  return hasFailed && outcome === 'agent_failed' && failure_class !== 'timeout';
}

/** Begins an item. One that an earlier run was cut off in goes on where it is. */
async function takeUp(run: QueueRun, item: Item): Promise<Underway> {
  const { place, request, ledger, delivery } = run;
  const earlier = ledger.read().underway.find((it) => it.item.id === item.id);
  // One that goes on finds out for itself what has become of its base.
  const standing = earlier?.start || !run.isInGit ? undefined : await requireCheckout(run);
  const base = standing && ((await delivery.baseFor?.(item)) ?? standing.tip);
  if (run.latest.head !== base) passOn(run, base, []);
  if (earlier) return earlier;
  const pile = standing && delivery.pilesUp ? pathsOf(countedChanges(standing.changes, ledger.read())) : [];
  const start =
    standing && base
      ? {
          base,
          moves: standing.moves,
          stash: standing.stash,
          tree: pile.length > 0 ? await snapshot(place.project, base, pile) : base,
        }
      : undefined;
  const worktree = usesWorktrees(request.queue) ? await worktreePath(place, item.id) : undefined;
  const { isDue, branch, commit } = readParked(place, run.source.name).find(({ id }) => id === item.id) ?? {};
  const resumes = isDue && branch && start ? { branch, commit } : undefined;
  const files = delivery.pilesUp ? undefined : [];
  const underway: Underway = {
    item,
    stage: { kind: 'preparing' },
    start,
    files,
    worktree,
    resumes,
    learnings: [],
  };
  // In the checkout, nothing needs tidying up until its loop has begun.
  if (worktree) ledger.note(underway);
  return underway;
}

function beginItem(tx: Transaction, run: ItemRun): RunLoop {
  const { item, stage } = run.underway;
  const request = requestFor(run, item);
  const { max_time, max_tokens, max_cost, allow_old_failures, no_baseline, no_verify, verify } =
    request.flags;
  // Until its baseline, no work stands on the checks, and a mistyped one can be corrected.
  const checks = tx.loop?.baseline?.kind === 'due' && { verify };
  const goOn = {
    ...request,
    task: undefined,
    flags: { max_time, max_tokens, max_cost, allow_old_failures, no_baseline, no_verify, ...checks },
  };
  const answers = readParked(run.place, run.source.name).find(({ id }) => id === item.id)?.answers ?? [];
  run.underway.answersHeard = answers.length;
  const isNew = stage.kind === 'preparing';
  const messages = answers.filter((text) => isNew || !tx.loop?.messages.includes(text));
  return beginLoop(tx, { ...(isNew ? request : goOn), messages });
}

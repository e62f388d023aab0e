import { oneLine } from '../../base/text.ts';
import type { Halt } from '../../loop/halt.ts';
import type { IterationEvent } from '../../loop/history.ts';
import { activate, end, haltOf, type Loop, reasonOf } from '../../loop/loop.ts';
import { unheardOf } from '../../loop/messages.ts';
import { lookalikesOf } from '../../loop/story-identity.ts';
import { isBudget, usageOf } from '../../loop/usage.ts';
import { beginLoop, type RunLoop } from '../../run/begin.ts';
import { type Driven, driveLoop } from '../../run/drive.ts';
import type { Emit } from '../../run/events.ts';
import type { Item, Underway } from '../../store/ledger.ts';
import type { ParkedItem } from '../../store/parked-file.ts';
import { siteOf } from '../../store/site.ts';
import { readLoop, type Transaction, transact } from '../../store/transaction.ts';
import { assertCheckoutUsable } from '../checkout.ts';
import { rememberSlowChecks, setNextBaseline } from '../checks.ts';
import type { AgentSlot, ItemRun, QueueRun } from '../context.ts';
import { HeldBack } from '../delivery/land.ts';
import { findParked, forgetParked, keepParked } from '../parking/parked-items.ts';
import { reportSavedWork, saveWork } from '../parking/saved-work.ts';
import { type AccountFor, claimIn, openAccount, reportBlocked } from './account.ts';
import { assignmentFor } from './assignment.ts';
import { followEdits, requestFor, Withdrawn } from './edits.ts';
import { type Fault, faultOf } from './shared-fault.ts';

/** `stopped` ends the whole queue. Without a `halt`, it was interrupted. */
export type ItemResult =
  | { kind: 'passed' | 'withdrawn' | 'deferred' }
  | { kind: 'parked'; fault?: Fault }
  | { kind: 'stopped'; halt?: Halt };

/** Takes one item through the runner, to its delivery or a parked branch. */
export async function workItem(
  queue: QueueRun,
  item: Item,
  { team, workspace }: AgentSlot,
  signal: AbortSignal,
): Promise<ItemResult> {
  const emit: Emit = (event) => queue.emit({ ...event, story: item.id });
  emit({ type: 'story_started', title: item.title });
  // No other item lands between the choice of its commit and of that commit's baseline.
  const { base, knownRuns } = await queue.inRepository(() => chooseBase(queue, item));
  const underway = beginOrResume(queue, item);
  await workspace.prepare(underway, base, signal).catch((error) => signal.aborted || Promise.reject(error));
  if (signal.aborted) return { kind: 'stopped' };

  const run: ItemRun = { ...queue, emit, underway, workspace, workStamps: new Map() };
  const accountFor = openAccount(underway);
  const { place } = workspace;
  const drive = async (begun: RunLoop) => {
    // A claim that was waiting to be judged is about the old wording.
    if (await followEdits(run))
      await transact(place, (tx) => tx.loop && tx.publish(activate(tx.loop, 'The task has changed.')));
    queue.ledger.note(underway, { stage: { kind: 'working', loopId: begun.id } });
    const assignment = assignmentFor(run, knownRuns, accountFor);
    return driveLoop(begun, { place, team, emit, assignment }, signal);
  };
  try {
    const driven = await run.view.whileAtWork(place, (tx) => beginItem(tx, run), drive);
    await rememberSlowChecks(queue, knownRuns);
    return driven ? await endItem(run, driven, accountFor) : { kind: 'stopped' };
  } catch (error) {
    if (error instanceof Withdrawn) return withdraw(run, error.message);
    const loop = error instanceof HeldBack && readLoop(place).loop;
    if (!loop) throw error;
    await park(run, end(loop, 'task_blocked', error.message), accountFor, {
      ...error.details,
      claim: claimIn(loop),
    });
    return { kind: 'deferred' };
  }
}

/** The STOP file, the time limit and the budget are the whole queue's, not one item's. */
export function isQueueWide(halt: Halt | undefined): boolean {
  return (
    halt?.stopReason === 'stop_file_detected' ||
    halt?.stopReason === 'max_time_reached' ||
    isBudget(halt?.stopReason)
  );
}

async function chooseBase(run: QueueRun, item: Item) {
  const tip = run.repository && (await assertCheckoutUsable(run));
  const base = (await run.delivery.baseFor?.(item)) ?? tip;
  if (run.latest.head !== base) setNextBaseline(run, base, []);
  return { base, knownRuns: run.latest.runs };
}

/** An item that an earlier run was cut off in goes on from there, and an answered one from its parked work. */
function beginOrResume(run: QueueRun, item: Item): Underway {
  const { source, sourceFiles, ledger } = run;
  const earlier = ledger.read().underway.find((it) => it.item.id === item.id);
  if (earlier && earlier.stage.kind !== 'saved') return earlier;
  const { isDue, needsPerson, branch, commit, claim, task } = findParked(run, item) ?? {};
  const others = sourceFiles.list().open.map((it) => it.item);
  const carried =
    earlier?.item.task === item.task ? earlier.carried : { messages: earlier?.carried?.messages };
  return {
    learnings: [],
    ...earlier,
    item,
    lookalikes: source.tickets ? undefined : lookalikesOf(item, others),
    stage: { kind: 'preparing' },
    work: { files: [] },
    resumes: earlier?.resumes ?? ((isDue || needsPerson) && branch ? { branch, commit } : undefined),
    carried: earlier ? carried : task === item.task ? { claim } : undefined,
  };
}

function beginItem(tx: Transaction, run: ItemRun): RunLoop {
  const { item, stage, carried } = run.underway;
  const request = { ...requestFor(run, item), task: siteOf(tx.place).redirect(item.task) };
  const { max_time, max_tokens, max_cost, allow_old_failures, no_baseline, no_verify, review, verify } =
    request.flags;
  // Until its baseline, no work stands on the checks, and a mistyped one can be corrected.
  const checks = tx.loop?.baseline?.kind === 'due' && { verify };
  const goOn = {
    ...request,
    task: undefined,
    flags: { max_time, max_tokens, max_cost, allow_old_failures, no_baseline, no_verify, review, ...checks },
  };
  const answers = findParked(run, item)?.answers ?? [];
  run.underway.answersHeard = answers.length;
  const isNew = stage.kind === 'preparing';
  const said = [...new Set([...(carried?.messages ?? []), ...answers])];
  const messages = said.filter((text) => isNew || !tx.loop?.messages.includes(text));
  return beginLoop(tx, { ...(isNew ? request : goOn), messages });
}

async function endItem(
  run: ItemRun,
  { loop, last, isOutage, isIdle }: Driven,
  accountFor: AccountFor,
): Promise<ItemResult> {
  const { ledger, source, underway, workspace, emit } = run;
  const passed = ledger.read().passed.find(({ id }) => id === underway.item.id);
  if (passed) {
    const commit = passed.commit ?? null;
    emit({
      type: 'story_ended',
      outcome: 'passed',
      commit,
      branch: null,
      reason: '',
      messages: loop.messages,
      usage: usageOf(loop.spent),
    });
    run.view.keepMessagesForNext(unheardOf(readLoop(workspace.place).record ?? loop));
    await forgetParked(run);
  }
  const halt = haltOf(loop);
  if (!last && (halt?.isAndon || halt?.stopReason === 'task_blocked'))
    reportBlocked(run, underway, { loop, account: accountFor(loop) });
  if (!last || isOutage || isQueueWide(halt)) return { kind: 'stopped', halt };
  if (passed) return { kind: 'passed' };
  if (isAgentBroken(halt, last)) {
    const crashes = (underway.crashes ?? 0) + 1;
    ledger.note(underway, { crashes });
    if (crashes < source.maxCrashes) return { kind: 'stopped', halt };
  }
  // A model words the same trouble anew each time.
  const fault = isIdle
    ? { signature: 'idle', cause: last.reason.replace(/\.$/, '') }
    : await faultOf(run, loop, last);
  return { ...(await park(run, loop, accountFor)), fault };
}

async function park(
  run: ItemRun,
  loop: Loop,
  accountFor: AccountFor,
  more?: Partial<ParkedItem>,
): Promise<{ kind: 'parked' }> {
  const { underway, workspace, ledger } = run;
  const reason = oneLine(reasonOf(loop), 1000);
  await workspace.reclaim(underway);
  run.view.keepMessagesForNext(unheardOf(readLoop(workspace.place).record ?? loop));
  const saved = await saveWork(run, underway, workspace.files, reason);
  const parked = { reason, branch: saved?.branch ?? null, failure: loop.lastFailure };
  reportBlocked(run, underway, { loop, account: accountFor(loop), branch: parked.branch });
  keepParked(run, underway, { ...parked, ...more, commit: saved?.commit });
  await ledger.markParked(underway, { id: underway.item.id, ...parked });
  await workspace.discardWork(underway, saved?.tree);
  run.emit({ type: 'story_ended', outcome: 'parked', commit: null, ...parked, usage: usageOf(loop.spent) });
  return { kind: 'parked' };
}

async function withdraw(run: ItemRun, reason: string): Promise<ItemResult> {
  const { underway, workspace } = run;
  run.emit({ type: 'notice', text: reason });
  const saved = await saveWork(run, underway, workspace.files, reason);
  if (saved) reportSavedWork(run, underway, saved.branch);
  run.ledger.forget(underway);
  await workspace.discardWork(underway, saved?.tree);
  return { kind: 'withdrawn' };
}

function isAgentBroken(halt: Halt | undefined, { outcome, failure_class }: IterationEvent): boolean {
  const hasFailed = halt?.stopReason === 'max_consecutive_failures_reached';
  return hasFailed && outcome === 'agent_failed' && failure_class !== 'timeout';
}

import { runOwner } from '../loop/loop.ts';
import { idsByResult, jointAssurance, resultLines } from '../loop/proof.ts';
import { type QueueView, queueTask } from '../loop/queue-view.ts';
import { DEFAULT_PROMISE } from '../loop/state.ts';
import { usageOf } from '../loop/usage.ts';
import { isProven } from '../store/ledger.ts';
import { loadLedger } from '../store/ledger-file.ts';
import { parkedIn } from '../store/parked-file.ts';
import type { Place } from '../store/place.ts';
import { messagesFile } from '../store/side-file.ts';
import type { Transaction } from '../store/transaction.ts';
import { isRunning } from '../system/process.ts';
import { problemNotice, type Shown, steeringNotice } from './status.ts';

/** The state file says whether a queue's run was stopped, and the ledger what it has proven. */
export function queueStanding(place: Place, view: QueueView) {
  const stored = loadLedger(place);
  const ledger = stored?.name === view.name ? stored : undefined;
  const stage = ledger?.stage;
  const pid = stage?.kind === 'running' && isRunning(stage.pid) ? stage.pid : undefined;
  const ended = stage?.kind === 'running' ? undefined : stage;
  // No edit of the file makes a run done.
  const halt =
    view.halt?.stopReason === 'task_complete' && ended?.kind !== 'finished'
      ? undefined
      : (ended?.outcome ?? view.halt);
  return { ledger, pid, halt, provenTree: ended?.provenTree };
}

export function queueStatus({ place }: Transaction, view: QueueView): Shown {
  const { ledger, pid, halt, provenTree } = queueStanding(place, view);
  const passed = ledger?.passed ?? [];
  const isDone = halt?.stopReason === 'task_complete';
  const verified = isDone && ledger !== undefined && isProven(ledger);
  const results = resultLines(idsByResult(passed));
  const parked = parkedIn(place, view.name);
  return {
    status: view.problem ? 'invalid' : halt ? (isDone ? 'done' : 'blocked') : 'active',
    task: queueTask(view.name),
    iteration: view.iterations,
    stop_reason: halt?.stopReason ?? null,
    verified,
    ...(isDone && jointAssurance(passed)),
    last_failure: parked.findLast(({ failure }) => failure)?.failure ?? null,
    usage: usageOf(ledger?.spent),
    cost: ledger?.cost ?? null,
    provenTree: verified ? provenTree : undefined,
    paused: !halt && !pid,
    owner: pid && !halt ? runOwner(pid).id : null,
    completion_promise: DEFAULT_PROMISE,
    reason: halt?.reason ?? '',
    verify: [
      ...new Set([...(ledger?.request.flags.verify ?? []), ...passed.flatMap(({ checks }) => checks)]),
    ],
    updated_at: view.updatedAt ?? null,
    notices: [
      view.problem && problemNotice(view.problem),
      pid ? `A run (pid ${pid}) is working on it.` : !halt && 'Paused: its run has stopped.',
      ...(results.length > 1 || !isDone ? results : []),
      steeringNotice(messagesFile(place).load() ?? []),
    ],
  };
}

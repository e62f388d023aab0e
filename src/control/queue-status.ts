import { checksOf } from '../loop/checks.ts';
import { runOwner } from '../loop/loop.ts';
import { unheardOf } from '../loop/messages.ts';
import { idsByResult, jointAssurance, jointCriteria, resultLines } from '../loop/proof.ts';
import { queueTask } from '../loop/queue-view.ts';
import { DEFAULT_PROMISE } from '../loop/state.ts';
import { usageOf } from '../loop/usage.ts';
import { isAllReviewed, isProven, type Underway } from '../store/ledger.ts';
import { parkedIn } from '../store/parked-file.ts';
import { type Place, placeOf } from '../store/place.ts';
import { loadRecord } from '../store/record-file.ts';
import { messagesFile } from '../store/side-file.ts';
import { attempt } from '../system/files.ts';
import type { QueueRunView } from './project-view.ts';
import { problemNotice, type Shown, steeringNotice } from './status-fields.ts';

export function queueStatus(place: Place, view: QueueRunView): Shown {
  const { ledger, pid, halt } = view;
  const provenTree = ledger?.stage.kind === 'running' ? undefined : ledger?.stage.provenTree;
  const atWork = pid ? (ledger?.underway.flatMap(loopAtWork) ?? []) : [];
  const parked = parkedIn(place, view.name);
  const passed = ledger?.passed.filter(({ id }) => !parked.some((it) => it.id === id && it.isReopened)) ?? [];
  const isDone = halt?.stopReason === 'task_complete';
  const verified = isDone && ledger !== undefined && isProven(ledger);
  const results = resultLines(idsByResult(passed));
  const checks = [
    ...(ledger?.request.flags.verify ?? []),
    ...[...passed, ...(ledger?.parked ?? [])].flatMap((item) => item.checks ?? []),
    ...atWork.flatMap(({ loop }) => checksOf(loop)),
  ];
  return {
    status: view.problem ? 'invalid' : halt ? (isDone ? 'done' : 'blocked') : 'active',
    task: queueTask(view.name),
    messages: [...new Set(atWork.flatMap(({ loop }) => loop.messages))],
    iteration: view.iterations,
    stop_reason: halt?.stopReason ?? null,
    verified,
    ...(isDone && jointAssurance(passed)),
    reviewed: isDone && isAllReviewed(passed),
    criteria: jointCriteria(passed),
    last_failure:
      atWork.find(({ loop }) => loop.lastFailure)?.loop.lastFailure ??
      parked.findLast(({ failure }) => failure)?.failure ??
      null,
    usage: usageOf(ledger?.spent),
    cost: ledger?.cost ?? null,
    provenTree: verified ? provenTree : undefined,
    paused: !halt && !pid,
    owner: pid && !halt ? runOwner(pid).id : null,
    completion_promise: DEFAULT_PROMISE,
    reason: halt?.reason ?? '',
    verify: [...new Set(checks)],
    updated_at: view.updatedAt ?? null,
    notices: [
      view.problem && problemNotice(view.problem),
      pid ? `A run (pid ${pid}) is working on it.` : !halt && 'Paused: its run has stopped.',
      ...atWork.map(({ id, folder, loop }) => `${id} is at iteration ${loop.state.iteration}, in ${folder}.`),
      ...(results.length > 1 || !isDone ? results : []),
      steeringNotice([
        ...new Set([...(messagesFile(place).load() ?? []), ...atWork.flatMap(({ loop }) => unheardOf(loop))]),
      ]),
    ],
  };
}

function loopAtWork({ item: { id }, workspace }: Underway) {
  const folder = workspace?.project;
  const loop = folder && attempt(() => loadRecord(placeOf(folder, workspace.home)));
  return loop ? { id, folder, loop } : [];
}

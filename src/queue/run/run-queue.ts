import { existsSync } from 'node:fs';
import { chooseTeam, type Team, tryLogins } from '../../agent/team.ts';
import { newMutex } from '../../base/async.ts';
import { durationMs } from '../../base/duration.ts';
import { loadCheckpoints } from '../../checkpoint/checkpoints-file.ts';
import { readFileReport } from '../../checkpoint/work.ts';
import { checkAndonAtStart, refuseOverAndon } from '../../control/andon.ts';
import { makeRoom } from '../../control/commands.ts';
import { readWhatNext } from '../../control/project-view.ts';
import type { Halt } from '../../loop/halt.ts';
import { queueTask } from '../../loop/queue-view.ts';
import { addSpent, costOf } from '../../loop/usage.ts';
import { newBudget, refuseUnheldBudget } from '../../run/budget.ts';
import { STOP_FILE_HALT } from '../../run/context.ts';
import { pullCord } from '../../run/cord.ts';
import { type Emit, endedEvent, type RunEnded, startedEvent } from '../../run/events.ts';
import type { SandboxedHost } from '../../run/sandboxed.ts';
import { appendHistory } from '../../store/history.ts';
import { isProven, usesCopies } from '../../store/ledger.ts';
import { loadLedger } from '../../store/ledger-file.ts';
import { stopFile } from '../../store/place.ts';
import { loadSettings } from '../../store/settings-file.ts';
import { transact } from '../../store/transaction.ts';
import { removeFile } from '../../system/files.ts';
import type { AgentSlot, QueueLaunch, QueueRun, SourceWithDelivery, Workspace } from '../context.ts';
import { newCrowding } from '../crowding.ts';
import { usualDelivery } from '../delivery/deliveries.ts';
import { withCheckpoints } from '../delivery/land.ts';
import { unsavedItem } from '../open-ledger.ts';
import { updateParked } from '../parking/parked-items.ts';
import type { Listing } from '../source.ts';
import { readFiles } from '../source-files.ts';
import { openStateView } from '../state-view.ts';
import { openWorkspaces } from '../workspace/workspaces.ts';
import { type Finish, finishQueue } from './finish.ts';
import { openQueue } from './open-queue.ts';
import { lockQueue } from './queue-lock.ts';
import { recover } from './recover.ts';
import { schedule } from './schedule.ts';
import { startQueue } from './start.ts';
import { summariseRun } from './summary.ts';
import { windUp } from './wind-up.ts';

/** Works through a source's items, each as a task of the runner. */
export async function runQueue(host: SandboxedHost, launch: QueueLaunch): Promise<RunEnded> {
  const { place, interrupt } = host;
  const startedAtMs = Date.now();
  const source = launch.sourceFor(launch.request);
  const unlock = lockQueue(place, source.name);
  try {
    await recover(host, launch.sourceFor);
    // Pending updates are sent first, a cord's comment included. If that fails, the cord is still named.
    await source.flush(interrupt).finally(() => checkAndonAtStart(place, launch.isResume));
    await source.refresh(interrupt);
    // Faulty input must show before anything is changed.
    const {
      open,
      ticked,
      whyEmpty,
      trouble,
      notices = [],
    } = source.list(readFiles(place.project, source.paths));
    for (const text of notices) host.emit({ type: 'notice', text: `${source.name}: ${text}` });
    const last = loadLedger(place);
    // A tracker lists only its next ticket that is under way.
    updateParked(
      { ...host, source },
      [...open, ...(source.tickets ? (last?.underway ?? []) : [])].map(({ item }) => item),
      ticked,
    );
    const isOver = open.length === 0 && last?.name === source.name && isProven(last);
    if (!(whyEmpty || isOver) || (last?.isAfterDue && loadSettings(place).after))
      return await workThrough(host, source, launch);

    // A schedule finds its queue empty most of the time, and then leaves the project and its proof as they are.
    const reason =
      trouble ?? whyEmpty ?? `${source.itemsName}: 0 passed, 0 left open. There was nothing to do.`;
    const halt: Halt = { stopReason: trouble ? 'task_blocked' : 'task_complete', reason };
    const stories = { passed: [], parked: [], regressed: [], open: [] };
    return {
      ...endedEvent(interrupt.aborted ? undefined : halt, startedAtMs),
      stories,
      what_next: trouble ? 'Put that right, and run again.' : null,
    };
  } finally {
    unlock();
  }
}

async function workThrough(
  host: SandboxedHost,
  source: SourceWithDelivery,
  launch: QueueLaunch,
): Promise<RunEnded> {
  const { request, isResume } = launch;
  const { place, interrupt } = host;
  const startedAtMs = Date.now();
  let iterations = 0;
  const crowding = newCrowding(request.queue.parallel, host.emit);
  const emit: Emit = (event) => {
    if (event.type === 'iteration') iterations++;
    if (event.type === 'story_ended') appendHistory(place, event);
    if (event.type === 'retry' && event.crowded) crowding.noteRefusal();
    host.emit(event);
  };
  // Another loop, faulty settings and a missing agent or login must show before anything is changed.
  const replaced = await transact(place, (tx) => makeRoom(tx), { isDryRun: true });
  const terms = () => ({ ...loadSettings(place), ...request.flags });
  const newTeam = await chooseTeam(host.chooseAgent, request.options, terms().review ?? true);
  const teams = Array.from({ length: request.queue.parallel }, newTeam) as [Team, ...Team[]];
  refuseUnheldBudget(terms(), teams[0]);
  await tryLogins(teams[0], place, interrupt).finally(teams[0].close);
  const context = await openQueue({ place, emit }, source);
  const inCheckout = unsavedItem(loadLedger(place));
  await startQueue(context, launch, interrupt);
  if (replaced && !isResume && !inCheckout) emit({ type: 'notice', text: replaced });
  // The settings are read again, as `startQueue` may have switched branches.
  const options = terms();
  const deadlineMs = options.max_time ? Date.now() + durationMs(options.max_time) : Infinity;
  const view = openStateView(place, source.name, () => iterations);
  const lastJob = loadCheckpoints(place).worker?.job;
  const said = new Set<string>();
  const run: QueueRun = {
    ...context,
    job: isResume && lastJob?.startsWith(`${source.name} `) ? lastJob : `${source.name} ${Date.now()}`,
    delivery: source.delivery ?? usualDelivery(request.queue),
    request,
    options,
    deadlineMs,
    budget: newBudget(options, context.ledger.read().spentOfBudget, (more) =>
      context.ledger.change((stored) => {
        stored.spent = addSpent(stored.spent, more);
        stored.spentOfBudget = addSpent(stored.spentOfBudget, more);
        stored.cost = costOf(stored.spent, options.prices);
      }),
    ),
    crowding,
    view,
    sayOnce(text) {
      if (!said.has(text)) emit({ type: 'notice', text });
      said.add(text);
    },
    inTurn: newMutex(),
    latest: { runs: new Map() },
  };
  const slots = openWorkspaces(run, teams);

  let ending: Partial<Finish> = {};
  let listing: Listing;
  try {
    emit(startedEvent(host, queueTask(source.name), teams[0].worker.agent, isResume));
    // Without an empty checkpoint, `undo` would take back the previous loop until an item has landed.
    if (usesCopies(request.queue)) await withCheckpoints(run, async () => {});
    ending = await workItems(run, slots, launch, interrupt);
    await source.flush(interrupt);
    listing = run.sourceFiles.list();
  } finally {
    await Promise.all(teams.map((team) => team.close()));
    const { halt, regressed, provenTree } = ending;
    await view.close(halt);
    await windUp(run, { kind: regressed ? 'finished' : 'stopped', outcome: halt, provenTree });
    removeFile(stopFile(place));
  }
  const summary = summariseRun(run, ending, listing);
  const what_next = (await transact(place, readWhatNext)) ?? null;
  return {
    ...endedEvent(ending.halt, startedAtMs),
    iterations,
    ...summary,
    ...(await readFileReport(place)),
    what_next,
  };
}

/** Only a run that has found nothing more to do has more than a `halt`. */
async function workItems(
  run: QueueRun,
  slots: AgentSlot[],
  { whenIdle }: QueueLaunch,
  interrupt: AbortSignal,
): Promise<Partial<Finish>> {
  const { place, view } = run;
  const signal = AbortSignal.any([interrupt, view.signal]);
  const plan = schedule(run, slots, signal);
  let stopped = await plan.workAll();
  const mayGoOn = () => !stopped && !signal.aborted && !existsSync(stopFile(place));
  while (mayGoOn() && (await whenIdle(run, slots[0] as AgentSlot, signal))) stopped = await plan.workAll();
  if (!stopped) await transact(place, refuseOverAndon);
  const early = stopped ?? (existsSync(stopFile(place)) ? { halt: STOP_FILE_HALT } : undefined);
  const ending =
    early ??
    (signal.aborted ? {} : await finishQueue(run, slots[0]?.workspace as Workspace, plan.isDrained, signal));
  const halt = view.halt();
  pullCord(run, queueTask(run.source.name), halt);
  return halt || (interrupt.aborted && !early) ? { halt } : ending;
}

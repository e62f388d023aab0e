import { existsSync, rmSync } from 'node:fs';
import type { Agent } from '../agent/agent.ts';
import { newMutex } from '../base/async.ts';
import { durationMs } from '../base/duration.ts';
import { EXIT } from '../base/error.ts';
import { BLOCKED_PATH } from '../base/paths.ts';
import { readFileReport } from '../checkpoint/work.ts';
import { heedCordAtStart, refuseOverAndon } from '../control/andon.ts';
import { makeRoom } from '../control/commands.ts';
import { readWhatNext } from '../control/what-next.ts';
import type { Halt } from '../loop/loop.ts';
import { idsByResult, jointAssurance } from '../loop/proof.ts';
import { queueTask } from '../loop/queue-view.ts';
import { addSpent, costOf, usageOf } from '../loop/usage.ts';
import { newBudget, refuseUnheldBudget } from '../run/budget.ts';
import { type RunHost, STOP_FILE_HALT } from '../run/context.ts';
import { pullCord } from '../run/cord.ts';
import { type Emit, endedEvent, type RunEnded, startedEvent } from '../run/events.ts';
import { appendHistory } from '../store/history.ts';
import { isProven, type QueueRequest } from '../store/ledger.ts';
import { loadLedger } from '../store/ledger-file.ts';
import { stopFile } from '../store/place.ts';
import { loadSettings } from '../store/settings-file.ts';
import { messagesFile } from '../store/side-file.ts';
import { transact } from '../store/transaction.ts';
import { withGitShells } from '../system/git-shell.ts';
import { sharingReadings } from '../system/readings.ts';
import { jobOfRun, landWithCheckpoints } from './checkpoints.ts';
import { newCrowding } from './crowding.ts';
import { type Finish, finishQueue } from './finish.ts';
import { readFiles } from './guarded-files.ts';
import { pruneParked } from './parked-work.ts';
import { lockQueue } from './queue-lock.ts';
import { type QueueRun, queueContext } from './queue-run.ts';
import { recover } from './recover.ts';
import { schedule } from './schedule.ts';
import { loadScanner } from './secret-scan.ts';
import type { Listing, Source } from './source.ts';
import { startQueue } from './start.ts';
import { openStateView } from './state-view.ts';
import { windUp } from './wind-up.ts';
import { postWitness } from './witness.ts';

const SCANNER_DELAY_MS = 1500;

export interface QueueLaunch {
  request: QueueRequest;
  isResume: boolean;
  /** Also for a run that died, whose source may be another. */
  sourceFor(request: QueueRequest): Source;
}

/** Works through a source's items, each as a task of the runner. */
export async function runQueue(host: RunHost, launch: QueueLaunch): Promise<RunEnded> {
  const { place, interrupt } = host;
  const startedAtMs = Date.now();
  const source = launch.sourceFor(launch.request);
  const unlock = lockQueue(place, source.name);
  try {
    await recover(host, launch.sourceFor);
    // The source is first told what it is owed, a cord's comment included. If that fails, the cord is still named.
    await source.flush(interrupt).finally(() => heedCordAtStart(place, launch.isResume));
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
    pruneParked(
      { ...host, source },
      open.map(({ item }) => item),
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

async function workThrough(host: RunHost, source: Source, launch: QueueLaunch): Promise<RunEnded> {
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
  // Another loop, faulty settings and a missing agent must show before anything is changed.
  const replaced = await transact(place, (tx) => makeRoom(tx), { isDryRun: true });
  const terms = () => ({ ...loadSettings(place), ...request.flags });
  const newAgent = await host.chooseAgent(request.options, place.project);
  const agents = Array.from({ length: request.queue.parallel }, newAgent);
  refuseUnheldBudget(terms(), agents[0] as Agent);
  const context = await queueContext({ place, emit }, source, request);
  await startQueue(context, launch, interrupt);
  if (replaced && !isResume) emit({ type: 'notice', text: replaced });
  // It may have gone to another branch.
  const options = terms();
  const deadlineMs = options.max_time ? Date.now() + durationMs(options.max_time) : Infinity;
  const view = openStateView(place, source.name, () => iterations);
  const said = new Set<string>();
  const run: QueueRun = {
    ...context,
    job: jobOfRun(place, source.name, isResume),
    request,
    options,
    deadlineMs,
    budget: newBudget(options, (more) =>
      context.ledger.change((stored) => {
        stored.spent = addSpent(stored.spent, more);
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
  // While the agents work, so that the first story to land does not hold up the others.
  if (request.queue.commit) setTimeout(loadScanner, SCANNER_DELAY_MS).unref();
  const dismissWitness = context.isInGit && context.isInPlace ? await postWitness(context) : undefined;

  let ending: Partial<Finish> = {};
  let listing: Listing;
  try {
    emit(startedEvent(place.project, queueTask(source.name), agents[0] as Agent, isResume));
    // Or `undo` would take back the loop before, for as long as no item has landed.
    await landWithCheckpoints(run, async () => {});
    ending = await withGitShells(() => sharingReadings(() => workItems(run, agents, interrupt)));
    await source.flush(interrupt);
    listing = run.ledger.list();
  } finally {
    await Promise.all(agents.map((agent) => agent.close()));
    try {
      const { halt, regressed, provenTree } = ending;
      await view.close(halt);
      await windUp(run, { kind: regressed ? 'finished' : 'stopped', outcome: halt, provenTree });
    } finally {
      dismissWitness?.();
    }
    rmSync(stopFile(place), { force: true });
  }
  const summary = sumUp(run, ending, listing);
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
async function workItems(run: QueueRun, agents: Agent[], interrupt: AbortSignal): Promise<Partial<Finish>> {
  const { place, view } = run;
  const signal = AbortSignal.any([interrupt, view.signal]);
  const plan = schedule(run, agents, signal);
  const stopped = await plan.workAll();
  if (!stopped) await transact(place, refuseOverAndon);
  const early = stopped ?? (existsSync(stopFile(place)) ? { halt: STOP_FILE_HALT } : undefined);
  const ending = early ?? (signal.aborted ? {} : await finishQueue(run, plan.isDrained, signal));
  const halt = view.halt();
  pullCord(run, queueTask(run.source.name), halt);
  return halt || (interrupt.aborted && !early) ? { halt } : ending;
}

/** Also writes down what needs the user. */
function sumUp({ place, ledger, source, emit }: QueueRun, ending: Partial<Finish>, listing: Listing) {
  const { halt, regressed = [], hasAfterFailed } = ending;
  const stored = ledger.read();
  const open = listing.open.map(({ item }) => item.id);
  const passed = stored.passed.filter(({ id }) => !open.includes(id));
  const needs = pruneParked(
    { place, source, emit },
    source.canReopen ? listing.open.map(({ item }) => item) : stored.parked,
    listing.ticked,
  );
  const parked = needs.flatMap(({ id, reason, branch, failure, isReopened }) =>
    isReopened ? [] : { id, reason, branch, failure },
  );
  for (const text of messagesFile(place).load() ?? [])
    emit({ type: 'notice', text: `No worker has been given this yet. It waits for the next run: ${text}` });

  const isDone = halt?.stopReason === 'task_complete';
  const isOpen = open.length > 0 || halt?.isAndon || listing.trouble;
  return {
    usage: usageOf(stored.spent),
    cost: stored.cost ?? null,
    verified: isDone && isProven(stored),
    proof: isDone ? jointAssurance(passed).proof : null,
    shown_by: isDone ? jointAssurance(passed).shown_by : null,
    results: idsByResult(passed),
    caveats: jointAssurance(passed).caveats,
    reviewed: isDone && passed.length > 0 && passed.every(({ isReviewed }) => isReviewed),
    blocked_note: needs.length > 0 ? BLOCKED_PATH : null,
    exit_code: !halt ? EXIT.interrupted : hasAfterFailed ? EXIT.error : isOpen ? EXIT.blocked : EXIT.done,
    stories: { passed: passed.map(({ id }) => id), parked, regressed, open },
  };
}

import { setTimeout as sleep } from 'node:timers/promises';
import { minutesToMilliseconds } from 'date-fns/minutesToMilliseconds';
import { listSome, oneLine } from '../base/text.ts';
import { POLL_MS } from '../control/judge.ts';
import { type BackgroundCommand, isCommandRunning, logEnds } from '../kimi/session-files.ts';
import { timeLeftMs } from '../loop/limits.ts';
import { isOwnedBy, type Loop } from '../loop/loop.ts';
import { unheardOf } from '../loop/messages.ts';
import type { Present } from '../loop/observe.ts';
import { budgetHalt } from '../loop/usage.ts';
import { note } from '../prompt/template.ts';
import { compareSnapshots } from '../snapshot/compare.ts';
import { GLANCE_MS } from '../snapshot/digest.ts';
import { openStore } from '../snapshot/store.ts';
import { takeSnapshot } from '../snapshot/take.ts';
import type { Place } from '../store/place.ts';
import { readLoop } from '../store/transaction.ts';
import { ALLOW, block, type Reply, type Wait } from './answer.ts';
import { type HookContext, ownLoop, sessionOf } from './context.ts';
import { carryNote } from './goal-notes.ts';
import type { EventOf } from './payload.ts';
import { checkProgress } from './progress.ts';

// Kimi tells an agent to end its turn while a background command runs, and a goal starts the next turn
// at once. So the hook holds that stop, which costs no model call.

/** The command may be a server, which the agent is then told not to wait for. */
const FIRST_WAIT_MS = minutesToMilliseconds(1);
/** For all the waits between two signs of progress. After that, idle turns are stagnant as ever. */
const MAX_TOTAL_WAIT_MS = minutesToMilliseconds(30);
/** Each wait counts as at least this long, so that a series of short commands reaches the total too. */
const LEAST_CHARGE_MS = minutesToMilliseconds(3);
/** Long enough for a busy command to write its files again. */
const PROBE_MS = 1500;
const NOTED_FILES = 200;

export function onCommandDetached(
  context: HookContext,
  { taskId, description }: EventOf<'command_detached'>,
): void {
  const { conversation } = context;
  if (!ownLoop(context)) return;
  const { commands = [], files = [], waitedMs = 0 } = conversation.background ?? {};
  const command = { taskId, description: oneLine(description, 60) || taskId };
  conversation.background = { commands: [...commands, command], isLastAct: true, files, waitedMs };
}

/** Nothing where the stop is to be judged as any other. */
export function holdForBackground(
  context: HookContext,
  own: Present,
  unprompted: boolean,
): Reply | undefined {
  const { conversation, tx, firedAtMs, wait } = context;
  const { background } = conversation;
  const session = background && sessionOf(context);
  if (!session) return undefined;
  const isFirst = background.waitedMs === 0;
  if (wait && wait.ending !== 'probed')
    background.waitedMs += Math.max(LEAST_CHARGE_MS, tx.nowMs - firedAtMs);
  background.commands = background.commands.filter((command) => isCommandRunning(session, command));
  const files = background.commands.length > 0 ? [...background.files, ...(wait?.files ?? [])] : [];
  background.files = [...new Set(files)].slice(-NOTED_FILES);
  if (wait?.ending === 'over' || background.commands.length === 0) return undefined;
  if (own.problem || !canWait(own.loop, tx.nowMs)) return undefined;

  const commands = background.commands.filter(({ isEndless }) => !isEndless);
  if (wait?.ending === 'timed_out') {
    conversation.countedAtMs = firedAtMs;
    if (!isFirst && conversation.goal.kind === 'open') return ALLOW;
    const carry = carryNote(context, own.loop);
    return block(note('background-running', { commands: commandsText(commands), carry }));
  }
  const doing = agentActivity(context, own.loop, unprompted);
  if (doing === 'unclear' && !wait)
    return {
      kind: 'wait',
      session,
      commands: background.commands,
      untilMs: tx.nowMs + PROBE_MS,
      isProbe: true,
    };
  if (background.waitedMs >= MAX_TOTAL_WAIT_MS) for (const command of commands) command.isEndless = true;
  else if (doing === 'waiting' && commands.length > 0)
    return {
      kind: 'wait',
      session,
      commands,
      untilMs: isFirst ? firedAtMs + FIRST_WAIT_MS : context.deadlineMs,
    };
  return undefined;
}

/** Called when an iteration has been used. */
export function resetWaitBudget(
  { conversation: { background } }: HookContext,
  before: Loop,
  after: Loop,
): void {
  if (!background) return;
  background.isLastAct = false;
  const isUnknown = after.progress?.tree === undefined;
  if (isUnknown || after.progress?.tree !== before.progress?.tree) background.waitedMs = 0;
}

export async function waitForCommands(
  place: Place,
  ownerId: string,
  wait: Wait,
): Promise<HookContext['wait']> {
  const store = await openStore(place);
  const glance = () =>
    takeSnapshot(store, { keepsNoContent: true, signal: AbortSignal.timeout(GLANCE_MS) }).catch(() => {});
  const before = await glance();
  const { session, commands, untilMs } = wait;
  // A command's end is written to the log, and any change of that ends the wait.
  let areRunning: boolean | undefined;
  const hasTimedOut = await holdStop(place, session, untilMs, (loop) => {
    areRunning ??= commands.every((it) => isCommandRunning(session, it));
    return areRunning && isOwnedBy(loop, ownerId) && canWait(loop, Date.now());
  });
  const after = await glance();
  const files = before && after ? (await compareSnapshots(store, before, after)).map(({ path }) => path) : [];
  return { ending: hasTimedOut ? (wait.isProbe ? 'probed' : 'timed_out') : 'over', files };
}

/**
 * Waits while the loop `stands`, and returns whether the time ran out first. An editor's prompt is queued behind
 * the stop, and no hook is told of it. It shows only in the log of the `session`, and ends the wait too.
 */
export async function holdStop(
  place: Place,
  session: string | undefined,
  untilMs: number,
  stands: (loop: Loop) => boolean,
): Promise<boolean> {
  for (let logSize: number | undefined; Date.now() < untilMs; ) {
    await sleep(POLL_MS);
    const { loop } = readLoop(place);
    const size = session ? logEnds(session).main : 0;
    logSize ??= size;
    if (!loop || size !== logSize || !stands(loop)) return false;
  }
  return true;
}

export function commandsText(commands: BackgroundCommand[]): string {
  return listSome(
    commands.map(({ description }) => description),
    3,
  );
}

function canWait(loop: Loop, nowMs: number): boolean {
  return (
    loop.state.status === 'active' &&
    unheardOf(loop).length === 0 &&
    timeLeftMs(loop, nowMs) > 0 &&
    !budgetHalt(loop.options, loop.spentOfBudget)
  );
}

/** An agent that works beside its server is not held up. Changes that it did not make with Write or Edit may be either's. */
function agentActivity(
  context: HookContext,
  loop: Loop,
  unprompted: boolean,
): 'waiting' | 'working' | 'unclear' {
  const { background, work } = context.conversation;
  if (background?.isLastAct || !work) return 'waiting';
  const tree = checkProgress(context, loop, unprompted)?.tree;
  if (tree === undefined || !loop.progress) return 'working';
  if (tree === loop.progress.tree) return 'waiting';
  return work.files.length > 0 ? 'working' : 'unclear';
}

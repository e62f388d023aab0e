import { setTimeout as sleep } from 'node:timers/promises';
import { minutesToMilliseconds } from 'date-fns/minutesToMilliseconds';
import { listSome, oneLine } from '../base/text.ts';
import { POLL_MS } from '../control/judge.ts';
import { type BackgroundCommand, commandFile, isCommandRunning } from '../kimi/session-files.ts';
import { timeLeftMs } from '../loop/limits.ts';
import { isOwnedBy, type Loop } from '../loop/loop.ts';
import type { Present } from '../loop/observe.ts';
import { note } from '../prompt/template.ts';
import type { Place } from '../store/place.ts';
import { readLoop } from '../store/transaction.ts';
import { ALLOW, block, type Reply, type Wait } from './answer.ts';
import { checkProgress, type HookContext, ownLoop } from './context.ts';
import { carryNote } from './goal-notes.ts';
import type { EventOf } from './payload.ts';

// Kimi tells an agent to end its turn while a background command runs, and a goal starts the next turn
// at once. So the hook holds that stop, which costs no model call.

/** The command may be a server, which the agent is then told not to wait for. */
const FIRST_WAIT_MS = minutesToMilliseconds(1);
/** For all the waits between two signs of progress. After that, idle turns are stagnant as ever. */
const PATIENCE_MS = minutesToMilliseconds(30);
/** What a short wait uses of that, so that starting one command after another ends too. */
const LEAST_CHARGE_MS = minutesToMilliseconds(3);

export function onCommandDetached(
  context: HookContext,
  { taskId, description }: EventOf<'command_detached'>,
): void {
  const { conversation, owner } = context;
  const file = ownLoop(context) && commandFile(owner.id, taskId);
  if (!file) return;
  const { commands = [], waitedMs = 0 } = conversation.background ?? {};
  const command = { file, description: oneLine(description, 60) || taskId };
  conversation.background = { commands: [...commands, command], isLastAct: true, waitedMs };
}

/** Nothing where the stop is to be judged as any other. */
export function holdForBackground(
  context: HookContext,
  own: Present,
  unprompted: boolean,
): Reply | undefined {
  const { conversation, tx, firedAtMs, wait } = context;
  const { background } = conversation;
  if (!background) return undefined;
  const isFirst = background.waitedMs === 0;
  if (wait) background.waitedMs += Math.max(LEAST_CHARGE_MS, tx.nowMs - firedAtMs);
  background.commands = background.commands.filter(isCommandRunning);
  const commands = background.commands.filter(({ isEndless }) => !isEndless);
  if (wait === 'over' || commands.length === 0 || own.problem || !canWait(own.loop, tx.nowMs))
    return undefined;

  if (wait === 'timed_out') {
    conversation.countedAtMs = firedAtMs;
    if (!isFirst && conversation.goal.kind === 'open') return ALLOW;
    const carry = carryNote(context, own.loop);
    return block(note('background-running', { commands: commandsText(commands), carry }));
  }
  const hasPatience = background.waitedMs < PATIENCE_MS;
  if (!hasPatience) for (const command of commands) command.isEndless = true;
  if (!hasPatience || !isIdle(context, own.loop, unprompted)) return undefined;
  return { kind: 'wait', commands, untilMs: isFirst ? firedAtMs + FIRST_WAIT_MS : context.deadlineMs };
}

/** Called when an iteration has been used. */
export function renewPatience(
  { conversation: { background }, tree }: HookContext,
  before: Loop,
  after: Loop,
): void {
  if (!background) return;
  background.isLastAct = false;
  if (!tree || after.progress?.tree !== before.progress?.tree) background.waitedMs = 0;
}

export async function waitForCommands(place: Place, ownerId: string, { commands, untilMs }: Wait) {
  while (Date.now() < untilMs) {
    await sleep(POLL_MS);
    const { loop } = readLoop(place);
    const stands = loop && isOwnedBy(loop, ownerId) && canWait(loop, Date.now());
    if (!stands || !commands.every(isCommandRunning)) return 'over';
  }
  return 'timed_out';
}

export function commandsText(commands: BackgroundCommand[]): string {
  return listSome(
    commands.map(({ description }) => description),
    3,
  );
}

function canWait(loop: Loop, nowMs: number): boolean {
  return loop.state.status === 'active' && loop.steering.length === 0 && timeLeftMs(loop, nowMs) > 0;
}

/** An agent that works beside its server is not held up. */
function isIdle(context: HookContext, loop: Loop, unprompted: boolean): boolean {
  const { background, work } = context.conversation;
  if (background?.isLastAct || !work) return true;
  const tree = checkProgress(context, loop, unprompted)?.tree;
  return tree !== undefined && tree === loop.progress?.tree;
}

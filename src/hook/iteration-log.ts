import { isAbsolute, relative } from 'node:path';
import { STATE_PATH } from '../base/paths.ts';
import { oneLine, plainText } from '../base/text.ts';
import { checkpointMoment, type Look } from '../checkpoint/record.ts';
import { withDecisions } from '../loop/decisions.ts';
import { endingOf, iterationEvent } from '../loop/history.ts';
import { haltOf, isLive, isOwnedBy, type Loop } from '../loop/loop.ts';
import type { LostWork } from '../loop/lost-work.ts';
import { endingMessage } from '../notify/message.ts';
import { isInProject } from '../snapshot/compare.ts';
import { appendActivity } from '../store/activity.ts';
import { keepAndon } from '../store/andon-file.ts';
import { appendHistory } from '../store/history.ts';
import { keepFile } from '../store/kept-files.ts';
import type { Place } from '../store/place.ts';
import type { Transaction } from '../store/transaction.ts';
import type { Reply } from './answer.ts';
import type { HookContext } from './context.ts';
import type { Conversation } from './conversation.ts';
import { leaveMessage } from './leave-process.ts';
import { lookAtFiles } from './progress.ts';

const NOTED_FILES = 100;

export function noteTool(
  { conversation, tx }: HookContext,
  name: string,
  path: string,
  command: string,
): void {
  const text = oneLine(plainText(`${name} ${command || path}`), 200);
  tx.alsoWrite(() => appendActivity(tx.place, { type: 'action', text }));
  conversation.work ??= { tools: {}, files: [] };
  const { tools, files } = conversation.work;
  tools[name] = (tools[name] ?? 0) + 1;
  const file = isAbsolute(path) ? relative(tx.place.project, path) : path;
  if (file && file !== STATE_PATH && !files.includes(file) && files.length < NOTED_FILES) files.push(file);
}

/** Adds to the history if this event used an iteration of the conversation's loop, or ended it. */
export function logIteration(context: HookContext, before: Loop | undefined, reply: Reply): void {
  const { tx, conversation, owner, firedAtMs } = context;
  const loop = tx.loop;
  if (!before || loop?.id !== before.id) return;
  const wasLive = isLive(before) || (tx.record?.id === loop.id && isOwnedBy(tx.record, owner.id));
  const hasEnded = wasLive && !isLive(loop) && tx.isPublished();
  if (!hasEnded && loop.state.iteration <= before.state.iteration) return;

  writeEntry(tx, loop, conversation, {
    id: owner.id,
    prompt: reply.kind === 'block' ? reply.text : conversation.turn.endPrompt,
    checksMs: context.findings.checks && Math.round(tx.nowMs - firedAtMs),
    look: lookAtFiles(context, loop),
  });
  conversation.work = undefined;
  if (conversation.meter) conversation.meter.spent = undefined;
  conversation.workSinceMs = firedAtMs;
}

interface Entry {
  /** The conversation's. */
  id: string;
  /** What the hook answered. */
  prompt?: string;
  checksMs?: number;
  /** Without one, Write and Edit calls are all there is to go by. */
  look?: Look;
}

/** An entry that ends the loop is also sent to the webhooks. */
export function writeEntry(tx: Transaction, loop: Loop, conversation: Conversation, entry: Entry): void {
  const { id, prompt, checksMs, look } = entry;
  const { tools = {}, files = [] } = conversation.work ?? {};
  const spent = conversation.meter?.spent;
  const sinceMs = Math.max(loop.clockStartedAtMs, conversation.workSinceMs ?? 0);
  const { place } = tx;
  tx.remember(withDecisions(loop));
  tx.alsoWrite(() => {
    if (look) checkpointMoment(look, 'work', loop.state.iteration);
    const activity = {
      tools,
      spent,
      files: look?.changes.filter(isInProject).map(({ path }) => path) ?? files,
      lost: look?.lost,
      durationMs: Math.max(0, tx.nowMs - sinceMs),
      conversation: id,
      prompt: prompt && keepFile(place, 'prompts', `${loop.state.iteration}-hook.md`, prompt),
    };
    const event = iterationEvent(loop, 'hook', activity);
    if (checksMs) {
      const work = { phase: 'work', duration_ms: Math.max(0, event.duration_ms - checksMs) } as const;
      event.phases = [work, { phase: 'checks', duration_ms: checksMs }];
    }
    appendHistory(place, event);
    appendActivity(place, event);
    if (!isLive(loop)) makeEndingKnown(place, loop, look?.lost);
  });
}

function makeEndingKnown(place: Place, loop: Loop, lost: LostWork | undefined): void {
  keepAndon(place, haltOf(loop));
  const ending = endingOf(loop);
  leaveMessage(ending && endingMessage(place.project, ending, lost));
}

import { isAbsolute, relative } from 'node:path';
import { STATE_PATH } from '../base/paths.ts';
import { oneLine, plainText } from '../base/text.ts';
import { checkpointMoment, type Look } from '../checkpoint/record.ts';
import { type ClaimInReview, claimInReview } from '../loop/claim.ts';
import { withDecisions } from '../loop/decisions.ts';
import { endingOf, iterationEvent, reviewFields } from '../loop/history.ts';
import { haltOf, isLive, isOwnedBy, type Loop } from '../loop/loop.ts';
import type { LostWork } from '../loop/lost-work.ts';
import { addSpent } from '../loop/usage.ts';
import { endingMessage } from '../notify/message.ts';
import { isInProject } from '../snapshot/compare.ts';
import { appendActivity } from '../store/activity.ts';
import { keepAndon } from '../store/andon-file.ts';
import { appendHistory } from '../store/history.ts';
import { keepFile } from '../store/kept-files.ts';
import type { Place } from '../store/place.ts';
import { keepScreenshots } from '../store/screenshots.ts';
import type { Transaction } from '../store/transaction.ts';
import type { Reply } from './answer.ts';
import type { HookContext } from './context.ts';
import type { Conversation } from './conversation.ts';
import { notifyDetached } from './detached.ts';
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

  const inReview = context.inReview ?? claimInReview(tx.record);
  writeEntry(tx, loop, conversation, {
    id: owner.id,
    prompt: reply.kind === 'block' ? reply.text : conversation.turn.endPrompt,
    checksMs: context.findings.checks && Math.round((inReview?.sinceMs ?? tx.nowMs) - firedAtMs),
    inReview,
    look: lookAtFiles(context, loop),
  });
  conversation.work = undefined;
  if (conversation.meter) conversation.meter.spent = undefined;
  conversation.workSinceMs = firedAtMs;
}

interface Entry {
  /** The conversation's id. */
  id: string;
  /** What the hook answered. */
  prompt?: string;
  checksMs?: number;
  inReview?: ClaimInReview;
  /** Without one, Write and Edit calls are all there is to go by. */
  look?: Look;
}

/** An entry that ends the loop is also sent to the webhooks. */
export function writeEntry(tx: Transaction, loop: Loop, conversation: Conversation, entry: Entry): void {
  const { id, prompt, checksMs = 0, inReview, look } = entry;
  const { tools = {}, files = [] } = conversation.work ?? {};
  const spent = inReview?.spent
    ? addSpent(conversation.meter?.spent, inReview.spent)
    : conversation.meter?.spent;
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
    const { review, trace, sinceMs: reviewedAtMs = tx.nowMs } = inReview ?? {};
    const event = { ...iterationEvent(loop, 'hook', activity), ...reviewFields(review, trace) };
    const later = [
      { phase: 'checks', duration_ms: checksMs } as const,
      { phase: 'review', duration_ms: tx.nowMs - reviewedAtMs } as const,
    ].filter(({ duration_ms }) => duration_ms > 0);
    const workMs = later.reduce((left, { duration_ms }) => left - duration_ms, event.duration_ms);
    if (later.length > 0) event.phases = [{ phase: 'work', duration_ms: Math.max(0, workMs) }, ...later];
    if (event.ending) event.ending.screenshots = keepScreenshots(place, event.ending.evidence);
    appendHistory(place, event);
    appendActivity(place, event);
    if (!isLive(loop)) reportEnding(place, loop, look?.lost);
  });
}

function reportEnding(place: Place, loop: Loop, lost: LostWork | undefined): void {
  keepAndon(place, haltOf(loop));
  const ending = endingOf(loop);
  notifyDetached(ending && endingMessage(place.project, ending, lost));
}

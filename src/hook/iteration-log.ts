import { isAbsolute, relative } from 'node:path';
import { changedFiles } from '../checks/progress.ts';
import { treeAtHand } from '../control/judge.ts';
import { withDecisions } from '../loop/decisions.ts';
import { iterationEvent } from '../loop/history.ts';
import { isLive, isOwnedBy, type Loop } from '../loop/loop.ts';
import { STATE_PATH } from '../loop/paths.ts';
import type { Desk } from '../store/desk.ts';
import { appendHistory } from '../store/history.ts';
import { keepFile } from '../store/kept-files.ts';
import { loadTrees, saveTrees } from '../store/tree-file.ts';
import { announce } from './announce.ts';
import type { Conversation } from './conversation.ts';
import type { Reply, Scene } from './scene.ts';

const NOTED_FILES = 100;

export function noteTool({ conversation, desk }: Scene, name: string, path: string): void {
  conversation.work ??= { tools: {}, files: [] };
  const { tools, files } = conversation.work;
  tools[name] = (tools[name] ?? 0) + 1;
  const file = isAbsolute(path) ? relative(desk.place.project, path) : path;
  if (file && file !== STATE_PATH && !files.includes(file) && files.length < NOTED_FILES) files.push(file);
}

/** Adds to the history if this event used an iteration of the conversation's loop, or ended it. */
export function logIteration(scene: Scene, before: Loop | undefined, reply: Reply): void {
  const { desk, conversation, owner, firedAtMs } = scene;
  const loop = desk.sight.kind === 'present' ? desk.sight.loop : undefined;
  if (!before || loop?.id !== before.id) return;
  const wasLive = isLive(before) || (desk.record?.id === loop.id && isOwnedBy(desk.record, owner.id));
  const hasEnded = wasLive && !isLive(loop) && desk.isPublished();
  if (!hasEnded && loop.state.iteration <= before.state.iteration) return;

  writeEntry(desk, loop, conversation, {
    id: owner.id,
    prompt: reply.kind === 'block' ? reply.text : undefined,
    checksMs: scene.trial.checks && Math.round(desk.nowMs - firedAtMs),
  });
  conversation.work = undefined;
  conversation.workSinceMs = firedAtMs;
}

interface Entry {
  /** The conversation's. */
  id: string;
  /** What the hook answered. */
  prompt?: string;
  checksMs?: number;
}

/** An entry that ends the loop is also announced. */
export function writeEntry(
  desk: Desk,
  loop: Loop,
  conversation: Conversation,
  { id, prompt, checksMs }: Entry,
): void {
  const { tools = {}, files = [] } = conversation.work ?? {};
  const sinceMs = Math.max(loop.clockStartedAtMs, conversation.workSinceMs ?? 0);
  // The tree is read only where stagnation is counted. Otherwise Write and Edit calls are all there is to go by.
  const tree = treeAtHand(desk);
  desk.remember(withDecisions(loop));
  desk.alsoWrite(() => {
    const { place } = desk;
    const last = tree && loadTrees(place, 'last', loop.id)?.inScope;
    const seen = tree && last ? changedFiles(place.project, last, tree, loop.options.progress_scope) : [];
    if (tree && (!last || seen.length > 0)) saveTrees(place, 'last', loop.id, { inScope: tree });
    const activity = {
      tools,
      files: [...new Set([...files, ...seen])],
      durationMs: Math.max(0, desk.nowMs - sinceMs),
      conversation: id,
      prompt: prompt && keepFile(place, 'prompts', `${loop.state.iteration}-hook.md`, prompt),
    };
    const event = iterationEvent(loop, 'hook', activity);
    if (checksMs) {
      const work = { phase: 'work', duration_ms: Math.max(0, event.duration_ms - checksMs) } as const;
      event.phases = [work, { phase: 'checks', duration_ms: checksMs }];
    }
    appendHistory(place, event);
    if (!isLive(loop)) announce(place, loop);
  });
}

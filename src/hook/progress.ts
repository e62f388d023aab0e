import { noteCheckpointFailure } from '../checkpoint/notices.ts';
import { progressMark } from '../checkpoint/progress.ts';
import { type Look, lookAtWork } from '../checkpoint/record.ts';
import type { ProgressCheck } from '../loop/limits.ts';
import type { Loop } from '../loop/loop.ts';
import { lostWorkText } from '../loop/lost-work.ts';
import { bullets, note } from '../prompt/template.ts';
import { GLANCE_MS } from '../snapshot/digest.ts';
import type { HookContext } from './context.ts';

/** How the files stand at this event. Nothing if that is unknown. */
export function lookAtFiles({ tx }: HookContext, { id }: Pick<Loop, 'id'>): Look | undefined {
  return tx.waitFor('files', () =>
    lookAtWork(tx.place, id, AbortSignal.timeout(GLANCE_MS)).catch(noteCheckpointFailure(tx.place)),
  );
}

/** For an agent whose loop has stopped short of end.md: has it tell the user of their lost work, if there is any. */
export function lostWorkRequest(context: HookContext): string | undefined {
  const id = context.conversation.loopId;
  const items = lostWorkText(id ? lookAtFiles(context, { id })?.lost : undefined);
  return items.length > 0 ? note('start', { items: bullets(items) }) : undefined;
}

/** Files that cannot be read count as changed. */
export function checkProgress(
  context: HookContext,
  loop: Loop,
  unprompted: boolean,
): ProgressCheck | undefined {
  const { conversation, wait } = context;
  const { options, progress } = loop;
  if (options.max_stagnant_iterations === 0) return undefined;
  const look = lookAtFiles(context, loop);
  const { work, background } = conversation;
  // A background command writes too, as a server does to its log.
  const isAgents = ({ path }: { path: string }) =>
    !background?.commands.length || (work && (work.files.includes(path) || !background.files.includes(path)));
  const agents = look && { ...look, changes: look.changes.filter(isAgents) };
  const hasWaited = wait !== undefined && wait.ending !== 'probed';
  return {
    tree: progressMark(agents, options.progress_scope, progress?.tree),
    unprompted: unprompted && !hasWaited,
  };
}

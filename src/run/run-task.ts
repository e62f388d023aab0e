import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { chooseAgent } from '../agent/choose-agent.ts';
import { BLOCKED_PATH } from '../base/paths.ts';
import { heedCordAtStart } from '../control/andon.ts';
import { blockedNote } from '../prompt/run-prompts.ts';
import { type Place, stopFile } from '../store/place.ts';
import { preview, transact } from '../store/transaction.ts';
import { writeAtomic } from '../system/files.ts';
import { redact } from '../system/secrets.ts';
import { claimLoop, type RunRequest } from './claim.ts';
import { driveLoop, RUN_OWNER } from './drive.ts';
import { type Emit, endedEvent, type RunEnded, startedEvent } from './events.ts';

/** Runs one task, or resumes the project's loop. */
export async function runTask(
  place: Place,
  request: RunRequest,
  emit: Emit,
  interrupt: AbortSignal,
): Promise<RunEnded> {
  const startedAtMs = Date.now();
  heedCordAtStart(place, request.task === undefined);
  // A missing agent must show before the last loop is replaced.
  const { options } = preview(place, (tx) => claimLoop(tx, request, RUN_OWNER)).run;
  const agent = (await chooseAgent(options, place.project))();
  const claimed = transact(place, (tx) => claimLoop(tx, request, RUN_OWNER));
  emit(startedEvent(place.project, claimed.task, agent, request.task === undefined));

  const { loop, last } = await driveLoop(place, claimed, { agent, emit, interrupt });
  await agent.close();
  rmSync(stopFile(place), { force: true });
  const hasBlocker = last && loop.state.stop_reason === 'task_blocked' && loop.state.blocker_reason;
  if (hasBlocker)
    writeAtomic(join(place.project, BLOCKED_PATH), `${redact(blockedNote(loop, last.review))}\n`);
  const ended: RunEnded = {
    ...endedEvent(loop, startedAtMs),
    reviewed: last?.review?.decision === 'SHIP',
    blocked_note: hasBlocker ? BLOCKED_PATH : null,
  };
  emit(ended);
  return ended;
}

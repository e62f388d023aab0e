import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { BLOCKED_PATH } from '../base/paths.ts';
import { heedCordAtStart } from '../control/andon.ts';
import { haltOf } from '../loop/loop.ts';
import { assuranceOf } from '../loop/proof.ts';
import { blockedNote } from '../prompt/run-prompts.ts';
import { stopFile } from '../store/place.ts';
import { transact } from '../store/transaction.ts';
import { writeAtomic } from '../system/files.ts';
import { redact } from '../system/secrets.ts';
import { beginLoop, type RunRequest } from './begin.ts';
import type { RunHost } from './context.ts';
import { driveLoop } from './drive.ts';
import { endedEvent, type RunEnded, startedEvent } from './events.ts';

/** Runs one task, or resumes the project's loop. */
export async function runTask(host: RunHost, request: RunRequest): Promise<RunEnded> {
  const { place, emit, interrupt } = host;
  const startedAtMs = Date.now();
  await heedCordAtStart(place, request.task === undefined);
  const begin = (isDryRun: boolean) => transact(place, (tx) => beginLoop(tx, request), { isDryRun });
  // A missing agent must show before the last loop is replaced.
  const agent = (await host.chooseAgent((await begin(true)).run.options, place.project))();
  const begun = await begin(false);
  emit(startedEvent(place.project, begun.task, agent, request.task === undefined));

  const { loop, last } = await driveLoop(begun, { place, agent, emit }, interrupt);
  await agent.close();
  rmSync(stopFile(place), { force: true });
  const hasBlocker = last && loop.state.stop_reason === 'task_blocked' && loop.state.blocker_reason;
  if (hasBlocker)
    writeAtomic(join(place.project, BLOCKED_PATH), `${redact(blockedNote(loop, last.review))}\n`);
  const assurance = assuranceOf(loop);
  return {
    ...endedEvent(haltOf(loop), startedAtMs),
    iterations: loop.state.iteration,
    verified: assurance.proof !== 'evidence',
    ...(loop.state.stop_reason === 'task_complete' && assurance),
    failure: loop.lastFailure,
    reviewed: last?.review?.decision === 'SHIP',
    blocked_note: hasBlocker ? BLOCKED_PATH : null,
  };
}

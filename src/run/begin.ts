import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { decodeText } from '../base/encoding.ts';
import { RalphError } from '../base/error.ts';
import { BLOCKED_PATH } from '../base/paths.ts';
import { clip } from '../base/text.ts';
import { resumeLoop, startLoop } from '../control/commands.ts';
import { isSingleTaskNote } from '../loop/answers.ts';
import { spendIteration } from '../loop/limits.ts';
import { end, isLive, iterationsLeft, type Loop, type RunOptions, runningRun } from '../loop/loop.ts';
import { withMessages } from '../loop/messages.ts';
import type { Options } from '../loop/options.ts';
import { note } from '../prompt/template.ts';
import { stopFile } from '../store/place.ts';
import type { Transaction } from '../store/transaction.ts';
import { readIfPresent, removeFile } from '../system/files.ts';
import { mergeRunOptions } from './agent-options.ts';
import { STOP_FILE_HALT } from './context.ts';
import { RUN_OWNER } from './loop-guard.ts';

const DEFAULT_MAX_ITERATIONS = 40;
export const DEFAULT_RUN_OPTIONS: RunOptions = {
  sources: [],
  idleTimeout: '15m',
  hardTimeout: '2h',
};

export interface RunRequest {
  /** Without one, the project's loop is resumed. */
  task?: string;
  flags: Options;
  /** Only those that were given. */
  options: Partial<RunOptions>;
  /** What the user has said to this task before. */
  messages?: string[];
  detectsChecks?: boolean;
}

export type RunLoop = Loop & Required<Pick<Loop, 'run'>>;

/** Starts or resumes the project's loop for this run, ready for its next work phase. */
export function beginLoop(tx: Transaction, request: RunRequest): RunLoop {
  const { task, flags, options, messages = [], detectsChecks } = request;
  const { place, loop: before } = tx;
  if (task === undefined) refuseTakeover(before);
  const defaults = { max_iterations: DEFAULT_MAX_ITERATIONS };
  const loop =
    task === undefined
      ? resumeLoop(tx, flags, RUN_OWNER)
      : startLoop(tx, { task, flags, owner: RUN_OWNER, defaults, requester: 'user', detectsChecks });

  const merged = { ...DEFAULT_RUN_OPTIONS, ...mergeRunOptions(loop.run?.options ?? {}, options) };
  const run = { ...loop.run, options: merged };
  const noteFile = join(place.project, BLOCKED_PATH);
  const blockedNote = decodeText(readIfPresent(noteFile));
  const answer =
    task === undefined &&
    isSingleTaskNote(blockedNote) &&
    note('blocker-answer', { text: clip(blockedNote, 12_000) });
  const informed = withMessages({ ...loop, run }, answer ? [answer] : messages);
  // A phase that was cut off is done again under the same number.
  const isReopened = before?.stage.kind === 'waiting' && iterationsLeft(loop) > 0;
  const wasCutOff = task === undefined && before && isLive(before) && !isReopened && loop.state.iteration > 0;
  let ready: Loop = { ...informed, progress: { tree: '', evidence: [], stagnant: 0 } };
  if (existsSync(stopFile(place))) ready = end(ready, STOP_FILE_HALT.stopReason, STOP_FILE_HALT.reason);
  else if (!wasCutOff) ready = { ...spendIteration(ready, tx.nowMs), claim: loop.claim };

  if (isSingleTaskNote(blockedNote)) tx.alsoWrite(() => removeFile(noteFile));
  tx.publish(ready);
  return { ...ready, run: ready.run ?? run };
}

function refuseTakeover(loop: Loop | undefined): void {
  if (!loop)
    throw new RalphError('There is no loop here to resume. Start one with `omk-ralph run "<task>"`.');
  if (loop.stage.kind !== 'running' || runningRun(loop)) return;
  throw new RalphError(
    'A Kimi conversation is working on this loop. Press Esc there, or run `omk-ralph cancel`, then resume.',
  );
}

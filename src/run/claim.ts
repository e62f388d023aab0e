import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { decodeText } from '../base/encoding.ts';
import { RalphError } from '../base/error.ts';
import { BLOCKED_PATH } from '../base/paths.ts';
import { clip } from '../base/text.ts';
import { resumeLoop, startLoop } from '../control/commands.ts';
import { spendIteration } from '../loop/limits.ts';
import { end, isLive, type Loop, type Owner, type RunOptions, runningRun } from '../loop/loop.ts';
import type { Options } from '../loop/options.ts';
import { note } from '../prompt/template.ts';
import { stopFile } from '../store/place.ts';
import type { Transaction } from '../store/transaction.ts';
import { loadTrees, saveTrees } from '../store/tree-file.ts';
import { readIfPresent } from '../system/files.ts';
import { progressDigest, readTree } from '../system/tree-snapshot.ts';
import { keepMessages } from './messages.ts';
import { STOP_FILE_HALT } from './phase.ts';

const DEFAULT_MAX_ITERATIONS = 40;
export const DEFAULT_RUN_OPTIONS: RunOptions = {
  review: true,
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
}

export type RunLoop = Loop & Required<Pick<Loop, 'run'>>;

/** Starts or resumes the project's loop for a run, ready for its next work phase. */
export function claimLoop(tx: Transaction, { task, flags, options }: RunRequest, owner: Owner): RunLoop {
  const { place, observation } = tx;
  const before = observation.kind === 'present' ? observation.loop : undefined;
  if (task === undefined) refuseTakeover(before);
  const defaults = { max_iterations: DEFAULT_MAX_ITERATIONS };
  const loop =
    task === undefined
      ? resumeLoop(tx, flags, owner)
      : startLoop(tx, { task, flags, owner, defaults, requester: 'user' });

  const merged = { ...DEFAULT_RUN_OPTIONS, ...mergeRunOptions(loop.run?.options, options) };
  const run = { messages: [], ...loop.run, options: merged };
  const noteFile = join(place.project, BLOCKED_PATH);
  const answer = task === undefined ? decodeText(readIfPresent(noteFile)) : undefined;
  const informed = keepMessages(
    { ...loop, run },
    answer ? [note('blocker-answer', { text: clip(answer, 12_000) })] : [],
  );
  // A phase that was cut off is done again under the same number.
  const wasCutOff = task === undefined && before && isLive(before) && loop.state.iteration > 0;
  const scope = loop.options.progress_scope;
  const readScope = () => tx.once(`tree ${scope}`, () => readTree(place.project, scope));
  let ready: Loop = {
    ...informed,
    progress: { tree: progressDigest(readScope()), evidence: [], stagnant: 0 },
  };
  if (existsSync(stopFile(place))) ready = end(ready, STOP_FILE_HALT.stopReason, STOP_FILE_HALT.reason);
  else if (!wasCutOff) ready = { ...spendIteration(ready, tx.nowMs), refusal: loop.refusal };

  const start = loadTrees(place, 'start', loop.id);
  if (flags.progress_scope || !start) {
    const whole =
      start?.whole ?? (scope?.length ? tx.once('whole', () => readTree(place.project)) : readScope());
    const inScope = readScope();
    tx.alsoWrite(() => saveTrees(place, 'start', loop.id, { whole, inScope }));
  }
  tx.alsoWrite(() => rmSync(noteFile, { force: true }));
  tx.publish(ready);
  return { ...ready, run: ready.run ?? run };
}

/** The options given on a resume, over the earlier ones. Naming an agent of either kind replaces the old one. */
export function mergeRunOptions(
  earlier: Partial<RunOptions> | undefined,
  given: Partial<RunOptions>,
): Partial<RunOptions> {
  const namesAgent = given.agentCommand ?? given.acp;
  return { ...earlier, ...(namesAgent && { agentCommand: undefined, acp: undefined }), ...given };
}

function refuseTakeover(loop: Loop | undefined): void {
  if (!loop)
    throw new RalphError(
      'refused',
      'There is no loop here to resume. Start one with `omk-ralph run "<task>"`.',
    );
  if (loop.phase.kind !== 'running' || runningRun(loop)) return;
  throw new RalphError(
    'refused',
    'A Kimi conversation is working on this loop. Press Esc there, or run `omk-ralph cancel`, then resume.',
  );
}

import { setTimeout as sleep } from 'node:timers/promises';
import { checkpointBaseline } from '../checkpoint/record.ts';
import { type CheckRun, type CommandFailure, hasRunTests, missingProgramText } from '../loop/check-run.ts';
import { checksOf, isDetected, withUsableChecks } from '../loop/checks.ts';
import { timeLeftMs } from '../loop/limits.ts';
import { type BaselineStage, end, isLive, type Loop, withStartNotes } from '../loop/loop.ts';
import type { BaselineRequest } from '../proof/baseline.ts';
import type { Place } from '../store/place.ts';
import { type Transaction, transact } from '../store/transaction.ts';
import { isHeldElsewhere, POLL_MS, REPORT_MS, runWhile } from './judge.ts';

export const INSTALL_IT = 'Install it (or add --no-baseline, if installing it is part of the task)';

export interface BaselineTerms extends Pick<BaselineRequest, 'timing' | 'known'> {
  timeMs: number;
  cancel?: AbortSignal;
  /** A story's own checks, whose program the story may be about to bring. */
  strict?: string[];
}

export function lacksBaseline(loop: Loop | undefined): loop is Loop {
  return Boolean(loop && isLive(loop) && checksOf(loop).length > 0 && loop.baseline?.kind !== 'taken');
}

/**
 * Takes the loop's baseline, or waits for the process that is taking it.
 * If a check lacks its program, or the sandbox keeps it from passing, that failure is returned, and a conversation's loop is blocked.
 */
export async function ensureBaseline(
  place: Place,
  terms: BaselineTerms,
): Promise<CommandFailure | undefined> {
  const { timeMs, cancel, known, strict = [] } = terms;
  const untilMs = Date.now() + timeMs;
  const loop = await reserveWhenFree(place, untilMs, terms);
  if (!loop) return undefined;

  const { takeBaseline, baselineNotes } = await import('../proof/main.ts');
  const timing = isUntouched(loop) ? terms.timing : 'late';
  const leftMs = Math.min(untilMs - Date.now(), timeLeftMs(loop, Date.now()));
  const isUnreserved = isAllKnown(loop, known);
  const isOurs = (now: Loop | undefined): now is Loop =>
    now?.id === loop.id && (isUnreserved || isReservedHere(now));
  const stands = (now: Loop | undefined) => isOurs(now) && isLive(now);
  const baseline = await runWhile(place, stands, cancel, (signal) =>
    takeBaseline(place, loop, { timing, known, allowance: { timeMs: leftMs, signal } }),
  );
  if (timing === 'early' && !isUnreserved && !loop.options.no_baseline)
    await checkpointBaseline(place, loop.id);

  const cannotPass = (run: CheckRun) => {
    const { missingProgram, sandboxRefusal } = run.failure ?? {};
    // Where tests have run, the work may be what they lack.
    const isDenied = sandboxRefusal?.isLast && !hasRunTests(run) && !loop.options.allow_old_failures;
    return (missingProgram ? !strict.includes(run.command) : isDenied) && !isDetected(loop, run.command);
  };
  const fatal = baseline?.runs.find(cannotPass)?.failure;
  // A sandbox refusal needs no text here: only a run has a sandbox, and the run throws.
  const problem = fatal?.missingProgram && missingProgramText(fatal);
  // One that was cut off, or could not pass, is taken again.
  const again: BaselineStage | undefined = timing === 'early' ? { kind: 'due' } : undefined;
  const taken = fatal ? undefined : baseline;
  const usable = (it: Loop) => (taken ? withUsableChecks(it, taken.runs) : it);
  const stage: BaselineStage | undefined = taken
    ? { kind: 'taken', notes: await baselineNotes(place, taken, usable(loop), strict) }
    : again;
  await transact(
    place,
    (tx) => isOurs(tx.loop) && conclude(tx, { ...usable(tx.loop), baseline: stage }, problem),
  );
  return fatal;
}

function conclude(
  { observation, remember, publish }: Transaction,
  loop: Loop,
  problem: string | undefined,
): void {
  const isConversationLoop = !loop.run && observation.kind === 'present' && !observation.problem;
  // A run throws instead, so that a queue parks no story over it. A loop that waits may yet meet another PATH.
  if (problem && !loop.run && loop.stage.kind === 'running')
    publish(end(loop, 'task_blocked', `${problem} ${INSTALL_IT}, and resume.`));
  else if (isConversationLoop && withStartNotes(loop) !== loop) publish(withStartNotes(loop));
  else remember(loop);
}

function isReservedHere({ baseline }: Loop): boolean {
  return baseline?.kind === 'taking' && baseline.pid === process.pid;
}

/** Then no check is run, and there is nothing for others to wait for. */
function isAllKnown(loop: Loop, known: BaselineTerms['known']): boolean {
  return checksOf(loop).every((command) => known?.has(command));
}

async function reserveWhenFree(
  place: Place,
  untilMs: number,
  { cancel, known }: BaselineTerms,
): Promise<Loop | undefined> {
  do {
    const loop = await transact(place, (tx) => reserve(tx, untilMs, known));
    if (loop !== 'busy') return loop;
    await sleep(POLL_MS);
  } while (!cancel?.aborted && Date.now() < untilMs);
  return undefined;
}

/** Whether no agent has been at work yet. Kimi lets its agent go on when a hook dies in the baseline. */
function isUntouched({ baseline, stage, run }: Loop): boolean {
  if (baseline?.kind === 'taking') return run !== undefined || stage.kind === 'waiting';
  return baseline?.kind === 'due';
}

/** Returns the loop as it was, if its baseline is now this process's to take. */
function reserve(
  { loop, nowMs, remember }: Transaction,
  untilMs: number,
  known: BaselineTerms['known'],
): Loop | 'busy' | undefined {
  if (!lacksBaseline(loop)) return undefined;
  if (isHeldElsewhere(loop.baseline?.kind === 'taking' ? loop.baseline : undefined, nowMs)) return 'busy';
  if (!isAllKnown(loop, known))
    remember({ ...loop, baseline: { kind: 'taking', pid: process.pid, untilMs: untilMs + REPORT_MS } });
  return loop;
}

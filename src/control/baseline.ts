import { setTimeout as sleep } from 'node:timers/promises';
import { oneLine } from '../base/text.ts';
import { missingProgramText } from '../loop/check-run.ts';
import { timeLeftMs } from '../loop/limits.ts';
import type { Loop } from '../loop/loop.ts';
import { activate, end, isLive, startNotes } from '../loop/loop.ts';
import type { BaselineRequest } from '../proof/baseline.ts';
import type { Place } from '../store/place.ts';
import type { Transaction } from '../store/transaction.ts';
import { transact } from '../store/transaction.ts';
import { isHeldElsewhere, POLL_MS, REPORT_MS, whileStanding } from './judge.ts';

export interface BaselineTerms extends Pick<BaselineRequest, 'timing' | 'known'> {
  timeMs: number;
  cancel?: AbortSignal;
  /** A story's own checks, whose program the story may be about to bring. */
  strict?: string[];
}

export function lacksBaseline(loop: Loop | undefined): loop is Loop {
  return Boolean(loop && isLive(loop) && loop.options.verify?.length && loop.baseline?.kind !== 'taken');
}

/**
 * Takes the loop's baseline, or waits for the process that is taking it.
 * If a check's program is missing, the result says so, and a conversation's loop is blocked.
 */
export async function ensureBaseline(place: Place, terms: BaselineTerms): Promise<string | undefined> {
  const { timeMs, cancel, known, strict = [] } = terms;
  const untilMs = Date.now() + timeMs;
  let loop = await transact(place, (tx) => reserve(tx, untilMs));
  for (; loop === 'busy' && !cancel?.aborted && Date.now() < untilMs; await sleep(POLL_MS)) {
    loop = await transact(place, (tx) => reserve(tx, untilMs));
  }
  if (!loop || loop === 'busy') return undefined;
  const { id, baseline: stage, run } = loop;
  const timing = isUntouched(loop) ? terms.timing : 'late';

  const { takeBaseline, baselineNotes } = await import('../proof/main.ts');
  const isMine = (now: Loop | undefined): now is Loop =>
    now?.id === id && now.baseline?.kind === 'taking' && now.baseline.pid === process.pid;
  const stands = (now: Loop | undefined) => isMine(now) && isLive(now);
  const asked = loop;
  const baseline = await whileStanding(place, stands, cancel, (signal) =>
    takeBaseline(place, asked, {
      timing,
      known,
      allowance: { timeMs: Math.min(untilMs - Date.now(), timeLeftMs(asked, Date.now())), signal },
    }),
  );
  const failure = baseline?.runs.find(
    (it) => it.failure?.missingProgram && !strict.includes(it.command),
  )?.failure;
  const problem =
    failure &&
    `${missingProgramText(failure)} Install it and resume, or resume with --no-baseline if installing it is part of the task.`;
  const notes = baseline && !problem && baselineNotes(place, baseline, loop, strict);

  await transact(place, ({ loop: now, observation, remember, publish }) => {
    if (!isMine(now)) return;
    // One that was cut off, or lacked a program, is taken again.
    const again = stage === undefined ? undefined : ({ kind: 'due' } as const);
    const next: Loop = { ...now, baseline: notes ? { kind: 'taken', notes } : again };
    // A run throws instead, so that a queue parks no story over it. A loop that waits may yet meet another PATH.
    if (problem && !run && now.stage.kind === 'running') return publish(end(next, 'task_blocked', problem));
    const told = run || (observation.kind === 'present' && observation.problem) ? next : withStartNotes(next);
    return told === next ? remember(next) : publish(told);
  });
  return problem;
}

/** The state file is the first thing that a conversation's agent reads. */
export function withStartNotes(loop: Loop): Loop {
  const reason = oneLine(startNotes(loop).join(' '), 1000);
  return reason && loop.state.status === 'active' && !loop.state.reason ? activate(loop, reason) : loop;
}

/** Whether no agent has been at work yet. Kimi lets its agent go on when a hook dies in the baseline. */
function isUntouched({ baseline, stage, run }: Loop): boolean {
  if (baseline?.kind === 'taking') return run !== undefined || stage.kind === 'waiting';
  return baseline?.kind === 'due';
}

/** Returns the loop as it was, if its baseline is now this process's to take. */
function reserve({ loop, nowMs, remember }: Transaction, untilMs: number): Loop | 'busy' | undefined {
  if (!lacksBaseline(loop)) return undefined;
  if (isHeldElsewhere(loop.baseline?.kind === 'taking' ? loop.baseline : undefined, nowMs)) return 'busy';
  remember({ ...loop, baseline: { kind: 'taking', pid: process.pid, untilMs: untilMs + REPORT_MS } });
  return loop;
}

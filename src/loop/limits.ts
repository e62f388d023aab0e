import { durationMs } from '../base/duration.ts';
import { plural, shortHash } from '../base/text.ts';
import type { Halt } from './halt.ts';
import { end, iterationsLeft, type Loop } from './loop.ts';

const DEFAULT_MAX_STAGNANT = 6;
/** New evidence alone is progress for this many times the limit of stagnant iterations. */
const EVIDENCE_ROUNDS = 3;
const REMEMBERED_EVIDENCE = 200;

/** The working tree at the end of an iteration. */
export interface ProgressCheck {
  /** A value that changes with any progress in scope, unless the files could not be read. */
  tree?: string;
  /** Nobody prompted this iteration, so the lack of progress counts against it. */
  unprompted: boolean;
}

/** Uses one iteration, or ends the loop if that would exceed a limit. */
export function spendIteration(before: Loop, nowMs: number, check?: ProgressCheck): Loop {
  const loop = enforceTime(check ? noteProgress(before, check) : before, nowMs);
  if (loop.stage.kind === 'ended') return loop;
  if (iterationsLeft(loop) <= 0) {
    const limit = plural(loop.state.max_iterations, 'iteration');
    return end(loop, 'max_iterations_reached', `Stopped at the limit of ${limit}.`);
  }
  if (stagnantLeft(loop) <= 0) {
    const count = plural(loop.progress?.stagnant ?? 0, 'iteration');
    const last = loop.run?.failure ? ` In the last, ${loop.run.failure}` : '';
    return end(loop, 'max_stagnant_iterations_reached', `Stopped after ${count} without progress.${last}`);
  }
  return { ...loop, state: { ...loop.state, iteration: loop.state.iteration + 1 }, claim: undefined };
}

export function enforceTime(loop: Loop, nowMs: number): Loop {
  const halt = timeHalt(loop, nowMs);
  return halt ? end(loop, halt.stopReason, halt.reason) : loop;
}

export function timeHalt(loop: Loop, nowMs: number): Halt | undefined {
  if (timeLeftMs(loop, nowMs) > 0) return undefined;
  return { stopReason: 'max_time_reached', reason: `Stopped at the time limit of ${loop.options.max_time}.` };
}

export function timeLeftMs({ options, clockStartedAtMs }: Loop, nowMs: number): number {
  return options.max_time ? clockStartedAtMs + durationMs(options.max_time) - nowMs : Infinity;
}

/** How many more iterations without progress end the loop. */
export function stagnantLeft(loop: Loop): number {
  return stagnantLimit(loop) - (loop.progress?.stagnant ?? 0);
}

export function stagnantLimit({ options }: Loop): number {
  return (options.max_stagnant_iterations ?? DEFAULT_MAX_STAGNANT) || Infinity;
}

function noteProgress(loop: Loop, { tree, unprompted }: ProgressCheck): Loop {
  const last = loop.progress;
  const newest = loop.state.evidence.slice(-REMEMBERED_EVIDENCE).map((item) => shortHash(item.slice(0, 500)));
  const known = new Set([...newest.reverse(), ...(last?.evidence ?? [])]);
  const evidence = [...known].slice(0, REMEMBERED_EVIDENCE);
  const hasNewEvidence =
    !loop.options.progress_scope?.length && newest.some((it) => !last?.evidence.includes(it));
  const hasChanged = !last || tree === undefined || tree !== last.tree;
  const unchanged = hasChanged ? 0 : (last.unchanged ?? 0) + Number(unprompted);
  const hasMoved = hasChanged || (hasNewEvidence && unchanged <= EVIDENCE_ROUNDS * stagnantLimit(loop));
  const stagnant = hasMoved ? 0 : last.stagnant + Number(unprompted);
  return { ...loop, progress: { tree, evidence, stagnant, unchanged } };
}

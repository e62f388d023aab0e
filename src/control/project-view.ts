import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { BLOCKED_PATH } from '../base/paths.ts';
import type { Halt } from '../loop/halt.ts';
import { haltOf, type Loop } from '../loop/loop.ts';
import { type NextStep, nextStepText, resumeOf } from '../loop/next-step.ts';
import type { Absent, Present } from '../loop/observe.ts';
import type { QueueView } from '../loop/queue-view.ts';
import type { Andon } from '../store/andon-file.ts';
import type { Ledger } from '../store/ledger.ts';
import { loadLedger } from '../store/ledger-file.ts';
import type { Place } from '../store/place.ts';
import { remedyFile } from '../store/side-file.ts';
import { type Transaction, transact } from '../store/transaction.ts';
import { isRunning } from '../system/process.ts';
import { whyNotAdopted } from './adopt.ts';
import { pulledCord } from './andon.ts';
import { readParked } from './parked.ts';
import { afterQueue } from './queue-next.ts';

/** How a project stands, in no words yet. Reading it writes nothing. */
export interface ProjectView {
  work: Absent | Present | QueueRunView;
  andon?: Andon;
  /** Nothing while an agent is at work, or the state file cannot be used. */
  nextStep?: NextStep;
}

/** The state file says whether a queue's run was stopped, and the ledger what it has proven. */
export interface QueueRunView extends QueueView {
  ledger?: Ledger;
  /** Of the run, while it is alive. */
  pid?: number;
}

export function readProjectView(tx: Transaction): ProjectView {
  const { observation, place } = tx;
  const work = observation.kind === 'queue' ? withLedger(place, observation) : observation;
  const andon = pulledCord(tx);
  return { work, andon, nextStep: andon ? { kind: 'release_cord' } : nextStepFor(tx, work) };
}

export function readWhatNext(tx: Transaction): string | undefined {
  const { nextStep } = readProjectView(tx);
  return nextStep && nextStepText(nextStep);
}

/** A command's answer, with the step that follows from it. */
export async function withNextStep(place: Place, answer: string): Promise<string> {
  const next = await transact(place, readWhatNext);
  return next ? `${answer}\nNext: ${next}` : answer;
}

function withLedger(place: Place, view: QueueView): QueueRunView {
  const stored = loadLedger(place);
  const ledger = stored?.name === view.name ? stored : undefined;
  const stage = ledger?.stage;
  const pid = stage?.kind === 'running' && isRunning(stage.pid, stage.started) ? stage.pid : undefined;
  const ended = stage?.kind === 'running' ? undefined : stage;
  // No edit of the file makes a run done.
  const isFalselyDone = view.halt?.stopReason === 'task_complete' && ended?.kind !== 'finished';
  return { ...view, ledger, pid, halt: isFalselyDone ? undefined : (ended?.outcome ?? view.halt) };
}

function nextStepFor(tx: Transaction, work: ProjectView['work']): NextStep | undefined {
  const { place } = tx;
  if (work.kind === 'absent') return work.foreignWorkflow ? undefined : withoutStateFile(place);
  if (work.problem) return undefined;
  if (work.kind === 'present') return afterLoop(tx, work.loop);
  return work.pid ? undefined : afterRunOf(place, work.ledger, work.halt);
}

/** A queue's run goes on from its ledger. A single task's is gone. */
function withoutStateFile(place: Place): NextStep {
  const ledger = loadLedger(place);
  return !ledger || ledger.stage.kind === 'finished' ? { kind: 'start_task' } : afterRunOf(place, ledger);
}

function afterLoop(tx: Transaction, loop: Loop): NextStep | undefined {
  const { place } = tx;
  if (loop.stage.kind === 'running') return undefined;
  if (loop.stage.kind === 'waiting' && !loop.run && !whyNotAdopted(tx))
    return { kind: 'adopt_in_kimi', project: place.project };
  const ledger = loop.run && loadLedger(place);
  if (ledger && isItemOf(ledger, loop)) return afterRunOf(place, ledger);
  if (haltOf(loop)?.stopReason === 'task_complete') return { kind: 'look_over', what: 'changes' };
  const resume = resumeOf(loop);
  if (!loop.run) return resume;
  // Only a blocker that the run has accepted gets a note to answer in.
  const hasBlocker = resume.hasBlocker && existsSync(join(place.project, BLOCKED_PATH));
  return { ...resume, hasBlocker, afterError: remedyFile(place).load() };
}

/** A queue that stops or dies in the middle of an item in the checkout leaves that item's loop in the state file. */
function isItemOf({ stage, underway, passed }: Ledger, { id, task }: Loop): boolean {
  if (stage.kind !== 'running') return stage.lastLoopId === id;
  return [...underway.map(({ item }) => item), ...passed].some((item) => item.task === task);
}

function afterRunOf(place: Place, ledger: Ledger | undefined, halt?: Halt): NextStep {
  return afterQueue(place, ledger, ledger ? readParked(place, ledger.name) : [], halt);
}

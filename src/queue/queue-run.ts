import { type Mutex, newMutex } from '../base/async.ts';
import { durationMs } from '../base/duration.ts';
import type { CommandFailure } from '../loop/claim.ts';
import type { Options } from '../loop/options.ts';
import { runCommands } from '../proof/run-checks.ts';
import { DEFAULT_RUN_OPTIONS } from '../run/begin.ts';
import type { RunHost } from '../run/context.ts';
import type { Emit } from '../run/events.ts';
import type { QueueRequest } from '../store/ledger.ts';
import type { Place } from '../store/place.ts';
import { asCommit } from './commit.ts';
import { type Delivery, leftInPlace } from './delivery.ts';
import { type OpenLedger, openLedger } from './open-ledger.ts';
import type { Checkout } from './repository.ts';
import type { Source } from './source.ts';
import type { StateView } from './state-view.ts';

/** What it takes to tidy up after a queue's run, also one that has died. */
export interface QueueContext {
  place: Place;
  emit: Emit;
  source: Source;
  delivery: Delivery;
  ledger: OpenLedger;
  /** The ref that commits go to, unless HEAD is detached. */
  branch?: string;
  /** Held to change the project's checkout, or its branches and worktrees, which git does not lock for us. */
  inRepository: Mutex;
}

/** One run through a queue: what all its items share. */
export interface QueueRun extends QueueContext {
  request: QueueRequest;
  /** Flags over settings, as they were at the start. */
  options: Options;
  deadlineMs: number;
  view: StateView;
  /** Lets one item at a time land. */
  inTurn: Mutex;
}

export function queueContext(
  { place, emit }: Pick<RunHost, 'place' | 'emit'>,
  source: Source,
  request: QueueRequest,
  branch?: string,
): QueueContext {
  const delivery = request.queue.commit ? asCommit : leftInPlace;
  return {
    place,
    emit,
    source,
    delivery,
    branch,
    ledger: openLedger(place, source, emit),
    inRepository: newMutex(),
  };
}

export function checkoutOf({ source, ledger }: QueueContext, folder: string): Checkout {
  return { folder, ownFiles: source.paths, spared: ledger.read().spared };
}

export function commandTimeoutMs({ options, request }: QueueRun): number {
  return durationMs(options.check_timeout ?? request.options.hardTimeout ?? DEFAULT_RUN_OPTIONS.hardTimeout);
}

/** The first of `commands` that fails, each run once. */
export async function firstFailure(
  run: QueueRun,
  place: Place,
  commands: string[],
  signal: AbortSignal,
): Promise<CommandFailure | undefined> {
  const result = await runCommands(place, [...new Set(commands)], commandTimeoutMs(run), signal);
  return Array.isArray(result) ? undefined : result;
}

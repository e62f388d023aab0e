import { existsSync } from 'node:fs';
import { durationMs } from '../base/duration.ts';
import { checkClaim, decideAndCheck, judge } from '../control/judge.ts';
import type { Findings, Question, Verdict } from '../loop/decide.ts';
import type { Halt, Loop } from '../loop/loop.ts';
import { stopFile } from '../store/place.ts';
import type { Transaction } from '../store/transaction.ts';
import { loadTrees } from '../store/tree-file.ts';
import { progressDigest, readTree } from '../system/tree-snapshot.ts';
import {
  agentsChanges,
  type IterationLog,
  MAX_FAILURES,
  type RunContext,
  STOP_FILE_HALT,
  wholeTree,
} from './context.ts';
import { beginPhase } from './phase.ts';
import { runReview } from './review.ts';

/** Judges what a work phase has left, through checks, review and delivery as far as it gets. */
export async function judgeWork(context: RunContext, log: IterationLog): Promise<Loop> {
  const { place, guard, assignment } = context;
  const { id, options } = guard.own().loop;
  const scope = options.progress_scope;
  const tree = await (scope?.length
    ? guard.watch((signal) => readTree(place.project, scope, signal))
    : wholeTree(context));
  const start = loadTrees(place, 'start', id);
  const isUnchanged = (await agentsChanges(context, start?.inScope, tree, scope))?.length === 0;
  const known = {
    progress: { tree: progressDigest(tree), unprompted: true },
    isUnchanged,
    queue: assignment,
  };
  const checkTimeMs = (loop: Loop) => durationMs(loop.options.check_timeout ?? context.options.hardTimeout);

  const step = (tx: Transaction, findings: Findings) => {
    const own = guard.own(tx);
    const facts = { ...known, ...findings, halt: reasonToHalt(context, log) };
    return { ...judge(tx, own, facts, checkTimeMs(own.loop)), damage: own.problem };
  };
  const answer = async ({ about, loop }: Question, { checks }: Findings): Promise<Findings> => {
    beginPhase(context, log, about === 'delivery' ? 'commit' : about);
    switch (about) {
      case 'checks':
        return guard.watch((signal) => checkClaim(place, loop, checkTimeMs(loop), signal));
      case 'review':
        return runReview(context, log, start?.whole, { checks, isUnchanged });
      case 'delivery':
        return {
          delivery: (await guard.watch(async (signal) => assignment?.deliver(loop, signal))) ?? {
            kind: 'delivered',
          },
        };
    }
  };

  const { loop, damage } = await decideAndCheck<Verdict & { damage?: string }>(place, step, answer);
  if (damage && loop.state.stop_reason !== 'task_blocked')
    log.failure ??= { outcome: 'state_invalid', cause: damage };
  return loop;
}

function reasonToHalt({ place, failures }: RunContext, { failure }: IterationLog): Halt | undefined {
  if (existsSync(stopFile(place))) return STOP_FILE_HALT;
  if (failures < MAX_FAILURES) return undefined;
  return {
    stopReason: 'max_consecutive_failures_reached',
    reason: `Stopped after failures in a row. The last: ${failure?.cause}.`,
  };
}

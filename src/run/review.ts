import { existsSync } from 'node:fs';
import { ResumableError } from '../base/error.ts';
import { checksOf } from '../loop/checks.ts';
import type { PassedChecks } from '../loop/claim.ts';
import type { Findings } from '../loop/decide.ts';
import { lostWorkText } from '../loop/lost-work.ts';
import { reviewPrompt } from '../prompt/review-prompts.ts';
import { bullets, note } from '../prompt/template.ts';
import { mainPlace, stopFile } from '../store/place.ts';
import { siteOf } from '../store/site.ts';
import { describeError } from '../system/describe-error.ts';
import { checkpoint, withoutQueueFiles } from './checkpoints.ts';
import { MAX_FAILURES, type RunContext } from './context.ts';
import { boundedDiff, diffOfWork, readMaterial } from './material.ts';
import { callInPhase, countFailure, overBudget } from './phase.ts';
import { openReviewCopy } from './review-copy.ts';

/** Has a fresh context judge the claim or blocker that stands. A review that fails gives no verdict. */
export async function runReview(context: RunContext, checks: PassedChecks | undefined): Promise<Findings> {
  const { place, guard, options, team, log } = context;
  const { loop } = guard.own();
  const look = await checkpoint(context, loop.id, loop.state.iteration);
  const { patch, notes: lacking = [] } = (await context.assignment?.forReview()) ?? {};
  const diff =
    patch === undefined
      ? await diffOfWork(look && { ...look, work: withoutQueueFiles(context, look.work) })
      : boundedDiff(patch, siteOf(place).root ?? place.project);
  const notes = [
    ...lacking,
    context.lost && note('review-lost-work', { items: bullets(lostWorkText(context.lost)) }),
    log.failure?.outcome === 'review_failed' && note('review-void', { problem: log.failure.cause }),
  ];
  const copy = await guard.watch((signal) =>
    openReviewCopy(place, options, checksOf(loop), signal).catch((error) => {
      throw new ResumableError(
        `The reviewer has no copy to work in. ${describeError(error)}`,
        'Put that right or add --no-review',
      );
    }),
  );
  const reading = () => readMaterial(mainPlace(place).project, options);
  const terms = copy.termsFor(() => reviewPrompt(loop, { diff, reading: reading(), checks, notes }));
  // The copy changes before the next review, and Kimi would keep what it has read of it.
  const outcome = await callInPhase(context, terms).finally(team.reviewer.agent.close);
  if (guard.own().loop.state.status !== loop.state.status) return {};

  const read = 'cause' in outcome ? { problem: outcome.cause } : copy.readVerdict(loop.options.accept);
  if (read && 'review' in read) {
    [log.review, log.failure, context.failures] = [read.review, undefined, 0];
    return read;
  }
  if (!read && (log.isReviewCutOff || overBudget(context) || existsSync(stopFile(place)))) return {};
  const cause = read?.problem ?? 'the reviewer wrote no verdict';
  countFailure(context, 'review_failed', { kind: 'cause' in outcome ? outcome.kind : 'failed', cause });
  if (context.failures < MAX_FAILURES) context.emit({ type: 'retry', cause, wait_ms: 0 });
  return {};
}

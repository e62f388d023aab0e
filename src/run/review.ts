import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { REVIEW_PATH } from '../base/paths.ts';
import { listSome } from '../base/text.ts';
import { inScope } from '../checkpoint/progress.ts';
import type { Findings } from '../loop/decide.ts';
import { lostWorkText } from '../loop/lost-work.ts';
import { readReview } from '../loop/review.ts';
import { type ReviewMaterial, reviewPrompt } from '../prompt/run-prompts.ts';
import { bullets, note } from '../prompt/template.ts';
import { stopFile } from '../store/place.ts';
import { readIfPresent } from '../system/files.ts';
import { agentsOwn, checkpoint } from './checkpoints.ts';
import { MAX_FAILURES, type RunContext } from './context.ts';
import { boundedDiff, diffOfWork, readMaterial } from './material.ts';
import { callInPhase, countFailure, overBudget } from './phase.ts';

type Known = Pick<ReviewMaterial, 'checks' | 'isUnchanged'>;

/** Has a fresh context judge the claim or blocker that stands. A review that is void gives no verdict. */
export async function runReview(context: RunContext, known: Known): Promise<Findings> {
  const { place, guard, options, log } = context;
  const reportFile = join(place.project, REVIEW_PATH);
  const discard = () => rmSync(reportFile, { force: true, recursive: true });
  const { loop } = guard.own();
  const look = () => checkpoint(context, loop.id, loop.state.iteration);
  const before = await look();
  const { patch, notes: lacking = [] } = (await context.assignment?.forReview()) ?? {};
  const diff =
    patch === undefined
      ? await diffOfWork(before && { ...before, work: agentsOwn(context, before.work) })
      : boundedDiff(patch);
  const notes = [
    ...lacking,
    ...(context.lost ? [note('review-lost-work', { items: bullets(lostWorkText(context.lost)) })] : []),
  ];
  const voided = log.failure?.outcome === 'review_failed' ? log.failure.cause : undefined;
  const prompt = () => {
    // A verdict that is there already was not written by this reviewer.
    discard();
    return reviewPrompt(loop, readMaterial((place.main ?? place).project, options), {
      ...known,
      diff,
      voided,
      notes,
    });
  };

  const failure = await callInPhase(context, { phase: 'review', prompt, reportFile });
  const bytes = readIfPresent(reportFile);
  discard();
  const changed = inScope(agentsOwn(context, (await look())?.changes ?? [])).map(({ path }) => path);
  const asVoid = (cause: string): Findings => {
    countFailure(context, 'review_failed', { kind: failure?.kind ?? 'failed', cause });
    if (context.failures < MAX_FAILURES) context.emit({ type: 'retry', cause, wait_ms: 0 });
    return changed.length > 0 ? { checks: undefined } : {};
  };
  const now = guard.own().loop;
  if (changed.length > 0)
    return asVoid(`the working tree changed during the review (${listSome(changed, 3)})`);
  if (now.state.status !== loop.state.status) return asVoid('the state file changed during the review');
  if (failure) return asVoid(failure.cause);
  if (!bytes && (log.isReviewCutOff || overBudget(context) || existsSync(stopFile(place)))) return {};
  if (!bytes) return asVoid('the reviewer wrote no verdict');
  const read = readReview(bytes);
  if ('problem' in read) return asVoid(`the verdict cannot be used: ${read.problem}`);

  [log.review, log.failure, context.failures] = [read.review, undefined, 0];
  return read;
}

import { REVIEW_COMMAND } from '../../hooks/rules.ts';
import { type ClaimInReview, claimInReview, isReviewUnderWay } from '../loop/claim.ts';
import { type Loop, withoutReview } from '../loop/loop.ts';
import { contentDigest } from '../snapshot/digest.ts';
import type { Place } from '../store/place.ts';
import { readLoop, transact } from '../store/transaction.ts';
import { isRunning } from '../system/process.ts';
import { holdStop } from './background.ts';
import { spawnDetached } from './detached.ts';

/**
 * Starts the review of a claim unless that has begun, and holds the stop for it. Returns the claim with its outcome,
 * or without one if the hook's time is up or the user has typed into the `session`. Nothing if it was withdrawn.
 */
export async function awaitReview(
  place: Place,
  untilMs: number,
  session?: string,
): Promise<ClaimInReview | undefined> {
  const begun = claimInReview(readLoop(place).loop);
  if (!begun) return undefined;
  const isSame = (loop: Loop) => claimInReview(loop)?.sinceMs === begun.sinceMs;
  const started =
    !begun.reviewer && spawnDetached('dist/omk-ralph.cjs', [REVIEW_COMMAND], { cwd: place.project });
  const isAlive = (loop: Loop) => {
    const reviewer = claimInReview(loop)?.reviewer ?? (started ? { pid: started } : undefined);
    return reviewer !== undefined && isRunning(reviewer.pid, reviewer.started);
  };
  await holdStop(place, session, untilMs, (loop) => isSame(loop) && isReviewUnderWay(loop) && isAlive(loop));

  return transact(place, ({ loop, remember, waitFor }) => {
    const claim = claimInReview(loop);
    if (!loop || !claim || !isSame(loop)) return undefined;
    if (isReviewUnderWay(loop) && isAlive(loop)) return claim;
    const { review, tree, whyUnreviewed = "the reviewer's process ended without a verdict." } = claim;
    // The user may have gone on working. That costs a run of the checks, and not another review.
    const isStale = tree !== undefined && tree !== waitFor('content', () => contentDigest(place));
    if (isStale) remember(withoutReview(loop));
    return review
      ? { ...claim, review: { ...review, ...(isStale && { isStale }) } }
      : { ...claim, whyUnreviewed };
  });
}

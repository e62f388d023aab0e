import { REVIEW_COMMAND } from '../../hooks/rules.ts';
import { claimInReview, isReviewUnderWay } from '../loop/claim.ts';
import type { Loop } from '../loop/loop.ts';
import type { Place } from '../store/place.ts';
import { readLoop, transact } from '../store/transaction.ts';
import { isRunning } from '../system/process.ts';
import { holdStop } from './background.ts';
import { leaveProcess } from './leave-process.ts';

/**
 * Starts the review of a claim unless that has begun, and holds the stop for it. Returns whether it is still under way,
 * since the hook's time is up or the user has typed something into the `session`.
 */
export async function awaitReview(place: Place, untilMs: number, session?: string): Promise<boolean> {
  const { loop } = readLoop(place);
  const { sinceMs, reviewer } = claimInReview(loop) ?? {};
  const isAwaited = (now: Loop | undefined) =>
    isReviewUnderWay(now) && claimInReview(now)?.sinceMs === sinceMs;
  if (!isAwaited(loop)) return false;
  const own = reviewer
    ? undefined
    : leaveProcess('dist/omk-ralph.cjs', [REVIEW_COMMAND], { cwd: place.project });
  const isAlive = (now: Loop | undefined) => {
    const { pid = own, started } = claimInReview(now)?.reviewer ?? {};
    return pid !== undefined && isRunning(pid, started);
  };
  await holdStop(place, session, untilMs, (now) => isAwaited(now) && isAlive(now));

  return transact(place, ({ loop: now, remember }) => {
    const claim = claimInReview(now);
    if (!now || !claim || !isAwaited(now)) return false;
    if (isAlive(now)) return true;
    remember({
      ...now,
      claim: { ...claim, whyUnreviewed: "the reviewer's process ended without a verdict." },
    });
    return false;
  });
}

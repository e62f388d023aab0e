import { chooseReviewer } from '../agent/team.ts';
import { lookAtWork } from '../checkpoint/record.ts';
import { runWhile } from '../control/judge.ts';
import { checksOf } from '../loop/checks.ts';
import { type ClaimInReview, claimInReview } from '../loop/claim.ts';
import { timeLeftMs } from '../loop/limits.ts';
import { type Loop, withSpent } from '../loop/loop.ts';
import { lostWorkText } from '../loop/lost-work.ts';
import { addSpent, budgetHalt, type Spent } from '../loop/usage.ts';
import { reviewPrompt } from '../prompt/review-prompts.ts';
import { bullets, note } from '../prompt/template.ts';
import { contentDigest } from '../snapshot/digest.ts';
import { readLoop, transact } from '../store/transaction.ts';
import { describeError } from '../system/describe-error.ts';
import { attempt } from '../system/files.ts';
import { thisProcess } from '../system/process.ts';
import { withAgentSettings } from './agent-options.ts';
import { DEFAULT_RUN_OPTIONS } from './begin.ts';
import type { RunHost } from './context.ts';
import { diffOfWork, readMaterial } from './material.ts';
import { obtainReview, openReviewCopy } from './review-copy.ts';
import { inSandbox } from './sandboxed.ts';

/** A conversation is held meanwhile, and its claim can stand without a review. */
const MAX_WAIT = '5m';

/** Reviews a conversation's claim, in the process that the hook has started for it. It ends when the claim does. */
export async function reviewClaim(host: RunHost): Promise<void> {
  const { place, interrupt } = host;
  const begun = await transact(place, ({ loop, remember }) => {
    const claim = claimInReview(loop);
    if (!loop || !claim || claim.reviewer) return undefined;
    remember({ ...loop, claim: { ...claim, reviewer: thisProcess() } });
    return loop;
  });
  if (!begun) return;
  const isOurs = (loop: Loop | undefined) => claimInReview(loop)?.reviewer?.pid === process.pid;
  const change = (fields: (claim: ClaimInReview) => Partial<ClaimInReview>, spent?: Spent) =>
    transact(place, ({ record, remember }) => {
      if (record?.id !== begun.id) return;
      const claim = isOurs(record) && claimInReview(record);
      const loop = claim ? { ...record, claim: { ...claim, ...fields(claim) } } : record;
      remember(spent ? withSpent(loop, spent) : loop);
    });
  const onUsage = (more: Spent) =>
    void change(({ spent }) => ({ spent: addSpent(spent, more) }), more).catch(() => {});

  const tree = claimInReview(begun)?.checks?.receipt.tree ?? (await contentDigest(place));
  const outcome = await runWhile(place, isOurs, interrupt, (signal) =>
    review({ ...host, interrupt: signal }, begun, onUsage).catch((error) => ({
      whyUnreviewed: describeError(error),
    })),
  );
  if (outcome) await change(() => ({ ...outcome, tree }));
}

async function review(host: RunHost, loop: Loop, onUsage: (spent: Spent) => void) {
  // The settings as they were at the loop's start, which the agent has had no say in.
  const options = { ...DEFAULT_RUN_OPTIONS, ...withAgentSettings(host.place, loop.options, {}) };
  return inSandbox(host, options, async ({ place, sandboxing, interrupt: signal, emit }) => {
    const reviewer = (await chooseReviewer(host.chooseAgent, options))();
    // Outside a sandbox the reviewer may only read, since the user has approved none of its commands.
    const onlyReads = !sandboxing.name && reviewer.agent.guard !== 'none';
    const look = await lookAtWork(place, loop.id, signal).catch(() => undefined);
    const prompt = reviewPrompt(loop, {
      diff: await diffOfWork(look),
      reading: readMaterial(place.project, options),
      checks: claimInReview(loop)?.checks,
      notes: [
        look?.lost && note('review-lost-work', { items: bullets(lostWorkText(look.lost)) }),
        onlyReads && note('review-only-reads'),
      ],
    });
    return obtainReview(reviewer, () => openReviewCopy(place, options, checksOf(loop), signal), {
      ...options,
      name: `${loop.state.iteration}-review`,
      prompt,
      accept: loop.options.accept,
      deny: loop.options.deny,
      onlyReads: !sandboxing.name,
      maxWait: MAX_WAIT,
      mustYield: () => timeLeftMs(loop, Date.now()) <= 0,
      isSpent: () => Boolean(attempt(() => budgetHalt(loop.options, readLoop(place).record?.spentOfBudget))),
      onUsage,
      signal,
      emit,
    });
  });
}

import type { Claim, Receipt, Refusal } from '../../loop/claim.ts';
import type { Loop, Run, Stage } from '../../loop/loop.ts';
import type { Review } from '../../loop/review.ts';

/** Version 1 of a record. test/release/ holds real ones. */
interface RecordV1 extends Omit<Loop, 'stage' | 'claim' | 'run' | 'messages' | 'heard'> {
  phase: Stage;
  checker?: { pid: number; untilMs: number };
  refusal?: Refusal;
  receipt?: Receipt;
  /** Messages that came after those of `run`. */
  steering?: string[];
  /** `unheard` are the last of `messages`. */
  run?: Run & { messages?: string[]; unheard?: string[]; revise?: Review; options: { review?: boolean } };
}

export function migrateRecord(old: RecordV1): Loop {
  const { phase: stage, checker, refusal, receipt, steering = [], run: oldRun, ...rest } = old;
  const claim: Claim | undefined =
    (receipt && { kind: 'proven', receipt }) ??
    (checker && { kind: 'checking', ...checker }) ??
    (refusal && !isAboutGit(refusal) ? { kind: 'refused', refusal } : undefined);
  const { messages = [], unheard = [], revise, ...run } = oldRun ?? {};
  const belongsToRun = oldRun && !('owner' in stage && !stage.owner.isRun);
  const isDone = stage.kind === 'ended' && stage.stopReason === 'task_complete';
  const shipped: Review = { decision: 'SHIP', assessment: '', feedback: '', evidence: [] };
  const isReviewed = belongsToRun && oldRun.options.review;
  return {
    ...rest,
    ...(isReviewed === false && belongsToRun && { options: { ...rest.options, review: false } }),
    review: isDone ? (isReviewed ? shipped : undefined) : revise,
    stage,
    claim,
    run: belongsToRun ? (run as Run) : undefined,
    messages: [...messages, ...steering],
    heard: Math.max(0, messages.length - unheard.length),
  };
}

/** That release also sent an agent back over what it had done with git. */
function isAboutGit(refusal: Refusal): boolean {
  return (
    refusal.kind === 'not_landed' && ['git', 'unfinished', 'rewound', 'left-out'].includes(refusal.cause)
  );
}

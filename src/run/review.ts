import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { contentDigest } from '../checks/receipt.ts';
import { REVIEW_PATH, type Review, readReview } from '../loop/review.ts';
import { type ReviewMaterial, reviewPrompt } from '../prompt/run-prompts.ts';
import { readIfPresent } from '../store/files.ts';
import { readMaterial } from './material.ts';
import { type Failure, type Rig, runPhase, type Trace } from './phase.ts';

export type ReviewResult =
  | { kind: 'valid'; review: Review; trace: Trace }
  | { kind: 'void'; failure: Failure; hasChangedTree: boolean };

/** Has a fresh context judge the claim or blocker that stands. */
export async function runReview(rig: Rig, material: ReviewMaterial): Promise<ReviewResult> {
  const { hold, options } = rig;
  const { project } = hold.place;
  const reportFile = join(project, REVIEW_PATH);
  const discard = () => rmSync(reportFile, { force: true, recursive: true });
  const { loop } = hold.sight();
  const treeBefore = contentDigest(project);
  const trace: Trace = { tools: {} };
  const prepare = () => {
    // A verdict that is there already was not written by this reviewer.
    discard();
    return reviewPrompt(loop, readMaterial(project, options), material);
  };

  const failure = await runPhase(rig, { phase: 'review', prepare, reportFile, trace });
  const bytes = readIfPresent(reportFile);
  discard();
  const hasChangedTree = contentDigest(project) !== treeBefore;
  const voided = (cause: string): ReviewResult => ({
    kind: 'void',
    failure: { ...failure, cause },
    hasChangedTree,
  });
  if (hasChangedTree) return voided('the review changed the working tree');
  if (hold.sight().loop.state.status !== loop.state.status)
    return voided('the state file changed during the review');
  if (failure) return voided(failure.cause);
  if (!bytes) return voided('the reviewer wrote no verdict');
  const read = readReview(bytes);
  return 'review' in read
    ? { kind: 'valid', review: read.review, trace }
    : voided(`the verdict cannot be used: ${read.problem}`);
}

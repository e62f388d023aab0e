import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { REVIEW_PATH } from '../base/paths.ts';
import { listSome } from '../base/text.ts';
import { type Review, readReview } from '../loop/review.ts';
import { type ReviewMaterial, reviewPrompt } from '../prompt/run-prompts.ts';
import { readIfPresent } from '../system/files.ts';
import { readTree } from '../system/tree-snapshot.ts';
import { agentsChanges } from './assignment.ts';
import { readMaterial } from './material.ts';
import { type Failure, type Rig, runPhase, type Trace } from './phase.ts';

export type ReviewResult =
  { kind: 'valid'; review: Review } | { kind: 'void'; failure: Failure; hasChangedTree: boolean };

/** Has a fresh context judge the claim or blocker that stands. */
export async function runReview(rig: Rig, material: ReviewMaterial, trace: Trace): Promise<ReviewResult> {
  const { hold, options } = rig;
  const { project } = hold.place;
  const reportFile = join(project, REVIEW_PATH);
  const discard = () => rmSync(reportFile, { force: true, recursive: true });
  const { loop } = hold.observation();
  const treeBefore = readTree(project);
  const prepare = () => {
    // A verdict that is there already was not written by this reviewer.
    discard();
    return reviewPrompt(loop, readMaterial(project, options), material);
  };

  const failure = await runPhase(rig, { phase: 'review', prepare, reportFile, trace });
  const bytes = readIfPresent(reportFile);
  discard();
  const changed = agentsChanges(project, treeBefore, readTree(project), rig.assignment);
  const hasChangedTree = changed.length > 0;
  const voided = (cause: string): ReviewResult => ({
    kind: 'void',
    failure: { ...failure, cause },
    hasChangedTree,
  });
  if (hasChangedTree) return voided(`the working tree changed during the review (${listSome(changed, 3)})`);
  if (hold.observation().loop.state.status !== loop.state.status)
    return voided('the state file changed during the review');
  if (failure) return voided(failure.cause);
  if (!bytes) return voided('the reviewer wrote no verdict');
  const read = readReview(bytes);
  return 'review' in read
    ? { kind: 'valid', review: read.review }
    : voided(`the verdict cannot be used: ${read.problem}`);
}

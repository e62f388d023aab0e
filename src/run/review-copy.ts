import { join } from 'node:path';
import { type AgentCall, callAgent, type Trace } from '../agent/call.ts';
import { agentCommands, describeRefusal, type Role } from '../agent/team.ts';
import { REVIEW_PATH } from '../base/paths.ts';
import { updateCopy } from '../copy/copy.ts';
import type { RunOptions } from '../loop/loop.ts';
import { type Review, readReview } from '../loop/review.ts';
import { note } from '../prompt/template.ts';
import { mainPlace, type Place, placeOf } from '../store/place.ts';
import { keepScreenshots } from '../store/screenshots.ts';
import { readIfPresent, removeTree, writeAtomic } from '../system/files.ts';

const MAX_TRIES = 3;

export type ReviewCopy = Awaited<ReturnType<typeof openReviewCopy>>;

/** Brings the loop's copy up to date for a reviewer, who then cannot change the work. It may run the `checks` there. */
export async function openReviewCopy(
  original: Place,
  options: RunOptions,
  checks: string[],
  signal: AbortSignal,
) {
  const site = await updateCopy(original, {
    signal,
    commands: [...checks, ...agentCommands(options)],
    isForAgent: true,
  });
  const place: Place = { ...placeOf(site.folder, original.home), main: mainPlace(original), site };
  const reportFile = join(place.project, REVIEW_PATH);
  return {
    /** For the call of the reviewer. */
    termsFor: (prompt: () => string) => ({
      phase: 'review' as const,
      place,
      reportFile,
      prompt() {
        // It has all of a task that the prompt cuts.
        writeAtomic(place.stateFile, readIfPresent(original.stateFile) ?? '', { fsync: false });
        // A verdict that is there already was not written by this reviewer.
        removeTree(reportFile);
        return site.redirect(prompt());
      },
    }),
    /** Nothing if there is none. */
    readVerdict(accept?: string[]): { review: Review } | { problem: string } | undefined {
      const bytes = readIfPresent(reportFile);
      const read = bytes && readReview(bytes, accept);
      if (!read || 'problem' in read)
        return read && { problem: `the verdict cannot be used: ${read.problem}` };
      const { evidence, criteria = [] } = read.review;
      const screenshots = keepScreenshots(place, [...evidence, ...criteria.map((it) => it.evidence)]);
      return { review: { ...read.review, ...(screenshots && { screenshots }) } };
    },
  };
}

type ReviewCall = Omit<AgentCall, 'phase' | 'place' | 'reportFile' | 'prompt'> & {
  prompt: string;
  accept?: string[];
};

/** For a review that is no phase of a run's task, and so can be done without. */
export async function obtainReview(
  reviewer: Role,
  openCopy: () => Promise<ReviewCopy>,
  call: ReviewCall,
): Promise<{ review?: Review; whyUnreviewed?: string; trace: Trace }> {
  for (let [tries, voided] = [1, '']; ; tries++) {
    const copy = await openCopy();
    const terms = copy.termsFor(() => call.prompt + voided);
    const outcome = await callAgent(reviewer, { ...call, ...terms }).finally(reviewer.agent.close);
    const { trace } = outcome;
    const read = copy.readVerdict(call.accept) ?? { problem: 'the reviewer wrote no verdict' };
    if ('review' in read) return { ...read, trace };
    if (outcome.kind === 'at_limit') return { whyUnreviewed: 'a limit was reached first.', trace };
    if (outcome.kind === 'login_error' || outcome.kind === 'fatal') {
      const { problem, remedy } = describeRefusal(reviewer.agent, outcome);
      return { whyUnreviewed: `${problem} ${remedy}.`, trace };
    }
    const problem = 'cause' in outcome ? outcome.cause : read.problem;
    const mayPass = outcome.kind === 'finished' || outcome.kind === 'failed';
    if (!mayPass || tries === MAX_TRIES || call.signal.aborted)
      return { whyUnreviewed: `${problem}.`, trace };
    voided = `\n\n${note('review-void', { problem })}`;
  }
}

import reviewTemplate from '../../prompts/run/review.md';
import { clip, listSome, oneLine } from '../base/text.ts';
import type { PassedChecks } from '../loop/claim.ts';
import { decisionText, withDecisions } from '../loop/decisions.ts';
import { type Loop, summaryOf } from '../loop/loop.ts';
import { proofDetails, proofText, storedAssurance } from '../loop/proof.ts';
import { gapsOf } from '../loop/state.ts';
import { messagesNote, type Notes, startNote, taskText } from './loop-notes.ts';
import { earlierReview, MESSAGES_LENGTH, type Reading, readingNotes, TASK_LENGTH } from './run-prompts.ts';
import { bullets, fill, note, paragraphs } from './template.ts';

const SHOWN_DECISIONS = 20;

export interface ReviewMaterial {
  diff: string;
  reading: Reading;
  checks?: PassedChecks;
  /** More paragraphs. */
  notes: Notes;
}

/** For a claim, or a run's blocker. */
export function reviewPrompt(loop: Loop, { diff, reading, checks, notes }: ReviewMaterial): string {
  const { status, blocker_reason = '' } = loop.state;
  const accept = (loop.options.accept ?? []).map((text, index) => `C${index + 1}. ${text}`);
  const isBlocker = status === 'blocked';
  return fill(reviewTemplate, {
    task: taskText(loop.task, TASK_LENGTH),
    notes: paragraphs([
      accept.length > 0 && note('review-accept', { items: accept.join('\n') }),
      messagesNote(loop.messages, MESSAGES_LENGTH),
      ...readingNotes(reading),
      ...(checks?.runs.length ? checkNotes(checks) : [note('review-no-checks')]),
      startNote(loop),
      isBlocker && loop.lastFailure && note('review-last-failure', { summary: loop.lastFailure.summary }),
      ...workersNotes(loop),
      ...notes,
    ]),
    diff,
    question: isBlocker
      ? note('review-blocker', { blocker: clip(blocker_reason, 2000) })
      : note('review-claim'),
  });
}

/** For all the stories of the plan in `spec`. */
export function planReviewPrompt(spec: string, { diff, reading, notes }: ReviewMaterial): string {
  return fill(reviewTemplate, {
    task: spec,
    notes: paragraphs([...readingNotes(reading), ...notes]),
    diff,
    question: note('review-plan'),
  });
}

function checkNotes({ runs, changedTests, receipt }: PassedChecks): Notes {
  const assurance = storedAssurance(receipt.commands, receipt);
  const { proof, caveats } = assurance;
  return [
    ...runs.map(({ command, outputTail, failure }) =>
      note(failure ? 'review-check-excused' : 'review-check', { command, outputTail }),
    ),
    note('review-result', {
      said: proofText(assurance),
      shown: proofDetails({ ...assurance, caveats: [] }).join(''),
    }).trim(),
    changedTests.length > 0 && note('review-changed-tests', { files: listSome(changedTests, 100) }),
    caveats.length > 0 &&
      note(proof === 'checks' ? 'review-caveats' : 'review-doubts', { items: bullets(caveats) }),
  ];
}

/** What the worker knows against its own work. Its summary comes only as its reply to a review. */
function workersNotes(loop: Loop): Notes {
  const { no_change_justification: justification } = loop.state;
  const gaps = gapsOf(loop.state);
  const decisions = (withDecisions(loop).decisions ?? []).slice(-SHOWN_DECISIONS).map(decisionText);
  return [
    justification && note('review-no-change', { justification: clip(justification, 2000) }),
    gaps.length > 0 && note('review-gaps', { items: bullets(gaps) }),
    decisions.length > 0 && note('review-decisions', { items: bullets(decisions) }),
    earlierReview(loop),
    loop.review && note('review-reply', { reply: oneLine(summaryOf(loop), 2000) }),
  ];
}

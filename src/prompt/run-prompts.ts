import blockedTemplate from '../../prompts/run/blocked.md';
import parkedTemplate from '../../prompts/run/parked.md';

import workTemplate from '../../prompts/run/work.md';
import { clip, oneLine } from '../base/text.ts';
import type { FailedCheck } from '../loop/assurance.ts';
import { refusalOf } from '../loop/claim.ts';
import { isAndon, type Loop, reasonOf, startNotes } from '../loop/loop.ts';
import { nextStepText, resumeOf } from '../loop/next-step.ts';
import type { Present } from '../loop/observe.ts';
import { failureLines } from '../loop/proof.ts';
import type { Review } from '../loop/review.ts';
import type { ParkedItem } from '../store/parked-file.ts';
import {
  limitNotes,
  messagesNote,
  type Notes,
  positionNote,
  refusalNotes,
  reviewText,
  standingNotes,
  startNote,
  taskText,
  termsNotes,
} from './loop-notes.ts';
import { bullets, fill, note, paragraphs } from './template.ts';

/** A fresh context has seen nothing of the task, so it gets more than a conversation does. */
export const TASK_LENGTH = 32_000;
export const MESSAGES_LENGTH = 16_000;
const SHOWN_OUTPUT_LINES = 20;

export interface Excerpt {
  path: string;
  text: string;
  isCut: boolean;
}

export interface Reading {
  sources: Excerpt[];
  rules: Excerpt[];
}

/** `more` are further paragraphs. */
export function workPrompt(own: Present, reading: Reading, isGuarded: boolean, more: string[] = []): string {
  const { loop, problem } = own;
  const { run, state, options } = loop;
  const scope = options.progress_scope ?? [];
  return fill(workTemplate, {
    position: positionNote(loop),
    task: taskText(loop.task, TASK_LENGTH),
    notes: paragraphs([
      messagesNote(loop.messages, MESSAGES_LENGTH),
      problem && note('state-unusable', { problem }),
      run?.failure && note('last-failure', { failure: run.failure }),
      ...refusalNotes(loop),
      refusalOf(loop)?.kind !== 'revise' && earlierReview(loop),
      refusalOf(loop) && run?.summary && note('last-summary', { summary: run.summary }),
      ...standingNotes(loop),
      ...termsNotes(loop),
      startNote(loop),
      scope.length > 0 && note('scope', { paths: scope.join(', ') }),
      ...readingNotes(reading),
      ...more,
      isGuarded && note('denied'),
      ...limitNotes(loop, Date.now()),
    ]),
    promise: state.completion_promise,
  });
}

export function blockedNote(loop: Loop, review?: Review): string {
  return fill(blockedTemplate, {
    blocker: clip(reasonOf(loop), 2000),
    details: paragraphs([
      review && `## The reviewer's view\n\n${clip(reviewText(review), 2000)}`,
      (loop.lastFailure && `## The last refused claim\n\n${failureBlock(loop.lastFailure)}`) ??
        (startNotes(loop).length > 0 && `## The checks at the start\n\n${bullets(startNotes(loop))}`),
    ]),
    task: clip(loop.task, 500),
    next: nextStepText(isAndon(loop) ? { kind: 'release_cord' } : resumeOf(loop)),
  });
}

export function parkedNote(items: ParkedItem[], next: string): string {
  const kind = items[0]?.isTicket ? 'tickets' : 'stories';
  const sections = items.flatMap(({ id, title, reason, branch, failure, answers, isDue }) => [
    `## ${id}: ${oneLine(title, 100)}`.trim(),
    reason,
    branch !== null && `Its work is on the branch ${branch}.`,
    failure && failureBlock(failure),
    ...answers.map((text) => `> ${text.replaceAll('\n', '\n> ')}`),
    isDue && 'It goes on in the next run.',
    kind === 'stories' && `Your answer to ${id}${isDue ? ', if you have more to say' : ''}:`,
  ]);
  return fill(parkedTemplate, {
    kind,
    items: paragraphs(sections),
    next: paragraphs([`Next: ${next}`, kind === 'stories' && note('parked-stories')]),
  });
}

function failureBlock(failure: FailedCheck): string {
  return failureLines(failure, SHOWN_OUTPUT_LINES)
    .map((line) => `    ${line}`)
    .join('\n');
}

export function fileNote({ path, text, isCut }: Excerpt): string {
  return note('file', { path, text: isCut ? `${text}\n${note('file-cut')}` : text });
}

export function earlierReview({ review }: Loop): string | undefined {
  return review && note('earlier-review', { review: reviewText(review) });
}

export function readingNotes({ sources, rules }: Reading): Notes {
  return [
    sources.length > 0 && [note('sources'), ...sources.map(fileNote)].join('\n'),
    rules.length > 0 && [note('guardrails'), ...rules.map(fileNote)].join('\n'),
  ];
}

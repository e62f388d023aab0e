import continueTemplate from '../../prompts/ralph/continue.md';
import endTemplate from '../../prompts/ralph/end.md';
import repairTemplate from '../../prompts/ralph/repair.md';
import type { Verdict } from '../loop/decide.ts';
import type { Loop } from '../loop/loop.ts';
import { limitNotes, positionNote, refusalNotes, standingNotes, taskText, termsNotes } from './loop-notes.ts';
import { bullets, fill, note, paragraphs } from './template.ts';

type VerdictOf<Kind> = Extract<Verdict, { kind: Kind }>;

/** `carry` tells the agent how to get its next turn. */
export function continuePrompt(
  loop: Loop,
  verdict: VerdictOf<'continue'>,
  carry: string,
  nowMs: number,
): string {
  return fill(continueTemplate, {
    position: positionNote(loop),
    task: taskText(loop.task),
    notes: paragraphs([
      ...verdict.steering.map((text) => note('steering', { text })),
      ...refusalNotes(loop),
      ...termsNotes(loop),
      ...standingNotes(loop),
      ...limitNotes(loop, nowMs),
    ]),
    promise: loop.state.completion_promise,
    carry: paragraphs([carry]),
  });
}

export function endPrompt(
  { task, receipt }: Loop,
  { steering }: VerdictOf<'end'>,
  isGoalOpen: boolean,
): string {
  return fill(endTemplate, {
    task: taskText(task),
    proof: receipt?.commands.length
      ? note('checks-passed', { items: bullets(receipt.commands) })
      : note('own-evidence'),
    notes: paragraphs(steering.map((text) => note('steering-late', { text }))),
    close: isGoalOpen ? note('close-after-summary') : '',
  });
}

export function repairPrompt({ problem }: VerdictOf<'repair'>, carry: string): string {
  return fill(repairTemplate, { problem, carry: paragraphs([carry]) });
}

/** What the agent needs to begin or go on, where no iteration is used. */
export function briefing(opening: 'started' | 'resumed', loop: Loop, carry: string): string {
  return note('briefing', {
    opening: note(opening),
    task: taskText(loop.task),
    notes: paragraphs([
      ...loop.steering.map((text) => note('steering', { text })),
      ...termsNotes(loop),
      ...standingNotes(loop),
    ]),
    promise: loop.state.completion_promise,
    carry,
  });
}

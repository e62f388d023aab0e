import continueTemplate from '../../prompts/ralph/continue.md';
import endTemplate from '../../prompts/ralph/end.md';
import repairTemplate from '../../prompts/ralph/repair.md';
import { receiptOf } from '../loop/claim.ts';
import type { Loop } from '../loop/loop.ts';
import { assuranceOf, proofText } from '../loop/proof.ts';
import {
  limitNotes,
  positionNote,
  refusalNotes,
  standingNotes,
  startNote,
  taskText,
  termsNotes,
} from './loop-notes.ts';
import { bullets, fill, note, paragraphs } from './template.ts';

/** `carry` tells the agent how to get its next turn. */
export function continuePrompt(loop: Loop, steering: string[], carry: string, nowMs: number): string {
  return fill(continueTemplate, {
    position: positionNote(loop),
    task: taskText(loop.task),
    notes: paragraphs([
      ...steering.map((text) => note('steering', { text })),
      ...refusalNotes(loop),
      ...termsNotes(loop),
      loop.state.iteration === 1 && startNote(loop),
      ...standingNotes(loop),
      ...limitNotes(loop, nowMs),
    ]),
    promise: loop.state.completion_promise,
    carry: paragraphs([carry]),
  });
}

export function endPrompt(loop: Loop, steering: string[], isGoalOpen: boolean): string {
  const checks = receiptOf(loop)?.commands ?? [];
  const { proof, caveats } = assuranceOf(loop);
  const said = proofText({ proof, caveats });
  const plain = checks.length > 0 ? note('checks-passed', { items: bullets(checks) }) : note('own-evidence');
  const isQualified = checks.length > 0 && caveats.length > 0;
  return fill(endTemplate, {
    task: taskText(loop.task),
    proof: isQualified ? note('caveats', { said, items: bullets(caveats) }) : plain,
    notes: paragraphs([
      !isQualified && caveats.length > 0 && note('start', { items: bullets(caveats) }),
      ...steering.map((text) => note('steering-late', { text })),
    ]),
    close: isGoalOpen ? note('close-after-summary') : '',
  });
}

export function repairPrompt(problem: string, carry: string): string {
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
      startNote(loop),
      ...standingNotes(loop),
    ]),
    promise: loop.state.completion_promise,
    carry,
  });
}

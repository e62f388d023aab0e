import continueTemplate from '../../prompts/ralph/continue.md';
import endTemplate from '../../prompts/ralph/end.md';
import repairTemplate from '../../prompts/ralph/repair.md';
import { clip, oneLine } from '../base/text.ts';
import { quoted } from '../loop/check-run.ts';
import { receiptOf, refusalOf, refusalText } from '../loop/claim.ts';
import type { Loop } from '../loop/loop.ts';
import { type LostWork, lostWorkText } from '../loop/lost-work.ts';
import { assuranceOf, proofDetails, resultText } from '../loop/proof.ts';
import { costOf, usageOf, usageText } from '../loop/usage.ts';
import {
  limitNotes,
  lostNote,
  messagesNote,
  positionNote,
  refusalNotes,
  standingNotes,
  taskText,
  termsNotes,
} from './loop-notes.ts';
import { bullets, fill, note, paragraphs } from './template.ts';

/** A resumed agent reads the state file, which has all of the task. */
const RESUMED_TASK_LENGTH = 300;
/** `kimi -p` prints the start for the user to read. */
const START_TERMS_LENGTH = 140;
const REFUSAL_LENGTH = 200;

/** What depends on the conversation. */
export interface Guidance {
  /** How the agent gets its next turn. */
  carry: string;
  hasGoal: boolean;
  /** Where the user has not been given it yet. */
  announcement?: string;
  lost?: LostWork;
}

export function continuePrompt(loop: Loop, guidance: Guidance, nowMs: number): string {
  const refusal = refusalOf(loop);
  return fill(continueTemplate, {
    position: positionNote(loop),
    task: taskText(loop.task),
    notes: paragraphs([
      messagesNote(loop.messages),
      ...lostNote(guidance.lost),
      ...refusalNotes(loop),
      // The announcement names them too.
      ...termsNotes(guidance.announcement ? { ...loop, detected: [] } : loop),
      ...standingNotes(loop),
      ...limitNotes(loop, nowMs),
      // The first comes soon after the skill, and has the most to say.
      loop.state.iteration > 1 && note('choices'),
      announceNote(guidance),
      refusal && note('say-refusal', { text: oneLine(refusalText(refusal), REFUSAL_LENGTH) }),
    ]),
    ...howToGoOn(loop, guidance),
  });
}

/** `close` says when the summary is to be written. */
export function endPrompt(loop: Loop, close: string, lost?: LostWork): string {
  const checks = receiptOf(loop)?.commands ?? [];
  const assurance = assuranceOf(loop);
  const ran =
    checks.length > 0 ? note('checks-run', { commands: checks.map(quoted).join(', ') }) : note('no-checks');
  return fill(endTemplate, {
    task: taskText(loop.task),
    proof: note('result', { said: resultText(loop), items: bullets([ran, ...proofDetails(assurance)]) }),
    notes: paragraphs([
      lost && note('start', { items: bullets(lostWorkText(lost)) }),
      messagesNote(loop.messages),
      loop.messages.length > 0 && note('messages-in-summary'),
      loop.spent &&
        note('tokens', { text: usageText(usageOf(loop.spent), costOf(loop.spent, loop.options.prices)) }),
    ]),
    close,
  });
}

export function repairPrompt(problem: string, carry: string): string {
  return fill(repairTemplate, { problem, carry: paragraphs([carry]) });
}

/** Takes the skill's place where Kimi has not loaded that. The task is in the user's prompt. */
export function startPrompt(loop: Loop, guidance: Guidance): string {
  const terms = termsNotes({ ...loop, detected: [], options: { ...loop.options, verify: [] } });
  return note('started', {
    notes: `${note('choices')}\n${clip(paragraphs(terms), START_TERMS_LENGTH)}`.trim(),
    ...howToGoOn(loop, guidance),
  });
}

/** Uses no iteration. */
export function resumePrompt(loop: Loop, guidance: Guidance): string {
  return note('resumed', {
    task: taskText(loop.task, RESUMED_TASK_LENGTH),
    notes: paragraphs([messagesNote(loop.messages), ...termsNotes(loop), announceNote(guidance)]),
    ...howToGoOn(loop, guidance),
  });
}

function howToGoOn({ state }: Loop, { carry, hasGoal }: Guidance) {
  const close = hasGoal ? `; ${note('contract-close')}` : '';
  return { contract: note('contract', { promise: state.completion_promise, close }), carry };
}

function announceNote({ announcement }: Guidance): string | undefined {
  return announcement && note('announce', { text: announcement });
}

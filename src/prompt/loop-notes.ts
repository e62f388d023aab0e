import { millisecondsToMinutes } from 'date-fns/millisecondsToMinutes';
import { clip, listSome, oneLine, plural } from '../base/text.ts';
import { sandboxRefusalText } from '../loop/check-run.ts';
import { isDetected } from '../loop/checks.ts';
import { refusalOf } from '../loop/claim.ts';
import { stagnantLeft, timeLeftMs } from '../loop/limits.ts';
import { hasStartNote, iterationsLeft, type Loop, startNotes } from '../loop/loop.ts';
import type { LostWork } from '../loop/lost-work.ts';
import { fitMessages, MAX_MESSAGE_LENGTH } from '../loop/messages.ts';
import { resumeCommand } from '../loop/next-step.ts';
import { type Review, unmetOf } from '../loop/review.ts';
import type { Shortfall } from '../loop/shortfall.ts';
import { callerFields, gapsOf, UNLIMITED } from '../loop/state.ts';
import { bullets, note } from './template.ts';

export type Notes = (string | false | undefined)[];

const TASK_LENGTH = 4000;
const SHOWN_EVIDENCE = 3;
const SHOWN_FIELDS = 12;
const SHOWN_FILES = 20;
const WARN_WITHIN = 2;

export function taskText(task: string, length = TASK_LENGTH): string {
  return task.length <= length ? task : `${clip(task, length)}\n${note('task-cut')}`;
}

/** Empty without messages. */
export function messagesNote(messages: string[], length = MAX_MESSAGE_LENGTH): string {
  const shown = fitMessages(messages, length);
  const count = messages.length - shown.length;
  if (shown.length === 0) return '';
  const cut = count > 0 ? [note('messages-cut', { count })] : [];
  return [note('messages'), ...cut, ...shown.map((text) => note('message', { text }))].join('\n');
}

export function positionNote({ state: { iteration, max_iterations } }: Loop): string {
  return note('position', { iteration, limit: max_iterations === UNLIMITED ? '' : ` of ${max_iterations}` });
}

export function termsNotes(loop: Loop): Notes {
  const { options, state, task } = loop;
  const { accept, verify, protect } = options;
  const detected = loop.detected?.filter((command) => isDetected(loop, command));
  return [
    state.task !== task && note('task-differs', { task: taskText(state.task) }),
    !!accept?.length && note('accept', { items: bullets(accept) }),
    !!verify?.length && note('verify', { items: bullets(verify) }),
    !!detected?.length && note('detected', { commands: detected.join(', ') }),
    !!protect?.length && note('protect', { globs: protect.join(', ') }),
  ];
}

/** How the checks stood at the start, which a fresh context needs every time. */
export function startNote(loop: Loop): string | false {
  const notes = startNotes(loop);
  return notes.length > 0 && note('start-in-run', { items: bullets(notes) });
}

export function standingNotes(loop: Loop): Notes {
  const { state } = loop;
  const fields = callerFields(state)
    .slice(0, SHOWN_FIELDS)
    .map(([key, value]) => `${oneLine(key, 40)}=${clip(JSON.stringify(value), 120)}`);
  const evidence = state.evidence.slice(-SHOWN_EVIDENCE).map((item) => oneLine(item, 200));
  return [
    fields.length > 0 && note('caller', { fields: fields.join(', ') }),
    !refusalOf(loop) &&
      state.reason &&
      !hasStartNote(loop) &&
      note('standing', { reason: oneLine(state.reason, 300) }),
    state.next_step && note('next-step', { step: oneLine(state.next_step, 300) }),
    evidence.length > 0 && note('evidence', { items: bullets(evidence) }),
    gapsOf(state).length > 0 && note('gaps', { items: bullets(gapsOf(state)) }),
  ];
}

export function refusalNotes(loop: Loop): Notes {
  const { state, failures } = loop;
  const refusal = refusalOf(loop);
  switch (refusal?.kind) {
    case undefined:
      return [];
    case 'nothing_changed':
      return [note('nothing-changed')];
    case 'unheard':
      return [note('unheard')];
    case 'unshown':
      return [note('unshown', { items: bullets(refusal.shortfalls.map(shortfallNote)) })];
    case 'not_landed':
      return [note(`not-landed-${refusal.cause}`, { detail: refusal.detail })];
    case 'revise':
      return [note('revise', { review: reviewText(refusal.review) })];
    case 'blocker_rejected':
      return [note('blocker-rejected', { blocker: refusal.blocker, review: reviewText(refusal.review) })];
    case 'promise_missing':
      return [note('promise-missing', { promise: state.completion_promise })];
    case 'protected_changed': {
      const more = refusal.changes.length - SHOWN_FILES;
      const items = [...refusal.changes.slice(0, SHOWN_FILES), ...(more > 0 ? [`${more} more`] : [])];
      return [note('protected-changed', { items: bullets(items) })];
    }
    case 'doubtful':
      return [
        note('doubtful', { items: bullets(refusal.doubts) }),
        refusal.failure &&
          note('old-tests-output', {
            outputTail: refusal.failure.outputTail,
            logPath: refusal.failure.logPath,
          }),
      ];
    case 'command_failed': {
      const {
        command,
        ending,
        failureClass,
        outputTail,
        logPath,
        tests = [],
        isOld,
        sandboxRefusal,
      } = refusal;
      const resume = resumeCommand(loop.run !== undefined);
      const kind = failureClass === 'unknown' ? '' : ` (${failureClass})`;
      const count = failures[failureClass] ?? 0;
      return [
        note('command-failed', { command, ending, kind, outputTail, logPath }),
        tests.length > 0 && note('failing-tests', { items: listSome(tests, SHOWN_FILES) }),
        sandboxRefusal && note('sandbox-refused', { advice: sandboxRefusalText(sandboxRefusal) }),
        isOld ? note('old-failures', { resume }) : count > 1 && note('failed-again', { count, failureClass }),
      ];
    }
  }
}

function shortfallNote(shortfall: Shortfall): string {
  if (shortfall.kind === 'unchanged') return note('unshown-unchanged');
  if (shortfall.kind === 'untested')
    return note('unshown-untested', { files: listSome(shortfall.files, SHOWN_EVIDENCE) });
  return note('unshown-still-failing', { tests: listSome(shortfall.tests, SHOWN_FILES) });
}

export function lostNote(lost: LostWork | undefined): string[] {
  return lost ? [note('lost-work', { files: listSome([...lost.files, ...lost.unkept], SHOWN_FILES) })] : [];
}

export function limitNotes(loop: Loop, nowMs: number): Notes {
  const stagnant = loop.progress?.stagnant ?? 0;
  const left = stagnantLeft(loop);
  const leftMs = timeLeftMs(loop, nowMs);
  const scope = loop.options.progress_scope;
  const progress = scope?.length
    ? `a change in ${scope.join(', ')}`
    : 'a changed file, a commit or new evidence';
  return [
    iterationsLeft(loop) <= 0 && note('last-iteration'),
    Number.isFinite(leftMs) &&
      note('time-left', { time: plural(millisecondsToMinutes(leftMs) || 1, 'minute') }),
    stagnant > 0 &&
      left <= WARN_WITHIN &&
      note('stagnant', { count: plural(stagnant, 'iteration'), left, progress }),
  ];
}

export function reviewText(review: Review): string {
  const { assessment, feedback, evidence } = review;
  const unmet = unmetOf(review).map((it) => `Unmet: ${it.asked}. ${it.evidence}`.trim());
  return [assessment, feedback, bullets([...unmet, ...evidence])].filter(Boolean).join('\n');
}
